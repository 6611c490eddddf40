"""Fetched data: one zip of `class/file` members, whatever layout it came in.

One file is quick for DVC to hash. The zip's comment names the variant.
"""

from collections import Counter
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from pipeline.data.sources.source import Source
from pipeline.errors import UserError, listing
from pipeline.files import atomic


def write_raw(source: Source, own_copy: Path | None, path: Path) -> str:
    """Pack a complete copy of the data set, and return its variant."""
    variant, images = source.read(own_copy)
    members: dict[str, str] = {}
    with atomic(path) as scratch, ZipFile(scratch, "w") as archive:
        archive.comment = variant.encode()
        for image in images:
            if (member := f"{image.class_name}/{image.name}") in members:
                raise UserError(f"{own_copy} has {member} twice. Remove one.")
            archive.writestr(ZipInfo(member), image.content)  # dated 1980, so the bytes repeat
            members[member] = image.class_name
        found = Counter(members.values())
        if wrong := [
            f"{name} has {found[name]} images, not {source.class_sizes.get(name, 0)}"
            for name in sorted({*found, *source.class_sizes})
            if found[name] != source.class_sizes.get(name, 0)
        ]:
            raise UserError(
                f"{own_copy or 'The download'} is not the whole of {source.title}: "
                f"{listing(wrong)}.\nMend the copy, or unset FEWSHOT_DATA to download one."
            )
    return variant


def read_listing(path: Path) -> tuple[str, dict[str, list[str]]]:
    """The variant, and each class's file names, all sorted."""
    with ZipFile(path) as archive:
        variant, members = archive.comment.decode(), archive.namelist()
    classes: dict[str, list[str]] = {}
    for class_name, _, name in sorted(member.rpartition("/") for member in members):
        classes.setdefault(class_name, []).append(name)
    return variant, classes
