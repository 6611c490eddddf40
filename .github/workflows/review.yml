name: Review

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2  # a pull request is checked out as a merge, whose first parent is its base
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - id: install
        run: make install

      # Before the demo, which rewrites reports/glyphs on this machine.
      - name: Compare with the base, and fail if reports/ is stale
        run: .venv/bin/fewshot compare HEAD^ --check >> "$GITHUB_STEP_SUMMARY"
      - run: make test
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      - run: make demo
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
