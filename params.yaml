# Every choice that changes a result. docs/parameters.md describes each key.

# Trained in every study.
methods: [pn, pn_unit, pn_m, mn, mn_m]

datasets:
  glyphs:  # synthetic and offline, for the demo and the tests
    source: pipeline/data/sources/glyphs  # a public set's code, or a folder of your own images
    images: {size: 28, colour: ink}  # pixels a side; rgb, grey, or ink for dark strokes on white
    split: {seed: 0, train: 68, validation: 21}  # classes; the rest are for testing
    quarter_turns: false
  omniglot:
    source: pipeline/data/sources/omniglot
    images: {size: 28, colour: ink}
    split: {seed: 0, train: 1000, validation: 200}  # the other 423 are for testing
    quarter_turns: true  # each turn of a character is a new class, in the same part of the split
  mini_imagenet:
    source: pipeline/data/sources/mini_imagenet
    images: {size: 84, colour: rgb}
    split: given  # Ravi and Larochelle's 64/16/20
    quarter_turns: false

studies:
  glyphs:
    dataset: glyphs
    seeds: [0, 1]  # one model for each, of every method
    train:
      way: 10  # classes an episode
      shot: 2  # support images a class
      query: 3  # query images a class
      episodes: 600
      learning_rate: 0.001  # Adam
      halve_every: 300  # episodes; null keeps the rate constant
      precision: auto  # bfloat16 where the hardware has it, else float32
    # Picks the checkpoint, every so many training episodes.
    validation: {way: 20, shot: 1, query: 5, episodes: 200, every: 100, seed: 1}
    test:  # every way with every shot
      way: [5, 20]
      shot: [1, 5]
      query: 5
      episodes: 10000
      seed: 2
    graph:  # The transductive classifiers. `tune` picks from the lists for each way and shot.
      encoders: [pn_m]  # the methods whose models get them; [] for none
      validation_episodes: 100  # of each kind, balanced and uneven, for each candidate
      test_episodes: 1000  # the first so many of the test's
      neighbours: [5, 10]  # null joins every pair
      width: [0.15]  # affinity = exp(−squared distance ÷ width), at unit length
      centre: [true]  # whether to subtract the episode's mean
      mu: [0.1, 0.3, 1]  # the pull of the targets against the graph's smoothing
      sharpness: 12  # how firmly a query joins its likeliest class
    methods:
      pn: {}
      pn_unit: {scale: 10}  # multiplies the squared distances
      pn_m: {margin: 0.5, alpha: 0.2}  # margin: a distance in (0, 2]; alpha: the pull's weight
      mn: {scale: 20}  # multiplies the cosines
      mn_m: {margin: 0.5, alpha: 0.2, scale: 20}

  omniglot_5way:
    dataset: omniglot
    seeds: [0, 1, 2]
    train:
      way: 20
      shot: 1
      query: 5
      episodes: 16000
      learning_rate: 0.001
      halve_every: 2000
      precision: auto
    validation: {way: 20, shot: 1, query: 5, episodes: 1000, every: 500, seed: 1}
    test:
      way: [5, 20]
      shot: [1, 5]
      query: 5
      episodes: 10000
      seed: 2
    graph:
      encoders: [pn, pn_m]
      validation_episodes: 500
      test_episodes: 10000
      neighbours: [5, 10]
      width: [0.1, 0.2]
      centre: [true, false]
      mu: [0.1, 0.3, 1]
      sharpness: 12
    methods:
      pn: {}
      pn_unit: {scale: 41.5}
      pn_m: {margin: 0.358, alpha: 0.178}
      mn: {scale: 83}
      mn_m: {margin: 0.358, alpha: 0.178, scale: 83}

  omniglot_20way:
    dataset: omniglot
    seeds: [0, 1, 2]
    train:
      way: 60
      shot: 5
      query: 5
      episodes: 12000
      learning_rate: 0.001
      halve_every: 2000
      precision: auto
    validation: {way: 20, shot: 1, query: 5, episodes: 1000, every: 500, seed: 1}
    test:
      way: [20]
      shot: [1, 5]
      query: 5
      episodes: 10000
      seed: 2
    graph:
      encoders: [pn, pn_m]
      validation_episodes: 500
      test_episodes: 10000
      neighbours: [5, 10]
      width: [0.1, 0.2]
      centre: [true, false]
      mu: [0.1, 0.3, 1]
      sharpness: 12
    methods:
      pn: {}
      pn_unit: {scale: 38.3}
      pn_m: {margin: 0.356, alpha: 0.595}
      mn: {scale: 112}
      mn_m: {margin: 0.283, alpha: 0.163, scale: 112}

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
    validation: {way: 5, shot: 5, query: 15, episodes: 1000, every: 500, seed: 1}
    test:
      way: [5]
      shot: [1, 5]
      query: 15
      episodes: 10000
      seed: 2
    graph:
      encoders: [pn, pn_m]
      validation_episodes: 1000
      test_episodes: 10000
      neighbours: [8, 16, 32]
      width: [0.15, 0.3]
      centre: [true, false]
      mu: [0.1, 0.3, 1, 3]
      sharpness: 12
    methods:
      pn: {episodes: 20000}
      pn_unit: {scale: 16}
      pn_m: {margin: 0.8, alpha: 0.5}
      mn: {scale: 32}
      mn_m: {margin: 0.8, alpha: 0.5, scale: 32}

# Searches for a study's settings, on its validation classes: `dvc repro report_search@STUDY`.
searches:
  omniglot_5way:
    seed: 0
    trials: 12  # for each method that has a range
    rounds: [500, 1500, 3000]  # training episodes, in all, by the end of each round
    keep: 0.33  # the share of each method's trials that goes on to the next round
    methods:  # [lowest, highest], spread on a log scale; or one value, held fixed
      pn: {}
      pn_unit: {scale: [2, 64]}
      pn_m: {margin: [0.25, 1.4], alpha: [0.05, 0.8]}
      # With 1-shot training, mn trains as pn_unit does at half its scale, and mn_m as pn_m does.

  omniglot_20way:
    seed: 0
    trials: 6
    rounds: [500, 1500]
    keep: 0.33
    methods:  # around the values that did well in omniglot_5way
      pn_unit: {scale: [10, 100]}
      pn_m: {margin: [0.2, 0.8], alpha: [0.1, 0.7]}
      mn: {scale: [20, 200]}
      # A 1-shot validation can't tell mn_m's scales apart, so the study gives it mn's.
      mn_m: {margin: [0.2, 0.8], alpha: [0.1, 0.7], scale: 80}

  mini_imagenet:
    seed: 0
    trials: 8
    rounds: [1000, 3000]
    keep: 0.25
    methods:
      pn_unit: {scale: [4, 64]}
      pn_m: {margin: [0.3, 1.4], alpha: [0.1, 0.9]}
      mn: {scale: [8, 128]}
      mn_m: {margin: [0.3, 1.4], alpha: [0.1, 0.9], scale: 8}

# The thesis's other baselines, each cut to about an hour on 2 cores. A row takes its study's data,
# and the first of its test episodes. The report pairs it with the main method named by `against`,
# and counts no win over a row that is `shortened`.
baselines:
  siamese_omniglot:
    study: omniglot_5way
    method: siamese
    settings: {}
    seeds: [0]
    # The published 28×28 row states no schedule, so this one can't be called full.
    train:
      way: 32
      shot: 2
      query: 2
      episodes: 60000
      learning_rate: 0.001
      halve_every: 15000
      precision: auto
    validation: {way: 20, shot: 1, query: 5, episodes: 500, every: 2000, seed: 1}
    test: {way: [5, 20], shot: [1, 5], episodes: 10000}
    against: pn_m
    shortened: true

  statistician_omniglot:
    study: omniglot_5way
    method: statistician
    settings: {filters: 64, warm_up: 400}
    seeds: [0]
    # 32 sets of 5 images, as published. Conor Durkan's port trains for 300 epochs.
    train:
      way: 32
      shot: 1
      query: 4
      episodes: 8000
      learning_rate: 0.001
      halve_every: 3000
      precision: auto
    validation: {way: 5, shot: 1, query: 5, episodes: 500, every: 500, seed: 1}
    test: {way: [5, 20], shot: [1, 5], episodes: 2000}
    against: pn_m
    shortened: true

  maml_omniglot:
    study: omniglot_5way
    method: maml
    settings:
      filters: 64
      strided: true  # stride 2 and a spatial mean, or else max-pooling
      tasks: 32  # episodes an update
      inner_rate: 2.0  # on the mean loss: the authors' rate times the way
      inner_steps: 1
      test_steps: 3
      first_order: false
      query_statistics: false  # true is the authors' batch norm, and is transductive
    seeds: [0]
    # Published: 60,000 updates, or 1,920,000 episodes.
    train:
      way: 5
      shot: 1
      query: 1
      episodes: 640000
      learning_rate: 0.001
      halve_every: null
      precision: auto
    validation: {way: 5, shot: 1, query: 5, episodes: 500, every: 32000, seed: 1}
    test: {way: [5], shot: [1, 5], episodes: 2000}
    against: pn_m
    shortened: true

  maml_omniglot_20way:
    study: omniglot_20way
    method: maml
    settings:
      filters: 64
      strided: true
      tasks: 16
      inner_rate: 2.0
      inner_steps: 5
      test_steps: 5
      first_order: false
      query_statistics: false
    seeds: [0]
    # Published: 60,000 updates, or 960,000 episodes.
    train:
      way: 20
      shot: 1
      query: 1
      episodes: 48000
      learning_rate: 0.001
      halve_every: null
      precision: auto
    validation: {way: 20, shot: 1, query: 5, episodes: 200, every: 3200, seed: 1}
    test: {way: [20], shot: [1, 5], episodes: 600}
    against: pn_m
    shortened: true

  maml_mini_imagenet:
    study: mini_imagenet
    method: maml
    settings:
      filters: 32
      strided: false
      tasks: 4
      inner_rate: 0.05
      inner_steps: 5
      test_steps: 10
      first_order: false
      query_statistics: false
    seeds: [0]
    # Published: 60,000 updates, or 240,000 episodes.
    train:
      way: 5
      shot: 1
      query: 15
      episodes: 12000
      learning_rate: 0.001
      halve_every: null
      precision: auto
    validation: {way: 5, shot: 1, query: 15, episodes: 200, every: 1000, seed: 1}
    test: {way: [5], shot: [1, 5], episodes: 600}
    against: pn_m
    shortened: true

  meta_lstm_mini_imagenet:
    study: mini_imagenet
    method: meta_lstm
    settings: {updates: 12}  # the authors take 12 at 1 shot and 8 at 5
    seeds: [0]
    # A port of its authors' code trains for 50,000 episodes.
    train:
      way: 5
      shot: 1
      query: 15
      episodes: 12000
      learning_rate: 0.001
      halve_every: null
      precision: auto
    validation: {way: 5, shot: 1, query: 15, episodes: 200, every: 1000, seed: 1}
    test: {way: [5], shot: [1], episodes: 600}
    against: pn_m
    shortened: true

  mn_fce_mini_imagenet:
    study: mini_imagenet
    method: mn_fce
    settings: {scale: 10, steps: 3, tasks: 8}
    seeds: [0]
    # The published row states no schedule, so this one can't be called full.
    train:
      way: 5
      shot: 1
      query: 5
      episodes: 40000
      learning_rate: 0.001
      halve_every: null
      precision: auto
    validation: {way: 5, shot: 1, query: 15, episodes: 200, every: 2000, seed: 1}
    test: {way: [5], shot: [1, 5], episodes: 600}
    against: pn_m
    shortened: true

# Our own recipe for Conv-4, on a study's data and episodes. `dvc repro report_best@STUDY` tests it,
# and `report_ablation@STUDY` weighs its parts on validation classes. Write `best: {}` for none.
best:
  omniglot_5way:
    seeds: [0]
    train:
      way: 128
      shot: 1
      query: 1
      episodes: 10000
      learning_rate: 0.003  # AdamW, for all that Muon leaves
      halve_every: null
      precision: auto
    validate_every: 1000
    settings:
      objective: {margin: 0.5, alpha: 0.2}  # or {scale: S}, a softmax over all training classes
      muon_rate: 0.02  # for the filters; null leaves them to AdamW
      weight_decay: 0.03
      one_cycle: true  # both rates rise for a tenth of the episodes, then fall to zero
      size: 28  # pixels a side, in training
      jitter: {crop: 1, zoom: 0.1, stretch: 0.1, shift: 0.07, degrees: 10, colour: 0}
      mirrored: new_class  # what a mirror image is: new_class, same_class or never
      views: {sizes: [28], turns: true, mirror: false, regions: 1, centre: false}
    ablation:
      episodes: 600
      seeds: [0, 1]
      variants:  # each replaces keys of `train` or `settings`
        adam: {muon_rate: null}
        constant_rate: {one_cycle: false}
        few_classes: {way: 32, query: 7}
        no_jitter: {jitter: {zoom: 0, stretch: 0, shift: 0, degrees: 0}}
        no_mirror: {mirrored: never}
        one_view: {views: {turns: false}}
        brief: {way: 64, episodes: 400}

  mini_imagenet:
    seeds: [0]
    train:
      way: 32
      shot: 1
      query: 1
      episodes: 36000
      learning_rate: 0.01
      halve_every: null
      precision: auto
    validate_every: 4000
    settings:
      objective: {scale: 10}
      muon_rate: 0.02
      weight_decay: 0.03
      one_cycle: true
      size: 48
      jitter: {crop: 0.85, zoom: 0.2, stretch: 0.1, shift: 0.1, degrees: 0, colour: 0.3}
      mirrored: same_class
      views: {sizes: [48, 64, 84], turns: false, mirror: true, regions: 2, centre: true}
    ablation:
      episodes: 2000
      seeds: [0]
      variants:
        adam: {muon_rate: null}
        constant_rate: {one_cycle: false}
        margin_loss: {objective: {margin: 0.8, alpha: 0.5}}
        full_size: {size: 84, episodes: 650}
        one_view: {views: {sizes: [64], mirror: false}}
        one_region: {views: {regions: 1}}
        not_centred: {views: {centre: false}}

tsne:
  classes: 10  # test classes drawn
  samples: 20  # images of each
  perplexity: 30  # lowered when there are too few points
  seed: 0
