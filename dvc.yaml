# fetch → prepare → split → train → evaluate → figures → report, for each study in params.yaml.
# A stage lists just the code and parameters that can change its output.
vars:
  - best: {}  # params.yaml may leave this block out

stages:
  fetch:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline fetch ${key}
      deps:
        - pipeline/stages/fetch.py
        - pipeline/data/folders.py
        - pipeline/data/raw.py
        - pipeline/data/sources/own_folder.py
        - pipeline/data/sources/source.py
        - ${item.source}  # your folder of images, or the code that fetches a public set
      outs:
        - data/raw/${key}.zip:
            push: false  # images stay off the remote

  prepare:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline prepare ${key}
      deps:
        - pipeline/stages/prepare.py
        - pipeline/stages/prepare_pretrained.py
        - pipeline/data/decoding.py
        - pipeline/data/parts.py
        - pipeline/data/prepared.py
        - pipeline/data/raw.py
        - pipeline/models/pretrained.py
        - data/raw/${key}.zip
      params:
        - datasets.${key}.images
      outs:
        - data/prepared/${key}:
            push: false

  split:
    foreach: ${studies}
    do:
      cmd: python -m pipeline split ${key}
      deps:
        - pipeline/stages/split.py
        - pipeline/data/sources
        - pipeline/data/splits.py
        - data/prepared/${item.dataset}
      params:
        - datasets.${item.dataset}.source
        - datasets.${item.dataset}.split
        - datasets.${item.dataset}.quarter_turns
      outs:
        - data/splits/${key}.json

  train:
    matrix:
      study: ${studies}
      method: ${methods}
    cmd: python -m pipeline train ${item.study} ${item.method}
    deps:
      - pipeline/stages/train.py
      - pipeline/stages/recipes.py
      - pipeline/data/episodes.py
      - pipeline/data/parts.py
      - pipeline/evaluation/calibration.py
      - pipeline/evaluation/scoring.py
      - pipeline/evaluation/validation.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models
      - pipeline/records.py
      - pipeline/training
      - data/splits/${item.study}.json  # holds the images' fingerprint
    params:
      - studies.${item.study}.seeds
      - studies.${item.study}.train
      - studies.${item.study}.validation
      - studies.${item.study}.methods.${item.method}
    outs:
      - data/models/${item.study}/${item.method}

  evaluate:
    matrix:
      study: ${studies}
      method: ${methods}
    cmd: python -m pipeline evaluate ${item.study} ${item.method}
    deps:
      - pipeline/stages/evaluate.py
      - pipeline/data/episodes.py
      - pipeline/data/parts.py
      - pipeline/evaluation/clusters.py
      - pipeline/evaluation/generalisation.py
      - pipeline/evaluation/results.py
      - pipeline/evaluation/scoring.py
      - pipeline/evaluation/testing.py
      - pipeline/methods/classifiers.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models
      - pipeline/records.py
      - pipeline/training/runtime.py
      - data/splits/${item.study}.json
      - data/models/${item.study}/${item.method}
    params:
      - studies.${item.study}.seeds
      - studies.${item.study}.test
    outs:
      - data/results/${item.study}/${item.method}

  # The graph classifiers: their settings from validation classes, then their test scores.
  # For a method that is not among the study's `graph.encoders`, these write empty files.
  tune:
    matrix:
      study: ${studies}
      method: ${methods}
    cmd: python -m pipeline tune ${item.study} ${item.method}
    deps:
      - pipeline/stages/tune.py
      - pipeline/stages/tune_encoder.py
      - pipeline/data/episodes.py
      - pipeline/data/imbalance.py
      - pipeline/data/parts.py
      - pipeline/evaluation/graph_results.py
      - pipeline/evaluation/results.py
      - pipeline/evaluation/scoring.py
      - pipeline/evaluation/testing.py
      - pipeline/evaluation/transductive.py
      - pipeline/methods/classifiers.py
      - pipeline/methods/graph.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models
      - pipeline/records.py
      - pipeline/training/runtime.py
      - data/splits/${item.study}.json
      - data/models/${item.study}/${item.method}
    params:
      - studies.${item.study}.seeds
      - studies.${item.study}.graph
      - studies.${item.study}.test.way
      - studies.${item.study}.test.shot
      - studies.${item.study}.test.query
    outs:
      - data/graphs/${item.study}/${item.method}/choices.json

  propagate:
    matrix:
      study: ${studies}
      method: ${methods}
    cmd: python -m pipeline propagate ${item.study} ${item.method}
    deps:
      - pipeline/stages/propagate.py
      - pipeline/stages/propagate_encoder.py
      - pipeline/data/episodes.py
      - pipeline/data/imbalance.py
      - pipeline/data/parts.py
      - pipeline/evaluation/graph_results.py
      - pipeline/evaluation/results.py
      - pipeline/evaluation/scoring.py
      - pipeline/evaluation/testing.py
      - pipeline/evaluation/transductive.py
      - pipeline/methods/classifiers.py
      - pipeline/methods/graph.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models
      - pipeline/records.py
      - pipeline/training/runtime.py
      - data/splits/${item.study}.json
      - data/models/${item.study}/${item.method}
      - data/graphs/${item.study}/${item.method}/choices.json
    params:
      - studies.${item.study}.graph.test_episodes
      - studies.${item.study}.test
    outs:
      - data/graphs/${item.study}/${item.method}/results.json

  figures:
    foreach: ${studies}
    do:
      cmd: python -m pipeline figures ${key}
      deps:
        - pipeline/stages/figures.py
        - pipeline/stages/inputs.py
        - pipeline/evaluation/clusters.py
        - pipeline/evaluation/graph_results.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/statistics.py
        - pipeline/records.py
        - pipeline/reporting/accuracy_figures.py
        - pipeline/reporting/canvas.py
        - pipeline/reporting/embedding_figures.py
        - pipeline/reporting/relation_figure.py
        - pipeline/reporting/tables.py
        - data/graphs/${key}
        - data/results/${key}
      params:
        - methods
        - tsne
      plots:
        - reports/${key}/figures:
            cache: false  # reports are kept in Git

  report:
    foreach: ${studies}
    do:
      cmd: python -m pipeline report ${key}
      deps:
        - pipeline/stages/report.py
        - pipeline/stages/inputs.py
        - pipeline/evaluation/graph_results.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/statistics.py
        - pipeline/records.py
        - pipeline/reporting/cells.py
        - pipeline/reporting/effects.py
        - pipeline/reporting/graph_table.py
        - pipeline/reporting/markdown.py
        - pipeline/reporting/published.csv
        - pipeline/reporting/published.py
        - pipeline/reporting/study_page.py
        - pipeline/reporting/tables.py
        - pipeline/reporting/templates/study.md
        - data/splits/${key}.json
        - data/graphs/${key}
        - data/results/${key}
        - reports/${key}/figures
      params:  # all that is behind those folders, for `fewshot compare --check`
        - methods
        - datasets.${item.dataset}
        - studies.${key}
        - tsne
      outs:
        - reports/${key}/README.md:
            cache: false
        - reports/${key}/results.csv:
            cache: false
        - reports/${key}/differences.csv:
            cache: false
        - reports/${key}/graphs.csv:
            cache: false
        - reports/${key}/effects.csv:
            cache: false
        - reports/${key}/models.csv:
            cache: false
      metrics:
        - reports/metrics/${key}.json:
            cache: false
      plots:
        - reports/${key}/curves:
            cache: false
            x: episode
            y: validation_accuracy

  # No other stage depends on a search: its best values are pasted into params.yaml.
  search:
    foreach: ${searches}
    do:
      cmd: python -m pipeline search ${key}
      deps:
        - pipeline/stages/search.py
        - pipeline/stages/recipes.py
        - pipeline/data/episodes.py
        - pipeline/data/parts.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/validation.py
        - pipeline/methods/losses.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/search/results.py
        - pipeline/search/rounds.py
        - pipeline/search/space.py
        - pipeline/search/trial.py
        - pipeline/training
        - data/splits/${key}.json
      params:
        - searches.${key}
        - studies.${key}.train.way
        - studies.${key}.train.shot
        - studies.${key}.train.query
        - studies.${key}.train.learning_rate
        - studies.${key}.train.halve_every
        - studies.${key}.train.precision
        - studies.${key}.validation
      outs:
        - data/searches/${key}.json

  report_search:
    foreach: ${searches}
    do:
      cmd: python -m pipeline report_search ${key}
      deps:
        - pipeline/stages/report_search.py
        - pipeline/records.py
        - pipeline/reporting/canvas.py
        - pipeline/reporting/markdown.py
        - pipeline/reporting/search_figure.py
        - pipeline/reporting/search_page.py
        - pipeline/reporting/tables.py
        - pipeline/reporting/templates/search.md
        - pipeline/search/results.py
        - data/searches/${key}.json
      outs:
        - reports/${key}/search/README.md:
            cache: false
        - reports/${key}/search/best.yaml:
            cache: false
        - reports/${key}/search/trials.csv:
            cache: false
      plots:
        - reports/${key}/search/search.png:
            cache: false

  # The other baselines: a row each, with its own schedule. No study's report depends on them.
  train_baseline:
    foreach: ${baselines}
    do:
      cmd: python -m pipeline train baselines ${key}
      deps:
        - pipeline/stages/train.py
        - pipeline/stages/recipes.py
        - pipeline/data/episodes.py
        - pipeline/data/parts.py
        - pipeline/evaluation/calibration.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/validation.py
        - pipeline/methods/baselines/${item.method}.py
        - pipeline/methods/baselines/learner.py
        - pipeline/methods/baselines/lstm.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training
        - data/splits/${item.study}.json
      params:
        - baselines.${key}.settings
        - baselines.${key}.seeds
        - baselines.${key}.train
        - baselines.${key}.validation
      outs:
        - data/models/baselines/${key}

  evaluate_baseline:
    foreach: ${baselines}
    do:
      cmd: python -m pipeline evaluate baselines ${key}
      deps:
        - pipeline/stages/evaluate.py
        - pipeline/data/episodes.py
        - pipeline/data/parts.py
        - pipeline/evaluation/clusters.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/testing.py
        - pipeline/methods/baselines/${item.method}.py
        - pipeline/methods/baselines/learner.py
        - pipeline/methods/baselines/lstm.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training/runtime.py
        - data/splits/${item.study}.json
        - data/models/baselines/${key}
      params:
        - baselines.${key}.seeds
        - baselines.${key}.test
        - studies.${item.study}.test.query
        - studies.${item.study}.test.seed
      outs:
        - data/results/baselines/${key}

  report_baseline:
    foreach: ${baselines}
    do:
      cmd: python -m pipeline report_baseline ${key}
      deps:
        - pipeline/stages/report_baseline.py
        - pipeline/stages/inputs.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/statistics.py
        - pipeline/records.py
        - pipeline/reporting/tables.py
        - data/results/baselines/${key}
        - data/results/${item.study}/${item.against}
      params:
        - baselines.${key}.shortened
      outs:
        - reports/baselines/${key}.csv:
            cache: false
      metrics:
        - reports/metrics/baselines/${key}.json:
            cache: false

  # Our own recipe, for each study under `best`. No study's report depends on it.
  train_best:
    foreach: ${best}
    do:
      cmd: python -m pipeline train best ${key}
      deps:
        - pipeline/stages/train.py
        - pipeline/stages/recipes.py
        - pipeline/best
        - pipeline/data/episodes.py
        - pipeline/data/parts.py
        - pipeline/evaluation/calibration.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/validation.py
        - pipeline/methods/best.py
        - pipeline/methods/losses.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training
        - data/splits/${key}.json
      params:
        - best.${key}.seeds
        - best.${key}.train
        - best.${key}.validate_every
        - best.${key}.settings
        - studies.${key}.validation.way
        - studies.${key}.validation.shot
        - studies.${key}.validation.query
        - studies.${key}.validation.episodes
        - studies.${key}.validation.seed
      outs:
        - data/models/best/${key}

  evaluate_best:
    foreach: ${best}
    do:
      cmd: python -m pipeline evaluate best ${key}
      deps:
        - pipeline/stages/evaluate.py
        - pipeline/data/episodes.py
        - pipeline/data/parts.py
        - pipeline/evaluation/clusters.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/testing.py
        - pipeline/methods/best.py
        - pipeline/methods/classifiers.py
        - pipeline/methods/losses.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training/runtime.py
        - data/splits/${key}.json
        - data/models/best/${key}
      params:
        - best.${key}.seeds
        - studies.${key}.test
      outs:
        - data/results/best/${key}

  tune_best:
    foreach: ${best}
    do:
      cmd: python -m pipeline tune best ${key}
      deps:
        - pipeline/stages/tune.py
        - pipeline/stages/tune_encoder.py
        - pipeline/data/episodes.py
        - pipeline/data/imbalance.py
        - pipeline/data/parts.py
        - pipeline/evaluation/graph_results.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/testing.py
        - pipeline/evaluation/transductive.py
        - pipeline/methods/best.py
        - pipeline/methods/classifiers.py
        - pipeline/methods/graph.py
        - pipeline/methods/losses.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training/runtime.py
        - data/splits/${key}.json
        - data/models/best/${key}
      params:
        - best.${key}.seeds
        - studies.${key}.graph
        - studies.${key}.test.way
        - studies.${key}.test.shot
        - studies.${key}.test.query
      outs:
        - data/graphs/best/${key}/choices.json

  propagate_best:
    foreach: ${best}
    do:
      cmd: python -m pipeline propagate best ${key}
      deps:
        - pipeline/stages/propagate.py
        - pipeline/stages/propagate_encoder.py
        - pipeline/data/episodes.py
        - pipeline/data/imbalance.py
        - pipeline/data/parts.py
        - pipeline/evaluation/graph_results.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/testing.py
        - pipeline/evaluation/transductive.py
        - pipeline/methods/best.py
        - pipeline/methods/classifiers.py
        - pipeline/methods/graph.py
        - pipeline/methods/losses.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training/runtime.py
        - data/splits/${key}.json
        - data/models/best/${key}
        - data/graphs/best/${key}/choices.json
      params:
        - studies.${key}.graph.test_episodes
        - studies.${key}.test
      outs:
        - data/graphs/best/${key}/results.json

  report_best:
    foreach: ${best}
    do:
      cmd: python -m pipeline report_best ${key}
      deps:
        - pipeline/stages/report_best.py
        - pipeline/stages/inputs.py
        - pipeline/evaluation/graph_results.py
        - pipeline/evaluation/results.py
        - pipeline/evaluation/statistics.py
        - pipeline/records.py
        - pipeline/reporting/graph_table.py
        - pipeline/reporting/tables.py
        - data/graphs/best/${key}/results.json
        - data/results/best/${key}
      params:
        - best.${key}.seeds
      outs:
        - reports/${key}/best/results.csv:
            cache: false
        - reports/${key}/best/graphs.csv:
            cache: false
      metrics:
        - reports/metrics/best/${key}.json:
            cache: false

  # These two see no test class.
  ablate:
    foreach: ${best}
    do:
      cmd: python -m pipeline ablate ${key}
      deps:
        - pipeline/stages/ablate.py
        - pipeline/stages/variants.py
        - pipeline/stages/train.py
        - pipeline/stages/recipes.py
        - pipeline/best
        - pipeline/data/episodes.py
        - pipeline/data/parts.py
        - pipeline/evaluation/calibration.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/validation.py
        - pipeline/methods/best.py
        - pipeline/methods/losses.py
        - pipeline/methods/method.py
        - pipeline/models
        - pipeline/records.py
        - pipeline/training
        - data/splits/${key}.json
      params:
        - best.${key}.train
        - best.${key}.settings
        - best.${key}.ablation
        - studies.${key}.validation.way
        - studies.${key}.validation.shot
        - studies.${key}.validation.query
        - studies.${key}.validation.episodes
        - studies.${key}.validation.seed
      outs:
        - data/models/best/${key}.ablation

  report_ablation:
    foreach: ${best}
    do:
      cmd: python -m pipeline report_ablation ${key}
      deps:
        - pipeline/stages/report_ablation.py
        - pipeline/stages/variants.py
        - pipeline/records.py
        - pipeline/reporting/ablation.py
        - pipeline/reporting/canvas.py
        - pipeline/reporting/cells.py
        - pipeline/reporting/markdown.py
        - pipeline/reporting/tables.py
        - pipeline/reporting/templates/ablation.md
        - data/models/${key}/pn
        - data/models/${key}/pn_m
        - data/models/best/${key}
        - data/models/best/${key}.ablation
      params:
        - best.${key}.ablation
      outs:
        - reports/${key}/best/README.md:
            cache: false
        - reports/${key}/best/validation.csv:
            cache: false
      metrics:
        - reports/metrics/best/${key}.validation.json:
            cache: false
      plots:
        - reports/${key}/best/pace.png:
            cache: false

  overview:
    cmd: python -m pipeline overview
    deps:
      - pipeline/stages/overview.py
      - pipeline/reporting/cells.py
      - pipeline/reporting/claims.py
      - pipeline/reporting/claims_page.py
      - pipeline/reporting/effects.py
      - pipeline/reporting/graph_table.py
      - pipeline/reporting/markdown.py
      - pipeline/reporting/overview_page.py
      - pipeline/reporting/published.csv
      - pipeline/reporting/published.py
      - pipeline/reporting/tables.py
      - pipeline/reporting/templates/overview.md
      - reports/metrics  # puts every report stage before this one, which DVC has no list for
    params:
      - datasets
      - studies
      - baselines
    outs:
      - reports/README.md:
          cache: false
      - reports/results.csv:
          cache: false
