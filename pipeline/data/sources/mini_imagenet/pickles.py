"""Reading a pickle of arrays without letting it run code."""

import pickle
from pathlib import Path
from typing import Any

from pipeline import limits
from pipeline.errors import UserError

_ALLOWED = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("_codecs", "encode"),
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        renamed = module.replace("numpy.core.", "numpy._core.")
        if (renamed, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which no array needs")
        return super().find_class(renamed, name)


def load_array_pickle(file: Path) -> Any:
    limits.require_bytes(file, file.stat().st_size, limits.PICKLE_BYTES)
    with file.open("rb") as stream:
        try:
            return _ArrayUnpickler(stream, encoding="latin1").load()
        except (pickle.UnpicklingError, EOFError, ValueError) as error:
            raise UserError(f"{file} is refused: {error}. Download it again.") from None
