"""Reading records and YAML, and writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pipeline.errors import UserError


class Record(BaseModel):
    """What one stage hands to the next, as JSON."""

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text.rstrip("\n") + "\n", encoding="utf-8", newline="\n")


def read_yaml(content: bytes, path: Path) -> Any:
    """With DVC's parser. PyYAML takes 1e-3 for text, 0600 for 384, and a key twice for once."""
    try:
        return YAML(typ="safe").load(content)
    except (YAMLError, ValueError) as error:
        reason = " ".join(
            str(error).replace('"<byte string>"', path.name).split("To suppress")[0].split()
        )
        raise UserError(f"{path} is not valid YAML: {reason}") from None


def load_yaml(path: Path) -> Any:
    if not path.exists():
        raise UserError(f"There is no {path} here. Run this in the project's root.")
    return read_yaml(path.read_bytes(), path)
