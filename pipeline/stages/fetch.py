"""Pack a data set from the user's own folder or copy, or from a download."""

import os
from pathlib import Path

from pipeline import paths
from pipeline.data.raw import write_raw
from pipeline.data.sources import open_source, public_name
from pipeline.errors import UserError
from pipeline.stages.preflight import checked_params


def fetch(dataset: str) -> None:
    source = checked_params().dataset(dataset).source
    own_copy = _own_copy(name) if (name := public_name(source)) else None
    variant = write_raw(open_source(source), own_copy, paths.raw(dataset))
    print(f"Fetched {dataset}: {variant}")


def _own_copy(dataset: str) -> Path | None:
    if not (setting := os.environ.get("FEWSHOT_DATA")):
        return None
    if not (root := Path(setting).expanduser()).is_dir():
        raise UserError(f"FEWSHOT_DATA names {root}, which is no folder. Correct it or unset it.")
    return root / dataset if (root / dataset).is_dir() else None
