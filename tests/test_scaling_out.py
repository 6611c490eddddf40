"""Searches and DVC experiments, on this machine and on a real Ray cluster."""

import json
import shutil
import socket

import pandas as pd
import pytest
import yaml

from pipeline.errors import UserError
from pipeline.files import load_yaml
from pipeline.review.staleness import stale_reports
from pipeline.search.workers import open_workers
from tests.ray_cluster import ENVIRONMENT, kill_a_busy_worker, ray_cluster
from tests.support import edit_params

SEARCH = {
    "seed": 0,
    "trials": 2,
    "rounds": [20, 40],
    "keep": 0.5,
    "methods": {"pn": {}, "pn_m": {"margin": [0.2, 1.5], "alpha": [0.1, 0.9]}},
}


@pytest.fixture(scope="module")
def searched(finished, tmp_path_factory):
    project = finished.copy(tmp_path_factory.mktemp("search") / "project")
    edit_params(project.folder, {"searches.glyphs": SEARCH})
    assert project.repro() == {"search@glyphs", "report_search@glyphs"}
    return project


def test_a_search_has_a_report_and_nested_runs(searched):
    folder = searched.folder / "reports/glyphs/search"
    table = pd.read_csv(folder / "trials.csv")
    assert sorted(table.outcome) == ["best", "best", "stopped early"]
    best = table[table.outcome == "best"].iloc[-1]
    settings = yaml.safe_load((folder / "best.yaml").read_text())["pn_m"]
    assert settings == {"margin": best.margin, "alpha": best.alpha}
    assert searched.files("data/resume") == {}

    _, runs = searched.tracked()
    [parent] = (run for run in runs if run.info.run_name.startswith("search"))
    trials = [r for r in runs if r.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    assert (len(trials), len(runs)) == (3, 4 + 1 + 3)
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert parent.data.metrics["best/pn_m"] == pytest.approx(best.after_40, abs=0.01)


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"datasets.glyphs.split.seed": 1}, "Run dvc repro report_search@glyphs"),
        ({"searches": {}}, "delete its files"),
        ({"studies.glyphs.train.episodes": 60, "studies.glyphs.methods.pn_m.margin": 1}, None),
    ],
)
def test_a_searchs_report_goes_stale_with_its_own_inputs(
    searched, monkeypatch, tmp_path, changes, remedy
):
    shutil.copy(searched.folder / "params.yaml", tmp_path)
    edit_params(tmp_path, changes)
    monkeypatch.chdir(searched.folder)
    stale = stale_reports(load_yaml(tmp_path / "params.yaml"), [])
    own = [line for line in stale if line.startswith("report_search")]
    assert [remedy in line for line in own] == [True] * bool(remedy)


def test_a_cluster_that_loses_a_worker_gives_the_local_result(searched, tmp_path):
    project = searched.copy(tmp_path / "copy")
    (project.folder / "data/searches/glyphs.json").unlink()
    with ray_cluster() as (address, owner):
        project.environment |= ENVIRONMENT | {"RAY_ADDRESS": address}
        with project.start("python", "-m", "pipeline", "search", "glyphs") as process:
            kill_a_busy_worker(owner)
            output, _ = process.communicate()
    assert process.returncode == 0, output
    assert project.files("data/searches") == searched.files("data/searches")


def test_a_cluster_that_is_not_there_is_named_at_once(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(UserError, match="Nothing answers"), open_workers(None, 0):
            pass


def test_queued_experiments_run_their_own_copy_and_log_to_the_project(project):
    key = "studies.glyphs.methods.pn_m.margin"
    for name, margin in (("narrow", "3e-1"), ("wide", "0.9")):
        changes = ("-S", f"{key}={margin}", "-S", "studies.glyphs.seeds=[0]")
        project.run("dvc", "exp", "run", "--queue", "-n", name, *changes, "train@glyphs-pn_m")
    (project.folder / "pipeline/methods/losses.py").write_text("raise SystemExit('live code')")
    project.run("dvc", "exp", "run", "--run-all", "--jobs", "2")

    runs = {run.info.run_name: run.info.status for run in project.tracked()[1]}
    assert runs["narrow: pn_m seed0 margin=0.3 alpha=0.2"] == "FINISHED"
    assert runs["wide: pn_m seed0 margin=0.9 alpha=0.2"] == "FINISHED"
    shown = json.loads(project.run("dvc", "exp", "show", "--json"))
    assert {experiment["name"] for experiment in shown[1]["experiments"]} == {"narrow", "wide"}
