"""Finding images in folders. A class is a folder that holds images, named by its path."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from pipeline import limits
from pipeline.errors import UserError, listing

_LITTER_FOLDERS, _LITTER_FILES = {"__MACOSX", "__pycache__"}, {"readme", "license", "icon\r"}
# Any other file is taken for an image, so that one in an unreadable format is named, not dropped.
_LITTER_SUFFIXES = {
    *(".txt", ".md", ".rst", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".html"),
    *(".ini", ".db", ".log", ".py", ".ipynb", ".xmp", ".aae", ".dvc"),
}


def is_image(path: PurePath) -> bool:
    """Whether a file's path, relative to a data set's root, is no system's litter and no note."""
    is_note = path.suffix.lower() in _LITTER_SUFFIXES or path.name.lower() in _LITTER_FILES
    return not is_note and not any(map(_is_litter, path.parts))


def read_image_file(path: Path) -> bytes:
    limits.require_bytes(path, path.stat().st_size, limits.IMAGE_FILE_BYTES)
    return path.read_bytes()


def find_images(root: Path) -> Iterator[Path]:
    """In a fixed order, one folder at a time."""

    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not _is_litter(name))
        yield from (Path(folder, name) for name in sorted(names) if is_image(PurePath(name)))


def find_classes(root: Path) -> dict[str, list[Path]]:
    if not root.is_dir():
        raise UserError(f"There is no folder {root}.")
    classes: dict[str, list[Path]] = {}
    for path in find_images(root):
        classes.setdefault(path.parent.relative_to(root).as_posix(), []).append(path)
    if loose := classes.get("."):
        names = listing((path.name for path in loose), 3)
        raise UserError(f"{root} holds {names} outside any class. Give each class a folder.")
    if len(classes) < 2:
        raise UserError(f"{root} needs two or more folders of images, and has {len(classes)}.")
    return classes


def find_examples(root: Path) -> dict[str, list[Path]]:
    """As `find_classes`, for a support set: there an empty folder is a label never to be given."""
    classes = find_classes(root)
    folders = (
        path for path in sorted(root.iterdir()) if path.is_dir() and not _is_litter(path.name)
    )
    if empty := [path.name for path in folders if next(find_images(path), None) is None]:
        raise UserError(
            f"{root} has no images in {listing(empty)}. Add some, or remove the folder."
        )
    return classes


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER_FOLDERS


def flatten_classes(classes: dict[str, list[Path]]) -> tuple[list[Path], list[str]]:
    """The files, and the class of each."""
    pairs = [(path, name) for name, paths in classes.items() for path in paths]
    return [path for path, _ in pairs], [name for _, name in pairs]
