    # Paste each line over its like, under studies.omniglot_5way.methods.
      pn_unit: {scale: 41.5}
      pn_m: {margin: 0.358, alpha: 0.178}
