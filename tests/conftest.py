import os
from threading import Thread
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from safetensors.torch import save_file

from pipeline.config import RandomSplit
from pipeline.data.parts import Part
from pipeline.data.prepared import map_images, write_prepared
from pipeline.data.raw import write_raw
from pipeline.data.sources.glyphs import GLYPHS
from pipeline.data.splits import Split, split_classes
from pipeline.preprocessing import Preprocessing
from tests.file_server import FileServer
from tests.support import Project, dataset

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for name in ("MLFLOW_TRACKING_URI", "FEWSHOT_DATA", "DVC_ROOT", "DVC_EXP_NAME", "RAY_ADDRESS"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def glyph_data(tmp_path_factory):
    """The prepared glyphs' split, and their images."""
    folder = tmp_path_factory.mktemp("glyphs")
    write_raw(GLYPHS, None, folder / "raw.zip")
    preprocessing = Preprocessing(size=28, channels=1, invert=True)
    index = write_prepared(folder / "raw.zip", preprocessing, folder)
    sizes = RandomSplit(seed=0, train=68, validation=21)
    classes = split_classes("", GLYPHS, dataset(sizes))
    split = Split(dataset="", title="", index=index, quarter_turns=False, classes=classes)
    return split, map_images(folder)


@pytest.fixture(scope="session")
def glyphs(glyph_data):
    """A function that gives a part of them."""
    split, images = glyph_data

    def part(name, device="cpu", quarter_turns=False):
        turned = split.model_copy(update={"quarter_turns": quarter_turns})
        return Part(images, turned, name, torch.device(device))

    return part


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A file server, with downloads going to an empty cache and retried without a wait."""
    with FileServer(cache=tmp_path / "cache") as server:
        monkeypatch.setattr("pooch.os_cache", lambda _: server.cache)
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A new project after its first `dvc repro`. Tests that change it take a copy."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with FileLock(shared / "first.lock"):
        if not (folder := shared / "first" / "a project").exists():
            project = Project.create(folder)
            project.repro()
            project.commit()
    return Project(folder)


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "copy")


@pytest.fixture(scope="session")
def tiny_timm(tmp_path_factory):
    """The name of a very small timm model, and a file of random weights for it."""
    import timm

    torch.manual_seed(0)
    file = tmp_path_factory.mktemp("timm") / "weights.safetensors"
    save_file(timm.create_model("test_resnet", zero_init_last=False).state_dict(), file)
    return "test_resnet", file
