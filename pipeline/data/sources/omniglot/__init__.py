"""Omniglot (Lake, Salakhutdinov and Tenenbaum, 2015): 1,623 characters, each drawn by 20 people."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from zipfile import BadZipFile, ZipFile

import yaml

from pipeline import limits
from pipeline.data.download import Download
from pipeline.data.folders import is_image, read_image_file
from pipeline.data.sources.source import Copy, ImageFile, Source
from pipeline.errors import UserError, listing

_ALPHABETS: dict[str, int] = yaml.safe_load(Path(__file__).with_name("alphabets.yaml").read_bytes())
_DRAWINGS = 20

DOWNLOAD = Download(
    "omniglot",
    "https://raw.githubusercontent.com/brendenlake/omniglot/"
    "057f034baf2ecb8530bc5710e5a23584d2a519cc/python/",
    {
        "images_background.zip": "ad41ab679c8b5d90b271ef46be6987cc81211774a695c29dcc5367b2b26ee640",
        "images_evaluation.zip": "1f61a8f3366785b057fc117d9228e78a16e3d976c8953b2a10fcc74cf0609cee",
    },
)


def _read(folder: Path | None) -> Copy:
    if folder is None:
        places = DOWNLOAD.fetch()
    else:
        archives = [folder / name for name in DOWNLOAD.checksums]
        places = [path if path.exists() else path.with_suffix("") for path in archives]
    drawings = sorted(
        ImageFile("/".join(path.parts[-3:-1]), path.name, content)
        for place in places
        for path, content in (_unzip(place) if place.is_file() else _walk(place))
    )
    if gaps := _gaps(drawings):
        raise UserError(f"{folder} lacks {listing(gaps)}. Restore them, or unset FEWSHOT_DATA.")
    return Copy("the original drawings", drawings)


def _gaps(drawings: list[ImageFile]) -> list[str]:
    """The files missing from the characters that are there. Each is named CHARACTER_DRAWER.png."""
    names = {f"{drawing.class_name}/{drawing.name}" for drawing in drawings}
    characters = {name.rpartition("_")[0] for name in names}
    expected = {f"{c}_{drawer:02}.png" for c in characters for drawer in range(1, _DRAWINGS + 1)}
    return sorted(expected - names) if names <= expected else []


def _walk(folder: Path) -> Iterable[tuple[PurePath, bytes]]:
    paths = (
        path for path in folder.rglob("*") if path.is_file() and is_image(path.relative_to(folder))
    )
    return ((path, read_image_file(path)) for path in paths)


def _unzip(file: Path) -> Iterator[tuple[PurePath, bytes]]:
    try:
        with ZipFile(file) as archive:
            # zipfile reads no more of a member than the size that it declares.
            size = sum(member.file_size for member in archive.infolist())
            limits.require_bytes(f"{file}, unpacked,", size, limits.ZIP_BYTES)
            for name in archive.namelist():
                # Windows' rules are the stricter: both kinds of slash, and drive letters.
                if (strict := PureWindowsPath(name)).anchor or ".." in strict.parts:
                    raise UserError(f"{file} is refused: its member {name!r} points outside it.")
                if not name.endswith("/") and is_image(path := PurePosixPath(name)):
                    yield path, archive.read(name)
    except (BadZipFile, zlib.error) as error:
        raise UserError(f"{file} is damaged ({error}). Download it again.") from None


OMNIGLOT = Source(
    title="Omniglot",
    class_sizes={
        f"{alphabet}/character{number:02}": _DRAWINGS
        for alphabet, characters in _ALPHABETS.items()
        for number in range(1, characters + 1)
    },
    read=_read,
)
