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


def checkpoint(study: str, method: str, seed: int) -> Path:
    """No stage's output, since DVC deletes those before it runs the stage."""
    return _DATA / "resume" / study / method / f"seed{seed}.pt"


def model(study: str, method: str, seed: int) -> Path:
    return _DATA / "models" / study / method / f"seed{seed}.safetensors"


def training_record(study: str, method: str, seed: int) -> Path:
    return model(study, method, seed).with_suffix(".json")


def result(study: str, method: str, seed: int) -> Path:
    return _DATA / "results" / study / method / f"seed{seed}.json"


def sample(study: str, method: str) -> Path:
    """The first seed's embeddings of some test images, for the figures."""
    return _DATA / "results" / study / method / "sample.npz"


def figures(study: str) -> Path:
    return REPORTS / study / "figures"


def metrics(study: str) -> Path:
    return REPORTS / "metrics" / f"{study}.json"
