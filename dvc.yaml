# fetch → prepare → split → train → evaluate → figures → report, for each study in params.yaml.
# A stage lists just the code and parameters that can change its output.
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
      - pipeline/models/conv4.py
      - pipeline/models/encoder.py
      - pipeline/models/pooling.py
      - pipeline/models/pretrained.py
      - pipeline/models/store.py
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
      - pipeline/evaluation/results.py
      - pipeline/evaluation/scoring.py
      - pipeline/evaluation/testing.py
      - pipeline/methods/classifiers.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models/conv4.py
      - pipeline/models/encoder.py
      - pipeline/models/pooling.py
      - pipeline/models/pretrained.py
      - pipeline/models/store.py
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
      - pipeline/evaluation/transductive.py
      - pipeline/methods/classifiers.py
      - pipeline/methods/graph.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models/conv4.py
      - pipeline/models/encoder.py
      - pipeline/models/pooling.py
      - pipeline/models/pretrained.py
      - pipeline/models/store.py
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
      - pipeline/evaluation/transductive.py
      - pipeline/methods/classifiers.py
      - pipeline/methods/graph.py
      - pipeline/methods/losses.py
      - pipeline/methods/method.py
      - pipeline/models/conv4.py
      - pipeline/models/encoder.py
      - pipeline/models/pooling.py
      - pipeline/models/pretrained.py
      - pipeline/models/store.py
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
        - pipeline/reporting/graph_table.py
        - pipeline/reporting/markdown.py
        - pipeline/reporting/pages.py
        - pipeline/reporting/published.csv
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
        - pipeline/models/conv4.py
        - pipeline/models/encoder.py
        - pipeline/models/pooling.py
        - pipeline/models/pretrained.py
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
        - pipeline/methods/${item.method}.py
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
        - pipeline/methods/${item.method}.py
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

  overview:
    cmd: python -m pipeline overview
    deps:
      - pipeline/stages/overview.py
      - pipeline/reporting/markdown.py
      - pipeline/reporting/pages.py
      - pipeline/reporting/tables.py
      - pipeline/reporting/templates/overview.md
      - reports/metrics  # puts every report stage before this one, which DVC has no list for
    params:
      - studies
      - baselines
    outs:
      - reports/README.md:
          cache: false
      - reports/results.csv:
          cache: false
