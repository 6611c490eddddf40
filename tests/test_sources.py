"""From each layout that users have to the prepared array, on miniatures of the real sets."""

import hashlib
import io
import os
import pickle
import shutil
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import ImageFont

from pipeline.data.decoding import decode
from pipeline.data.download import Download
from pipeline.data.prepared import map_images, write_prepared
from pipeline.data.raw import write_raw
from pipeline.data.sources import glyphs, mini_imagenet, omniglot
from pipeline.errors import UserError
from pipeline.preprocessing import Preprocessing
from tests.support import encoded, noise, write

CHARACTERS = {"images_background": "Greek/character01", "images_evaluation": "Keble/character02"}
OMNIGLOT = replace(omniglot.OMNIGLOT, class_sizes=dict.fromkeys(CHARACTERS.values(), 20))
CLASSES = {"train": "n01532829 house finch", "val": "n01855672 goose", "test": "n02129165 lion"}
MINI = replace(mini_imagenet.MINI_IMAGENET, class_sizes=dict.fromkeys(CLASSES.values(), 3))
LITTER = [
    ".DS_Store",
    "Thumbs.db",
    "._1.png",
    "README.md",
    "__MACOSX/1.png",
    ".ipynb_checkpoints/1.png",
]


@pytest.fixture
def prepare(tmp_path):
    def run(source, copy):
        write_raw(source, copy, tmp_path / "raw.zip")
        preprocessing = Preprocessing(size=20, channels=3, invert=False)
        index = write_prepared(tmp_path / "raw.zip", preprocessing, tmp_path / "prepared")
        return index, map_images(tmp_path / "prepared").tobytes()

    return run


@pytest.fixture
def drawings(tmp_path):
    for number, (part, character) in enumerate(CHARACTERS.items()):
        for drawer in range(1, 21):
            path = tmp_path / "omniglot" / part / character / f"000{number}_{drawer:02}.png"
            write(path, encoded(noise([number, drawer]).convert("1")))
    return tmp_path / "omniglot"


def photos(folder, layout):
    """The same pixels in any of the three layouts."""
    for number, (part, name) in enumerate(CLASSES.items()):
        wnid, images = name.split()[0], [noise([number, row]) for row in range(3)]
        names = [f"{wnid}{row}.JPEG" for row in range(3)]
        if layout == "pickles":
            content = {"image_data": np.stack(images), b"class_dict": {wnid.encode(): [0, 1, 2]}}
            old = pickle.dumps(content, protocol=2).replace(b"numpy._core", b"numpy.core")
            write(folder / f"mini-imagenet-cache-{part}.pkl", old)
            continue
        for file, image in zip(names, images, strict=True):
            write(
                folder / ("images" if layout == "flat" else f"{part}/{wnid}") / file, encoded(image)
            )
        if layout == "flat":
            rows = "".join(f"{file},{wnid}\n" for file in names)
            write(folder / f"{part}.csv", f"filename,label\n{rows}".encode())
    return folder


def test_omniglot_is_the_same_downloaded_unpacked_or_zipped(drawings, prepare, server, monkeypatch):
    for name in LITTER:
        write(drawings / "images_background/Greek/character01" / name, b"litter")
    unpacked = prepare(OMNIGLOT, drawings)
    assert unpacked[0].class_sizes == OMNIGLOT.class_sizes

    for part in CHARACTERS:
        shutil.make_archive(drawings / part, "zip", drawings, part)
        shutil.rmtree(drawings / part)
        server.files[f"{part}.zip"] = (drawings / f"{part}.zip").read_bytes()
    assert prepare(OMNIGLOT, drawings) == unpacked

    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in server.files.items()}
    monkeypatch.setattr(omniglot, "DOWNLOAD", Download("omniglot", server.url, checksums))
    assert prepare(OMNIGLOT, None) == unpacked


@pytest.mark.parametrize(
    ("lost", "named"),
    [("0001_07.png", "Keble/character02/0001_07.png"), ("*", "Keble/character02 has 0 images")],
)
def test_omniglot_with_a_gap_is_refused(drawings, prepare, tmp_path, lost, named):
    for path in (drawings / "images_evaluation/Keble/character02").glob(lost):
        path.unlink()
    with pytest.raises(UserError, match=named):
        prepare(OMNIGLOT, drawings)
    assert list(tmp_path.iterdir()) == [drawings]


@pytest.mark.parametrize("member", ["../a/b/c.png", "/a/b/c.png", "a\\..\\..\\c.png", "C:/c.png"])
def test_an_archive_that_points_outside_itself_is_refused(drawings, prepare, member):
    with ZipFile(drawings / "images_background.zip", "w") as archive:
        archive.writestr(member, b"")
    with pytest.raises(UserError, match="points outside"):
        prepare(OMNIGLOT, drawings)


def test_all_unreadable_images_are_named_at_once(drawings, prepare, tmp_path):
    first, second = sorted(drawings.rglob("*_03.png"))
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:60])
    with pytest.raises(UserError, match=r"(?s)0000_03.png: empty.*0001_03.png: damaged"):
        prepare(OMNIGLOT, drawings)
    assert list((tmp_path / "prepared").iterdir()) == []


def test_an_image_in_two_classes_is_listed_and_changes_the_fingerprint(drawings, prepare):
    before, _ = prepare(OMNIGLOT, drawings)
    shutil.copy(*sorted(drawings.rglob("*_03.png")))
    after, _ = prepare(OMNIGLOT, drawings)
    assert (before.duplicates, after.duplicates) == (
        [],
        [[("Greek/character01", "0000_03.png"), ("Keble/character02", "0001_03.png")]],
    )
    assert before.fingerprint != after.fingerprint


def test_mini_imagenet_layouts_give_the_same_array_and_name_their_variant(tmp_path, prepare):
    indexes, arrays = zip(
        *(prepare(MINI, photos(tmp_path / kind, kind)) for kind in ("flat", "nested", "pickles")),
        strict=True,
    )
    assert set(arrays) == {b"".join(noise([c, r]).tobytes() for c in range(3) for r in range(3))}
    assert len({index.fingerprint for index in indexes}) == 1
    assert indexes[0].variant == indexes[1].variant != indexes[2].variant


def test_split_csvs_read_the_same_as_windows_saves_them(tmp_path, prepare):
    folder = photos(tmp_path / "copy", "flat")
    clean = prepare(MINI, folder)
    for file in folder.glob("*.csv"):
        text = file.read_text().replace(",", ";" if file.stem == "val" else ",")
        file.write_bytes(f"\n{text}".replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert prepare(MINI, folder) == clean


@pytest.mark.parametrize(
    ("layout", "named"), [("flat", "n021291651.JPEG"), ("nested", "lion has 2")]
)
def test_mini_imagenet_with_a_gap_is_refused(tmp_path, prepare, layout, named):
    folder = photos(tmp_path / "copy", layout)
    next(folder.rglob("n021291651.JPEG")).unlink()
    with pytest.raises(UserError, match=named):
        prepare(MINI, folder)


def test_a_pickle_that_would_run_code_is_refused(tmp_path, prepare):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write(tmp_path / "copy/mini-imagenet-cache-train.pkl", pickle.dumps(MakesAFolder()))
    with pytest.raises(UserError, match="mkdir"):
        prepare(MINI, tmp_path / "copy")
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


@pytest.mark.parametrize("font_name", glyphs.FONTS)
def test_no_two_glyphs_look_alike(font_name):
    font = ImageFont.truetype(glyphs.font_file(font_name), 44)

    def likeness(characters):
        """The highest correlation of two characters, each scaled to fill its frame."""
        frames = []
        for character in characters:
            image = glyphs.draw(character, font)
            ink = image.crop(image.point(lambda level: 255 - level).getbbox())
            frames.append(
                decode(
                    io.BytesIO(encoded(ink)), Preprocessing(size=24, channels=1, invert=True)
                ).ravel()
            )
        correlations = np.triu(np.nan_to_num(np.corrcoef(frames)), 1)
        pair = np.unravel_index(correlations.argmax(), correlations.shape)
        return correlations.max(), [characters[i] for i in pair]

    assert likeness("AΑ")[0] > 0.9  # Latin and Greek: the measure does see a look-alike
    correlation, pair = likeness(glyphs.CHARACTERS)
    assert correlation < 0.9, pair
