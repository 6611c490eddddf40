"""Tracking, against real MLflow stores."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

from pipeline import tracking
from pipeline.records import CurvePoint
from pipeline.tracking import LiveRun, Run
from tests.support import ROOT, recipe

CURVE = [CurvePoint(episode=episode, loss=1 / episode, accuracy=episode) for episode in (4, 8)]


def stored_runs(folder):
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    return client, client.search_runs([client.get_experiment_by_name("study").experiment_id])


def elsewhere(code):
    """Start this code in another process, which shares none of MLflow's caches."""
    command = [sys.executable, "-c", f"from {__name__} import *; {code}"]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)})


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my project").mkdir()
    monkeypatch.chdir(folder)
    tracking._open_experiment.cache_clear()
    return folder


def test_a_resumed_training_is_one_run_with_each_point_once(project):
    LiveRun(recipe()).log_curve(CURVE[:1])
    with LiveRun(recipe()) as run:
        run.log_curve(CURVE)
    client, [run] = stored_runs(project)

    assert (run.info.run_name, run.info.status) == ("pn_m seed0 margin=0.5 alpha=0.2", "FINISHED")
    assert [m.step for m in client.get_metric_history(run.info.run_id, "train/loss")] == [4, 8]
    assert {
        "margin": "0.5",
        "train.way": "5",
        "data_fingerprint": "abc",
    }.items() <= run.data.params.items()


def test_no_run_is_left_running(project):
    LiveRun(recipe(environment="killed, then edited"))
    for name, error in (("interrupted", KeyboardInterrupt), ("diverged", ValueError)):
        with pytest.raises(error), LiveRun(recipe(environment=name)):
            raise error
    assert {run.data.params["environment"]: run.info.status for run in stored_runs(project)[1]} == {
        "killed, then edited": "KILLED",
        "interrupted": "KILLED",
        "diverged": "FAILED",
    }


def test_each_evaluation_is_a_described_step(project):
    for settings, accuracy in (("5 queries", 90), ("5 queries", 90), ("15 queries", 91)):
        Run.of(recipe()).log_evaluation(settings, {"test/5way_1shot": accuracy})
    client, [run] = stored_runs(project)
    history = client.get_metric_history(run.info.run_id, "test/5way_1shot")
    described = [(run.data.tags[f"evaluation.{m.step}"], m.value) for m in history]
    assert described == [("5 queries", 90), ("15 queries", 91)]


def test_a_moved_project_keeps_its_artifacts_and_leaves_the_old_place_alone(project, monkeypatch):
    for name in ("before", "after"):
        Path(name).touch()
    assert elsewhere("Run.of(recipe()).log_files([Path('before')], 'model')").wait() == 0
    monkeypatch.chdir(moved := shutil.move(project, project.with_name("moved")))
    Run.of(recipe()).log_files([Path("after")], "model")
    Run.of(recipe(seed=1)).log_files([Path("after")], "model")

    client, runs = stored_runs(moved)
    assert sorted(len(client.list_artifacts(run.info.run_id, "model")) for run in runs) == [1, 2]
    assert not project.exists()


def test_a_dvc_experiment_logs_to_the_real_project_under_its_name(project, tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(project))
    monkeypatch.setenv("DVC_EXP_NAME", "margin=0.9")
    monkeypatch.chdir(tmp_path)
    Run.of(recipe())
    assert stored_runs(project)[1][0].info.run_name.startswith("margin=0.9: pn_m")


def test_two_first_runs_at_once_are_both_logged(project):
    processes = [elsewhere(f"Run.of(recipe(seed={seed}))") for seed in (0, 1)]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(stored_runs(project)[1]) == 2


def die_after(owner, name):
    original = getattr(owner, name)
    setattr(owner, name, lambda *values, **named: (original(*values, **named), os._exit(9)))


@pytest.mark.parametrize("call", ["alembic.op, 'create_table'", "MlflowClient, 'create_run'"])
def test_a_kill_while_the_store_or_a_run_is_made_leaves_neither_half_done(project, call):
    assert elsewhere(f"import alembic; die_after({call}); Run.of(recipe())").wait() == 9
    Run.of(recipe())
    [run] = stored_runs(project)[1]
    assert run.data.params["margin"] == "0.5"


@pytest.mark.usefixtures("project")
def test_telemetry_is_off_with_nothing_set_by_the_user(monkeypatch):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    # A stand-in that reports the switch as it was on import, so that a failure sends nothing.
    Path("mlflow.py").write_text(
        "import os; os._exit(os.getenv('MLFLOW_DISABLE_TELEMETRY') == 'true' and 7)"
    )
    code = "from pipeline.tracking import Run; Run('study', '', '', {}, {})"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 7


def test_a_path_with_a_urls_signs_holds_its_own_store(project, monkeypatch):
    (folder := project / "what? 100%20").mkdir()
    monkeypatch.chdir(folder)
    Run.of(recipe())
    assert list(project.iterdir()) == [folder]
    assert len(stored_runs(folder.rename(project / "plain"))[1]) == 1


def test_the_tracking_uri_is_followed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    Run.of(recipe())
    assert len(stored_runs(tmp_path)[1]) == 1
    assert not (project / "mlflow.db").exists()


@pytest.mark.usefixtures("project")
def test_a_server_that_is_down_costs_one_warning(monkeypatch, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with LiveRun(recipe()) as run:
            run.log_curve(CURVE)
    assert capsys.readouterr().err.count("fewshot track") == 1
