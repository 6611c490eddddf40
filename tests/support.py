"""Builders that several test files share."""

import io
import os
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image, ImageFont

from pipeline.config import Dataset, Training, Validation
from pipeline.data.sources import glyphs
from pipeline.new_project import init
from pipeline.records import Recipe

ROOT = Path(__file__).parent.parent
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def noise(seed, size=20):
    return Image.fromarray(
        np.random.default_rng(seed).integers(256, size=(size, size, 3), dtype="u1")
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_letters(folder, characters, fonts):
    """A folder of drawings for each class. `characters` maps its name to what it shows."""
    for name, character in characters.items():
        for font in fonts:
            drawing = glyphs.draw(character, ImageFont.truetype(glyphs.font_file(font), 44))
            write(folder / name / f"{font}.png", encoded(drawing))
    return folder


def dataset(split):
    return Dataset(
        source="", images={"size": 28, "colour": "ink"}, split=split, quarter_turns=False
    )


def schedule(**changes):
    values = {"way": 5, "shot": 1, "query": 2, "episodes": 12, "halve_every": 5}
    return Training(**values | {"learning_rate": 1e-3, "precision": "auto"} | changes)


def recipe(**changes):
    values = {
        "study": "study",
        "method": "pn_m",
        "settings": {"margin": 0.5, "alpha": 0.2},
        "seed": 0,
        "train": schedule(),
        "validation": Validation(way=5, shot=1, query=2, episodes=10, every=4, seed=1),
        "data": "some images",
        "data_fingerprint": "abc",
        "runtime": "float32 on CPU",
        "environment": "",
    }
    return Recipe(**values | changes)


class Watcher:
    def __init__(self, interrupt_after=None):
        self.episodes, self.interrupt_after = [], interrupt_after

    def advanced(self, episode):
        self.episodes.append(episode)
        if self.interrupt_after and episode > self.interrupt_after:
            raise KeyboardInterrupt

    def validated(self, curve):
        pass


AWKWARD_NAMES = ["001", "NA", "猫", "a, b", "$x$", "=1+1", "<b>|"]


def edit_params(folder, changes):
    """Set values in a project's params.yaml by their dotted paths."""
    file = folder / "params.yaml"
    params = yaml.safe_load(file.read_text())
    for path, value in changes.items():
        *parents, key = path.split(".")
        reduce(dict.__getitem__, parents, params)[key] = value
    file.write_text(yaml.safe_dump(params, sort_keys=False))


class Project:
    """A new project with its study cut down, driven as a user would drive it."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": str(folder.parent / "dvc-site-cache"),
            **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "test"),
            **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "test@example.com"),
        }

    @classmethod
    def create(cls, folder):
        init(folder)
        edit_params(
            folder,
            {
                "methods": ["pn", "pn_m"],
                "studies.glyphs.train.episodes": 40,
                "studies.glyphs.validation.every": 20,
                "studies.glyphs.test.episodes": 200,
                "studies.glyphs.graph.validation_episodes": 10,
                "studies.glyphs.graph.test_episodes": 20,
            },
        )
        return cls(folder)

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Project(folder)

    def start(self, *command):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *command, succeeds=True):
        process = self.start(*command)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def repro(self):
        """The stages that ran."""
        lines = self.run("dvc", "repro").splitlines()
        return {line.split("'")[1] for line in lines if line.startswith("Running stage")}

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "-qm", "x")

    def tracked(self):
        """A client of its MLflow store, and the study's runs by name."""
        from mlflow import MlflowClient  # a bare GPU box has none, and runs the tests of the maths

        client = MlflowClient(f"sqlite:///{self.folder}/mlflow.db")
        runs = client.search_runs([client.get_experiment_by_name("glyphs").experiment_id])
        return client, sorted(runs, key=lambda run: run.info.run_name)

    def files(self, name):
        paths = (path for path in (self.folder / name).rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}
