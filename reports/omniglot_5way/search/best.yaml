    # Paste each line over its like, under studies.omniglot_5way.methods.
      pn: {}
      pn_unit: {scale: 26.9}
      pn_m: {margin: 0.385, alpha: 0.1}
