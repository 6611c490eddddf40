"""Prepared data: one memory-mappable uint8 array, sorted by class, and its index."""

import hashlib
import io
from collections import defaultdict
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from pipeline.data.decoding import UnreadableImageError, decode
from pipeline.data.raw import read_listing
from pipeline.errors import UserError
from pipeline.files import Record, atomic
from pipeline.preprocessing import Preprocessing

_IMAGES, _INDEX = "images.npy", "index.json"
# For a pretrained encoder: its weights, and its outputs if it is frozen.
WEIGHTS, FEATURES = "pretrained.safetensors", "features.npy"


class Index(Record):
    variant: str
    fingerprint: str
    preprocessing: Preprocessing
    class_sizes: dict[str, int]  # in the array's order
    # Groups of (class, file) with the same pixels.
    duplicates: list[list[tuple[str, str]]]


def write_prepared(
    raw: Path, preprocessing: Preprocessing, folder: Path, weights: bytes = b""
) -> Index:
    """`weights` are a pretrained encoder's, which the fingerprint then covers too."""
    variant, classes = read_listing(raw)
    files = [(class_name, name) for class_name, names in classes.items() for name in names]
    shape = (len(files), preprocessing.size, preprocessing.size, preprocessing.channels)
    fingerprint = hashlib.sha256(repr(shape).encode() + weights)
    by_content = defaultdict(list)
    unreadable = []
    with atomic(folder / _IMAGES) as scratch, Pool() as pool, scratch.open("wb") as array:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(array, header)
        decoded = pool.imap(partial(_decode_member, raw, preprocessing), files, chunksize=128)
        for (class_name, name), pixels in zip(files, decoded, strict=True):
            if isinstance(pixels, UnreadableImageError):
                unreadable.append(f"  {class_name}/{name}: {pixels}")
                continue
            array.write(pixels)
            digest = hashlib.sha256(pixels).digest()
            fingerprint.update(class_name.encode() + digest)
            by_content[digest].append((class_name, name))
        if unreadable:
            remedy = f"Mend them, then run `dvc repro --force --single-item fetch@{raw.stem}`."
            raise UserError("\n".join(["These images can't be read:", *unreadable, remedy]))
    if weights:
        with atomic(folder / WEIGHTS) as scratch:
            scratch.write_bytes(weights)
    index = Index(
        variant=variant,
        fingerprint=fingerprint.hexdigest()[:12],
        preprocessing=preprocessing,
        class_sizes={class_name: len(names) for class_name, names in classes.items()},
        duplicates=[group for group in by_content.values() if len(group) > 1],
    )
    index.write(folder / _INDEX)
    return index


def read_index(folder: Path) -> Index:
    return Index.read(folder / _INDEX)


def map_images(folder: Path) -> NDArray[np.uint8]:
    """(images, size, size, channels), read from disk as it is used."""
    return np.load(folder / _IMAGES, mmap_mode="r")


_open_once = cache(ZipFile)  # per worker process


def _decode_member(
    raw: Path, preprocessing: Preprocessing, file: tuple[str, str]
) -> bytes | UnreadableImageError:
    try:
        return decode(io.BytesIO(_open_once(raw).read("/".join(file))), preprocessing).tobytes()
    except UnreadableImageError as error:
        return error
