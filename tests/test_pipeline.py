"""The whole chain, through real DVC and real MLflow."""

import json
import os
import re
import shutil
import signal

import pandas as pd
import pytest

from tests.support import Project, edit_params, schedule
from tests.test_baselines import SETTINGS

STUDY = "studies.glyphs"
SCORING = ("evaluate", "tune", "propagate")
REPORTING = {"figures@glyphs", "report@glyphs", "overview"}


def stages(*names, methods=("pn", "pn_m")):
    return {f"{name}@glyphs-{method}" for name in names for method in methods}


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_report_is_whole_and_its_links_lead_somewhere(finished):
    results = pd.read_csv(finished.folder / "reports/results.csv")
    inductive = results[results.classifier == "prototype"]
    assert len(inductive) == 2 * 4
    assert set(zip(inductive.study, inductive.seeds, inductive.episodes, strict=True)) == {
        ("glyphs", 2, 200)
    }
    assert (inductive.accuracy > 2 * 100 / inductive.way).all()
    assert set(results[results.transductive].classifier) == {"spreading", "relation"}
    assert results.data.str.contains("synthetic").all()
    for page in finished.folder.glob("reports/**/README.md"):
        links = re.findall(r"\]\((.+?)\)", page.read_text())
        assert links
        assert [link for link in links if not (page.parent / link).exists()] == []


def test_mlflow_has_one_complete_run_for_each_model(finished):
    client, runs = finished.tracked()
    assert [run.info.status for run in runs] == ["FINISHED"] * 4
    accuracy = sum(run.data.metrics["test/5way_1shot"] for run in runs[:2]) / 2
    metrics = json.loads((finished.folder / "reports/metrics/glyphs.json").read_text())
    assert round(accuracy, 2) == metrics["pn"]["5way_1shot"]
    assert "test_dirichlet_relation/5way_1shot" in runs[-1].data.metrics
    for run in runs:
        assert {a.path for a in client.list_artifacts(run.info.run_id)} == {"figures", "model"}


def test_dvc_neither_reports_nor_looks_for_updates(finished):
    settings = finished.run("dvc", "config", "--project", "--list").split()
    assert {"core.analytics=false", "core.check_update=false"} <= set(settings)


def test_status_is_clean_in_a_windows_style_checkout(project):
    shutil.rmtree(project.folder / "reports")
    (project.folder / "pipeline/models/conv4.py").unlink()
    project.run("git", "-c", "core.autocrlf=true", "checkout", ".")
    project.run("python", "-m", "compileall", "-q", "pipeline")
    assert json.loads(project.run("dvc", "status", "--json")) == {}
    assert project.run("git", "status", "--short") == ""


def test_a_margin_edit_retrains_that_method_and_going_back_trains_nothing(project, finished):
    edit_params(project.folder, {f"{STUDY}.methods.pn_m.margin": 0.8})
    assert project.repro() == stages("train", *SCORING, methods=["pn_m"]) | REPORTING
    assert "pn_m.margin" in project.run("dvc", "params", "diff")
    changed = project.run("dvc", "metrics", "diff")
    assert "pn_m.5way_1shot" in changed
    assert "pn.5way_1shot" not in changed
    comparison = project.run("python", "-m", "pipeline", "compare", "HEAD", "--check")
    assert "| studies.glyphs.methods.pn_m.margin | 0.5 | 0.8 |" in comparison
    assert "4 unchanged" in comparison
    assert (commit := project.run("git", "rev-parse", "HEAD").strip())
    assert project.tracked()[1][-1].data.tags["mlflow.source.git.commit"] == commit
    project.run("dvc", "plots", "show")
    assert "pn_m.csv" in (project.folder / "dvc_plots/index.html").read_text()

    edit_params(project.folder, {f"{STUDY}.methods.pn_m.margin": 0.5})
    assert project.repro() <= REPORTING
    assert project.files("reports") == finished.files("reports")
    assert len(project.tracked()[1]) == 6


def test_a_test_edit_trains_nothing_and_a_dropped_method_leaves_the_report(project):
    edit_params(project.folder, {f"{STUDY}.test.way": [3], "methods": ["pn"]})
    assert project.repro() == stages(*SCORING, methods=["pn"]) | REPORTING
    results = pd.read_csv(project.folder / "reports/glyphs/results.csv")
    assert (set(results.way), set(results.method)) == ({3}, {"pn"})
    assert {"test/3way_1shot", "test/5way_1shot"} <= set(project.tracked()[1][0].data.metrics)


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("reporting/embedding_figures.py", {"figures@glyphs"}),
        (
            "methods/classifiers.py",
            stages(*SCORING),
        ),
        ("methods/graph.py", stages("tune", "propagate")),
        ("methods/baselines/learner.py", set()),
    ],
)
def test_a_code_edit_makes_only_its_stages_stale(project, file, stale):
    append(project.folder / "pipeline" / file, "# edited\n")
    assert set(json.loads(project.run("dvc", "status", "--json"))) == stale


def test_a_bad_test_parameter_stops_a_training_before_it_starts(project):
    edit_params(project.folder, {f"{STUDY}.train.episodes": 10**6, f"{STUDY}.test.way": [99]})
    output = project.run("dvc", "repro", succeeds=False)
    assert "studies.glyphs.test.way: 99 classes" in output
    assert "episode 20/" not in output


def test_a_diverged_training_writes_no_model_and_is_marked_failed(project):
    edit_params(project.folder, {f"{STUDY}.train.learning_rate": 1e30})
    output = project.run("dvc", "repro", "train@glyphs-pn", succeeds=False)
    assert re.search(r"NaN or infinite at episode \d+", output)
    assert project.files("data/models/glyphs/pn") == {}
    assert [run.info.status for run in project.tracked()[1]].count("FAILED") == 1


def test_a_killed_study_resumes_to_the_same_bytes(finished, tmp_path):
    project = Project.create(tmp_path / "killed")
    with project.start("dvc", "repro") as process:
        assert any("seed 1: episode 20/" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGKILL)
    resumed = project.run("dvc", "repro")

    assert resumed.count("episode 20/") == 2  # the other method's two seeds
    assert project.files("data/resume") == {}
    for folder in ("data/models", "reports"):
        assert project.files(folder) == finished.files(folder)
    assert [run.info.status for run in project.tracked()[1]] == ["FINISHED"] * 4


def test_a_lost_lock_file_and_store_are_rebuilt_without_training(project, finished):
    (project.folder / "dvc.lock").unlink()  # the remedy for one that a kill cut short
    (project.folder / "mlflow.db").unlink()
    assert project.repro() <= REPORTING
    assert project.files("reports") == finished.files("reports")
    assert [run.info.status for run in project.tracked()[1]] == ["FINISHED"] * 4


def test_track_rebuilds_a_deleted_store_once(project, finished):
    (project.folder / "mlflow.db").unlink()
    for _ in range(2):
        project.run("python", "-m", "pipeline", "track")
    rebuilt, original = (
        [
            (run.info.run_name, run.info.status, run.data.params, run.data.metrics)
            for run in p.tracked()[1]
        ]
        for p in (project, finished)
    )
    assert rebuilt == original


def test_training_and_evaluation_need_neither_dvc_nor_mlflow(project, finished):
    for library in ("dvc", "mlflow"):
        (project.folder / f"{library}.py").write_text("raise ModuleNotFoundError('absent')")
    for stage in ("train", "evaluate"):
        project.run("python", "-m", "pipeline", stage, "glyphs", "pn")
    assert project.files("data/results") == finished.files("data/results")


def test_a_baseline_gets_a_row_and_a_run_and_leaves_the_studys_report_alone(project):
    row = {
        "study": "glyphs",
        "method": "maml",
        "settings": SETTINGS["maml"] | {"query_statistics": True},
        "seeds": [0],
        "train": schedule(episodes=8).model_dump(),
        "validation": {"way": 5, "shot": 1, "query": 2, "episodes": 5, "every": 8, "seed": 1},
        "test": {"way": [5], "shot": [1, 2], "episodes": 30},
        "against": "pn_m",
        "shortened": True,
    }
    edit_params(project.folder, {"baselines.quick": row})
    own = {f"{stage}_baseline@quick" for stage in ("train", "evaluate", "report")}
    assert project.repro() == own | {"overview"}

    table = pd.read_csv(project.folder / "reports/baselines/quick.csv")
    rivals = [json.loads(f.read_text()) for f in project.folder.glob("data/results/*/pn_m/*.json")]
    correct = sum(sum(rival["scores"][0]["correct"][:30]) for rival in rivals)
    on_the_same_episodes = 100 * correct / (2 * 30 * 25)
    assert table.accuracy[0] + table.lead[0] == pytest.approx(on_the_same_episodes, abs=2e-4)
    assert list(table.verdict) == ["not counted: shortened", "not compared"]
    page = (project.folder / "reports/README.md").read_text()
    assert "quick.csv), transductive" in page
    assert f"± {table.lead_ci95[0]:.2f} [{table.lead_seed_ci95[0]:.2f}]" in page
    assert "maml" in set(pd.read_csv(project.folder / "reports/results.csv").method)
    assert "test/5way_2shot" in project.tracked()[1][0].data.metrics
