"""Input past a stated limit is refused without being read, in a process that has little memory."""

import struct
import subprocess
import sys
import zlib
from zipfile import ZipFile

import pytest

from pipeline.new_project import init
from tests.support import edit_params, encoded, noise, write, write_letters

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with prlimit")
CAP = 900 * 10**6  # bytes: under each limit, and enough to import torch


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    init(tmp_path)
    monkeypatch.setenv("FEWSHOT_DATA", str(tmp_path))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # each thread's buffers count

    def run(stage, source=None):
        if source:
            dataset = {"source": source, "images": {"size": 28, "colour": "ink"}}
            edit_params(
                tmp_path, {"datasets.x": dataset | {"split": "given", "quarter_turns": False}}
            )
        command = ["prlimit", f"--data={CAP}", sys.executable, "-m", "pipeline", stage, "x"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr

    return run


def sparse(path, size):
    with write(path, b"").open("wb") as file:
        file.truncate(size)


@pytest.fixture
def letters(tmp_path):
    return write_letters(tmp_path / "letters", {"a": "a", "b": "b"}, ["DejaVuSans"])


def test_too_many_pixels(refusal, letters):
    png = bytearray(encoded(noise(0)))
    png[16:24] = struct.pack(">II", 13_000, 13_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    write(letters / "a/vast.png", png)
    assert refusal("fetch", "letters") == ""
    assert "a/vast.png: over the limit of 150,000,000 pixels" in refusal("prepare")


def test_too_large_a_file(refusal, letters):
    sparse(letters / "a/holiday.mov", 8 * 10**9)
    assert "holiday.mov takes 8.00 GB, over the limit of 1 GB" in refusal("fetch", "letters")


def test_too_large_a_zip(refusal, tmp_path):
    with ZipFile(write(tmp_path / "omniglot/images_background.zip", b""), "w") as archive:
        archive.writestr("a/b/c.png", b"")
        archive.filelist[0].file_size = 2 * 10**9
    assert "unpacked, takes 2.00 GB" in refusal("fetch", "pipeline/data/sources/omniglot")


def test_too_large_a_pickle(refusal, tmp_path):
    sparse(tmp_path / "mini_imagenet/mini-imagenet-cache-train.pkl", 5 * 10**9)
    assert "over the limit of 4 GB" in refusal("fetch", "pipeline/data/sources/mini_imagenet")


def test_too_large_an_episode(refusal, tmp_path):
    edit_params(tmp_path, {"studies.glyphs.train.shot": 10**9})
    assert "studies.glyphs.train: an episode of 10,000,000,030 images is over" in refusal("fetch")
