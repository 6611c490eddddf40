import os
from threading import Thread
from types import SimpleNamespace

import pytest
import torch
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
for name in ("MLFLOW_TRACKING_URI", "FEWSHOT_DATA", "DVC_ROOT", "DVC_EXP_NAME"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def glyphs(tmp_path_factory):
    """A function that gives a part of the prepared glyphs."""
    folder = tmp_path_factory.mktemp("glyphs")
    write_raw(GLYPHS, None, folder / "raw.zip")
    preprocessing = Preprocessing(size=28, channels=1, invert=True)
    index = write_prepared(folder / "raw.zip", preprocessing, folder)
    sizes = RandomSplit(seed=0, train=68, validation=21)
    classes = split_classes("", GLYPHS, dataset(sizes))

    def part(name, device="cpu", quarter_turns=False):
        split = Split(
            dataset="", title="", index=index, quarter_turns=quarter_turns, classes=classes
        )
        return Part(map_images(folder), split, name, torch.device(device))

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
    project = Project.create(tmp_path_factory.mktemp("first") / "a project")
    project.repro()
    project.commit()
    return project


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
