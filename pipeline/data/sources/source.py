"""What every data set provides."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pipeline.config import PartName


class ImageFile(NamedTuple):
    class_name: str
    name: str
    content: bytes


class Copy(NamedTuple):
    """A data set's images from one origin. Origins whose pixels differ are different variants."""

    variant: str
    images: Iterable[ImageFile]


@dataclass(frozen=True)
class Source:
    title: str
    # Known before any download, so that parameters can be checked and a copy's gaps named.
    class_sizes: Mapping[str, int]
    # Takes the folder of the user's own copy, if there is one.
    read: Callable[[Path | None], Copy]
    given_split: Mapping[PartName, list[str]] | None = None
