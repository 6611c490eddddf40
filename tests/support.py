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
from PIL import Image

from pipeline.config import Training, Validation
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


def edit_params(folder, changes):
    """Set values in a project's params.yaml by their dotted paths."""
    file = folder / "params.yaml"
    params = yaml.safe_load(file.read_text())
    for path, value in changes.items():
        *parents, key = path.split(".")
        reduce(dict.__getitem__, parents, params)[key] = value
    file.write_text(yaml.safe_dump(params, sort_keys=False))


class Project:
    """A copy of the project, cut down to one tiny study, driven as a user would drive it."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": str(folder.parent / "dvc-site-cache"),
        }

    @classmethod
    def create(cls, folder):
        (folder / ".dvc").mkdir(parents=True)
        shutil.copytree(ROOT / "pipeline", folder / "pipeline")
        for name in ("dvc.yaml", "params.yaml", ".dvcignore", ".gitignore", ".gitattributes"):
            shutil.copy(ROOT / name, folder)
        for name in ("config", ".gitignore"):
            shutil.copy(ROOT / ".dvc" / name, folder / ".dvc")
        params = yaml.safe_load((folder / "params.yaml").read_text())
        edit_params(
            folder,
            {
                "methods": ["pn", "pn_m"],
                "datasets": {"glyphs": params["datasets"]["glyphs"]},
                "studies": {"glyphs": params["studies"]["glyphs"]},
                "baselines": {},
                "studies.glyphs.train.episodes": 40,
                "studies.glyphs.validation.every": 20,
                "studies.glyphs.test.episodes": 200,
                "studies.glyphs.graph.validation_episodes": 10,
            },
        )
        project = cls(folder)
        project.run("git", "init", "--quiet")
        return project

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
        self.run("git", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "x")

    def files(self, name):
        paths = (path for path in (self.folder / name).rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}
