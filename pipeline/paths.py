"""Where each stage's files lie, relative to the project's root. `dvc.yaml` names the same paths."""

from pathlib import Path

PARAMS = Path("params.yaml")
REPORTS = Path("reports")
_DATA = Path("data")


def raw(dataset: str) -> Path:
    return _DATA / "raw" / f"{dataset}.zip"


def prepared(dataset: str) -> Path:
    return _DATA / "prepared" / dataset


def split(study: str) -> Path:
    return _DATA / "splits" / f"{study}.json"


# `group` and `name` are a study and one of its methods, or "baselines" or "best" and a row.


def checkpoint(group: str, name: str, seed: int) -> Path:
    """No stage's output, since DVC deletes those before it runs the stage."""
    return _DATA / "resume" / group / name / f"seed{seed}.pt"


def model(group: str, name: str, seed: int) -> Path:
    return _DATA / "models" / group / name / f"seed{seed}.safetensors"


def training_record(group: str, name: str, seed: int) -> Path:
    return model(group, name, seed).with_suffix(".json")


def result(group: str, name: str, seed: int) -> Path:
    return _DATA / "results" / group / name / f"seed{seed}.json"


def sample(group: str, name: str) -> Path:
    """The first seed's embeddings of some test images, for the figures."""
    return _DATA / "results" / group / name / "sample.npz"


def graph_choices(group: str, name: str) -> Path:
    return _DATA / "graphs" / group / name / "choices.json"


def graph_results(group: str, name: str) -> Path:
    return _DATA / "graphs" / group / name / "results.json"


def search(study: str) -> Path:
    return _DATA / "searches" / f"{study}.json"


def search_state(study: str) -> Path:
    return _DATA / "resume" / study / "search"


def search_report(study: str) -> Path:
    return REPORTS / study / "search"


def best_report(study: str) -> Path:
    return REPORTS / study / "best"


def figures(study: str) -> Path:
    return REPORTS / study / "figures"


def metrics(study: str) -> Path:
    return REPORTS / "metrics" / f"{study}.json"


def baseline_table(row: str) -> Path:
    return REPORTS / "baselines" / f"{row}.csv"
