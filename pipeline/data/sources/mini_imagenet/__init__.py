"""miniImageNet (Vinyals et al., 2016): Ravi and Larochelle's 100 classes of 600 photos."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from pipeline.config import PartName
from pipeline.data.download import Download
from pipeline.data.folders import is_image, read_image_file
from pipeline.data.sources.mini_imagenet.pickles import load_array_pickle
from pipeline.data.sources.source import Copy, ImageFile, Source
from pipeline.errors import UserError, listing

_LEMMAS: dict[PartName, dict[str, str]] = yaml.safe_load(
    Path(__file__).with_name("classes.yaml").read_bytes()
)
_NAMES = {wnid: f"{wnid} {lemma}" for part in _LEMMAS.values() for wnid, lemma in part.items()}
_FOLDERS = ("train", "val", "test")

DOWNLOAD = Download(
    "mini_imagenet",
    "https://zenodo.org/records/7978538/files/",
    {
        "mini-imagenet-cache-train.pkl": "md5:ee4e80dc7b716f3ceec891d199b5277a",
        "mini-imagenet-cache-validation.pkl": "md5:c1145a80890b88d54a67d6e0022d53a5",
        "mini-imagenet-cache-test.pkl": "md5:389b6c59d348b2e1ae9610f00a5e6724",
    },
)


def _read(folder: Path | None) -> Copy:
    pickles = DOWNLOAD.fetch() if folder is None else sorted(folder.glob("mini-imagenet-*.pkl"))
    if folder is None or pickles:
        return Copy("the 84×84 pickles", (image for file in pickles for image in _unpickle(file)))
    if (folder / "images").is_dir() and all((folder / f"{p}.csv").is_file() for p in _FOLDERS):
        files = _listed_files(folder)
    elif (folder / "train").is_dir():
        files = [
            (path.parent.name, path)
            for part in _FOLDERS
            for path in (folder / part).glob("*/*")
            if path.is_file() and is_image(path.relative_to(folder))
        ]
    else:
        raise UserError(
            f"{folder} is no copy of miniImageNet. It needs images/ with train.csv, val.csv and "
            "test.csv; or train/, val/ and test/; or the three mini-imagenet-cache-*.pkl files."
        )
    images = (
        ImageFile(_NAMES.get(wnid, wnid), path.name, read_image_file(path))
        for wnid, path in sorted(files)
    )
    return Copy("own image files", images)


def _listed_files(folder: Path) -> list[tuple[str, Path]]:
    files = [
        (wnid, folder / "images" / Path(name).name)
        for part in _FOLDERS
        for name, wnid in read_split_csv(folder / f"{part}.csv")
    ]
    if missing := [path.name for _, path in files if not path.is_file()]:
        raise UserError(f"{folder / 'images'} lacks {listing(missing)}. Restore them.")
    return files


def read_split_csv(file: Path) -> list[tuple[str, str]]:
    """The (filename, label) rows."""
    import pandas as pd  # slow to import, and every stage loads the table of sources

    try:
        text = io.StringIO(file.read_text("utf-8-sig").lstrip())
        table = pd.read_csv(text, sep=None, engine="python", dtype=str)
        table = table.rename(columns=lambda name: name.strip().lower()).dropna(how="all")
        rows = table[["filename", "label"]].fillna("").map(str.strip)
    except (ValueError, KeyError, csv.Error):
        raise UserError(f"{file} must be UTF-8 CSV whose first line is filename,label.") from None
    if (rows == "").any(axis=None):
        raise UserError(f"{file} has a row with no filename or no label. Restore the file.")
    return list(rows.itertuples(index=False, name=None))


def _unpickle(file: Path) -> Iterator[ImageFile]:
    content = load_array_pickle(file)
    try:
        content = _text_keys(content)
        for wnid, rows in sorted(_text_keys(content["class_dict"]).items()):
            for row in rows:
                png = io.BytesIO()
                Image.fromarray(content["image_data"][row]).save(png, "PNG", compress_level=1)
                yield ImageFile(_NAMES.get(wnid, wnid), f"{row:05}.png", png.getvalue())
    except (AttributeError, LookupError, TypeError):
        raise UserError(f"{file} does not hold miniImageNet's image_data and class_dict.") from None


def _text_keys(mapping: dict[str | bytes, Any]) -> dict[str, Any]:
    return {os.fsdecode(key): value for key, value in mapping.items()}


MINI_IMAGENET = Source(
    title="miniImageNet",
    class_sizes=dict.fromkeys(_NAMES.values(), 600),
    read=_read,
    given_split={part: [_NAMES[wnid] for wnid in wnids] for part, wnids in _LEMMAS.items()},
)
