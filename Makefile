PYTHON ?= python3
VENV := $(CURDIR)/.venv
INSTALLED := .venv/installed

# DVC runs each stage with the first `python` on the path.
export PATH := $(VENV)/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: install demo test bench requirements

install: $(INSTALLED)

demo: $(INSTALLED)
	.venv/bin/dvc repro report@glyphs
	.venv/bin/dvc repro --single-item overview
	@echo "Read reports/glyphs/README.md. To see the runs: . .venv/bin/activate && mlflow ui"

test: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: $(INSTALLED)
	.venv/bin/dvc repro tune@glyphs-pn_m  # the graph classifiers need a trained encoder
	.venv/bin/python -m benchmarks
	.venv/bin/python -m benchmarks.scaling

requirements:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command "make requirements" pyproject.toml -o requirements.txt

$(INSTALLED): requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet -r requirements.txt
	.venv/bin/python -m pip install --quiet --no-deps -e .
	@# `mlflow ui` has no other switch for its telemetry.
	echo "export MLFLOW_DISABLE_TELEMETRY=true" >> .venv/bin/activate
	touch $@
