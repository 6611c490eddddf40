"""A user's own images: a folder for each class, in groups or in ready-made parts if they like."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from pipeline.config import PartName
from pipeline.data.folders import find_classes, read_image_file
from pipeline.data.sources.source import Copy, ImageFile, Source
from pipeline.errors import UserError, listing

_PARTS: dict[str, PartName] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def own_folder(root: Path) -> Source:
    classes = {name: {p.name: p for p in paths} for name, paths in find_classes(root).items()}
    _check_names(root, classes)
    if _repeats_classes_across_parts(classes):
        # Split by image, as for an ordinary classifier. Few-shot testing needs unseen classes.
        by_image, classes = classes, {}
        for name, files in by_image.items():
            part, _, class_name = name.partition("/")
            classes.setdefault(class_name, {}).update(
                {f"{n} in {part}": p for n, p in files.items()}
            )

    def read(_: Path | None) -> Copy:
        images = (
            ImageFile(class_name, name, read_image_file(path))
            for class_name, files in classes.items()
            for name, path in files.items()
        )
        return Copy("own images", images)

    sizes = {name: len(files) for name, files in classes.items()}
    return Source(f"Folder {root.resolve().name}", sizes, read, _ready_made_split(classes))


def _check_names(root: Path, classes: dict[str, dict[str, Path]]) -> None:
    files = (f"{class_name}/{name}" for class_name, names in classes.items() for name in names)
    if garbled := [ascii(file) for file in files if re.search("[\ud800-\udfff]", file)]:
        raise UserError(f"{root} has names that aren't UTF-8: {listing(garbled)}. Rename them.")
    if _all_in_parts(classes):
        return
    # A class under two folders such as train/ and seg_test/ would be split as two, and leak.
    parts = defaultdict(list)
    for name in classes:
        folder, _, class_name = name.rpartition("/")
        if _PARTS.keys() & re.split("[^a-z]+", folder.lower()):
            parts[class_name].append(name)
    if repeated := next((names for names in parts.values() if len(names) > 1), None):
        raise UserError(
            f"{root} seems to hold one class in several parts: {listing(repeated)}. Let `source` "
            "hold only train/, val/ and test/, each with a folder a class, or name one part."
        )


def _ready_made_split(classes: Collection[str]) -> dict[PartName, list[str]] | None:
    if not _all_in_parts(classes):
        return None
    return {
        part: sorted(name for name in classes if _PARTS[name.partition("/")[0].lower()] == part)
        for part in dict.fromkeys(_PARTS.values())
    }


def _repeats_classes_across_parts(classes: Collection[str]) -> bool:
    return _all_in_parts(classes) and len({c.partition("/")[2] for c in classes}) < len(classes)


def _all_in_parts(classes: Collection[str]) -> bool:
    return all("/" in name and name.partition("/")[0].lower() in _PARTS for name in classes)
