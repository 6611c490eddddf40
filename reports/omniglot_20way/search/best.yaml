    # Paste each line over its like, under studies.omniglot_20way.methods.
      pn_unit: {scale: 38.3}
      pn_m: {margin: 0.356, alpha: 0.595}
      mn: {scale: 112.0}
      mn_m: {margin: 0.283, alpha: 0.163, scale: 80.0}
