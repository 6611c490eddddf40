"""DVC's default remote, which lies in the repository."""

import json
import subprocess

import pandas as pd
import torch

from pipeline.methods.registry import load_model
from pipeline.records import TrainingRecord
from pipeline.search.results import SearchResult
from tests.support import ROOT, Project

FILES = ROOT / "weights/files/md5"


def test_the_remote_is_small_and_holds_only_models_and_searches_that_open():
    def stored(md5):
        return FILES / md5[:2] / md5[2:]

    tracked = subprocess.check_output(["git", "ls-files"], cwd=FILES, text=True)
    files = {FILES / name for name in tracked.split()}
    listings = [file for file in files if file.suffix == ".dir"]
    entries = [entry for listing in listings for entry in json.loads(listing.read_text())]
    assert entries
    for other in files - {*listings, *(stored(e["md5"]) for e in entries)}:
        assert SearchResult.read(other).trials
    assert sum(file.stat().st_size for file in files) <= 30_000_000
    for entry in entries:
        if entry["relpath"].endswith(".json"):
            assert TrainingRecord.read(stored(entry["md5"])).curve
        else:
            network, _, card = load_model(stored(entry["md5"]))
            size, channels = card.preprocessing.size, card.preprocessing.channels
            assert network(torch.rand(1, channels, size, size)).isfinite().all()


def test_a_fresh_clone_rebuilds_the_report_from_pulled_weights(project, finished, tmp_path):
    assert project.run("dvc", "remote", "list") == ""  # a new project does not inherit ours
    project.run("dvc", "remote", "add", "--default", "weights", "weights")
    project.run("dvc", "push", "train")
    project.commit()
    project.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))

    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull", "train")
    ran = clone.repro()
    assert {"fetch@glyphs", "evaluate@glyphs-pn"} <= ran
    assert not [stage for stage in ran if stage.startswith("train")]
    clone.run("python", "-m", "pipeline", "report", "glyphs")  # DVC saw that nothing had changed
    assert clone.files("reports") == finished.files("reports")
    assert clone.run("git", "status", "--short") == ""
    assert pd.read_csv(clone.folder / "reports/glyphs/effects.csv").measure.nunique() == 6
