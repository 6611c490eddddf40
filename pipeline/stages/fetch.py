"""Pack a data set from the user's own copy, or from a download."""

import os
from pathlib import Path

from pipeline import paths
from pipeline.data.raw import write_raw
from pipeline.data.sources import SOURCES
from pipeline.errors import UserError
from pipeline.stages.preflight import checked_params


def fetch(dataset: str) -> None:
    checked_params().dataset(dataset)
    variant = write_raw(SOURCES[dataset], _own_copy(dataset), paths.raw(dataset))
    print(f"Fetched {dataset}: {variant}")


def _own_copy(dataset: str) -> Path | None:
    if not (setting := os.environ.get("FEWSHOT_DATA")):
        return None
    if not (root := Path(setting).expanduser()).is_dir():
        raise UserError(f"FEWSHOT_DATA names {root}, which is no folder. Correct it or unset it.")
    return root / dataset if (root / dataset).is_dir() else None
