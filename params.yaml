# Every choice that changes a result. docs/parameters.md describes each key.

# Trained in every study.
methods: [pn, pn_unit, pn_m, mn, mn_m]

datasets:
  glyphs:  # synthetic and offline, for the demo and the tests
    image_size: 28  # pixels a side
    split: {seed: 0, train: 68, validation: 21}  # classes; the rest are for testing
    quarter_turns: false
  omniglot:
    image_size: 28
    split: {seed: 0, train: 1000, validation: 200}  # the other 423 are for testing
    quarter_turns: true  # each turn of a character is a new class, in the same part of the split
  mini_imagenet:
    image_size: 84
    split: published  # Ravi and Larochelle's 64/16/20
    quarter_turns: false

studies:
  glyphs:
    dataset: glyphs
    seeds: [0, 1]
    train:
      way: 10
      shot: 2
      query: 3
      episodes: 600
      learning_rate: 0.001
      halve_every: 300
      precision: auto
    validation: {way: 20, shot: 1, query: 5, episodes: 200, every: 100, seed: 1}
    test:
      way: [5, 20]
      shot: [1, 5]
      query: 5
      episodes: 10000
      seed: 2
    methods:
      pn: {}
      pn_unit: {scale: 10}
      pn_m: {margin: 0.5, alpha: 0.2}
      mn: {scale: 20}
      mn_m: {margin: 0.5, alpha: 0.2, scale: 20}

  omniglot_5way:
    dataset: omniglot
    seeds: [0, 1, 2]  # one model for each, of every method
    train:
      way: 20  # classes an episode
      shot: 1  # support images a class
      query: 5  # query images a class
      episodes: 6000
      learning_rate: 0.001  # Adam
      halve_every: 2000  # episodes; null keeps the rate constant
      precision: auto  # bfloat16 where the hardware has it, else float32
    # Picks the checkpoint, every so many training episodes.
    validation: {way: 20, shot: 1, query: 5, episodes: 1000, every: 500, seed: 1}
    test:  # every way with every shot
      way: [5, 20]
      shot: [1, 5]
      query: 5
      episodes: 10000
      seed: 2
    methods:
      pn: {}
      pn_unit: {scale: 10}  # multiplies the squared distances
      pn_m: {margin: 0.5, alpha: 0.2}  # margin: a distance in (0, 2]; alpha: the pull's weight
      mn: {scale: 20}  # multiplies the cosines
      mn_m: {margin: 0.5, alpha: 0.2, scale: 20}

  omniglot_20way:
    dataset: omniglot
    seeds: [0, 1, 2]
    train:
      way: 60
      shot: 5
      query: 5
      episodes: 6000
      learning_rate: 0.001
      halve_every: 2000
      precision: auto
    validation: {way: 20, shot: 1, query: 5, episodes: 1000, every: 250, seed: 1}
    test:
      way: [20]
      shot: [1, 5]
      query: 5
      episodes: 10000
      seed: 2
    methods:
      pn: {}
      pn_unit: {scale: 10}
      pn_m: {margin: 0.5, alpha: 0.2}
      mn: {scale: 20}
      mn_m: {margin: 0.5, alpha: 0.2, scale: 20}

  mini_imagenet:
    dataset: mini_imagenet
    seeds: [0, 1, 2]
    train:
      way: 20
      shot: 5
      query: 5
      episodes: 10000
      learning_rate: 0.001
      halve_every: null
      precision: auto
    validation: {way: 5, shot: 5, query: 15, episodes: 1000, every: 250, seed: 1}
    test:
      way: [5]
      shot: [1, 5]
      query: 15
      episodes: 10000
      seed: 2
    methods:
      pn: {}
      pn_unit: {scale: 16}
      pn_m: {margin: 0.8, alpha: 0.5}
      mn: {scale: 32}
      mn_m: {margin: 0.8, alpha: 0.5, scale: 32}

tsne:
  classes: 10  # test classes drawn
  samples: 20  # images of each
  perplexity: 30  # lowered when there are too few points
  seed: 0
