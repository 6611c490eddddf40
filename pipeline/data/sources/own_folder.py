"""A user's own images: a folder for each class, in groups or in ready-made parts if they like."""

from collections.abc import Collection
from pathlib import Path

from pipeline.config import PartName
from pipeline.data.folders import find_classes
from pipeline.data.sources.source import Copy, ImageFile, Source

_PARTS: dict[str, PartName] = {
    "train": "train",
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    "test": "test",
}


def own_folder(root: Path) -> Source:
    classes = {name: {p.name: p for p in paths} for name, paths in find_classes(root).items()}
    if _repeats_classes_across_parts(classes):
        # Split by image, as for an ordinary classifier. Few-shot testing needs unseen classes.
        by_image, classes = classes, {}
        for name, files in by_image.items():
            part, _, class_name = name.partition("/")
            classes.setdefault(class_name, {}).update({f"{part}-{n}": p for n, p in files.items()})

    def read(_: Path | None) -> Copy:
        images = (
            ImageFile(class_name, name, path.read_bytes())
            for class_name, files in classes.items()
            for name, path in files.items()
        )
        return Copy("own images", images)

    sizes = {name: len(files) for name, files in classes.items()}
    return Source(root.resolve().name, sizes, read, _ready_made_split(classes))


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
