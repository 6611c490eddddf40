"""What every data set provides."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from pipeline.config import PartName

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"}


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
    channels: Literal[1, 3]
    invert: bool
    # Known before any download, so that parameters can be checked and a copy's gaps named.
    class_sizes: Mapping[str, int]
    # Takes the folder of the user's own copy, if there is one.
    read: Callable[[Path | None], Copy]
    published_split: Mapping[PartName, list[str]] | None = None


def is_image(path: PurePath) -> bool:
    """Whether a path, relative to a data set's root, is an image and no system's litter."""
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    return path.suffix.lower() in _IMAGE_SUFFIXES and not hidden
