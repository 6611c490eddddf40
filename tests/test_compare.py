"""`fewshot compare`, with nothing but Git."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from pipeline.errors import UserError
from pipeline.evaluation.statistics import estimate, unpaired_difference
from pipeline.review.compare import compare
from tests.support import Project, edit_params


@pytest.fixture
def clone(finished, tmp_path, monkeypatch):
    finished.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    monkeypatch.chdir(tmp_path / "clone")
    return Project(tmp_path / "clone")


@pytest.fixture
def page(clone, capsys):
    def compared(revision="HEAD", check=False):
        compare(revision, check)
        return capsys.readouterr().out

    return compared


@pytest.mark.parametrize(("a_seeds", "b_seeds"), [(2, 2), (3, 5), (10, 3)])
def test_the_interval_over_seeds_is_welchs(a_seeds, b_seeds):
    random = np.random.default_rng(a_seeds)
    a, b = random.normal(1, 1, (a_seeds, 30)), random.normal(0, 3, (b_seeds, 30))
    gain = unpaired_difference(estimate(a), a_seeds, estimate(b), b_seeds)
    welch = ttest_ind(a.mean(1), b.mean(1), equal_var=False).confidence_interval()
    assert (gain.mean - gain.seed_ci95, gain.mean + gain.seed_ci95) == pytest.approx(tuple(welch))


def test_a_fresh_clone_has_no_change_and_is_not_stale(page):
    text = page(check=True)
    assert text.count("None changed.") == 2
    assert "16 unchanged" in text


def test_each_change_is_judged_against_the_noise(clone, page):
    file = clone.folder / "reports/glyphs/results.csv"
    table = pd.read_csv(file).head(6).assign(accuracy=50.0, ci95=0.1, seed_std=0.2, seeds=3)
    table.loc[3, ["seeds", "seed_std"]] = 1, None
    table.head(5).to_csv(file)
    clone.commit()
    table.assign(accuracy=[52, 48, 50.3, 60, 50, 50]).drop(4).to_csv(file)
    rows = [line for line in page().splitlines() if line.startswith("| glyphs")]
    verdicts = ["**better**", "**worse**", "no clear difference", "needs more seeds", "new", "gone"]
    assert [row.split(" | ")[-1].removesuffix(" |") for row in rows] == verdicts
    assert "| 50.00 | 52.00 | +2.00 ± 0.14 [0.45] |" in rows[0]


@pytest.mark.parametrize(
    "key",
    [
        "studies.glyphs.methods.pn_m.margin",
        "studies.glyphs.train.learning_rate",
        "datasets.glyphs.split.seed",
        "tsne.seed",
    ],
)
def test_an_edit_without_a_rerun_is_listed_and_fails_the_check(clone, page, key):
    edit_params(clone.folder, {key: 1})
    assert f"| {key} |" in page()
    with pytest.raises(UserError, match=f"report@glyphs: {key} has changed"):
        page(check=True)


@pytest.mark.parametrize(
    "file", ["reports/glyphs/README.md", "reports/glyphs/figures/tsne.png", "dvc.lock"]
)
def test_a_report_that_the_lock_does_not_vouch_for_fails_the_check(clone, page, file):
    (clone.folder / file).write_text("")
    with pytest.raises(UserError, match="reports/glyphs/"):
        page(check=True)


def test_a_missing_file_fails_the_check_and_the_overview_is_rerun_alone(clone, page):
    (clone.folder / "reports/results.csv").unlink()
    with pytest.raises(UserError, match="dvc repro --single-item overview"):
        page(check=True)


def test_accuracies_on_another_split_get_no_verdict(clone, page):
    edit_params(clone.folder, {"datasets.glyphs.split.seed": 1})
    file = clone.folder / "reports/glyphs/results.csv"
    pd.read_csv(file).assign(accuracy=100).to_csv(file)
    assert page().count("not comparable") == 16


def test_a_parameters_text_stays_text(clone, page):
    edit_params(clone.folder, {"datasets.glyphs.source": "<b>|猫"})
    assert r"| \<b\>\|猫 |" in page()


def test_a_commit_from_before_any_report_makes_every_row_new(clone, page):
    shutil.rmtree("reports")
    (clone.folder / "params.yaml").unlink()
    clone.commit()
    clone.run("git", "checkout", "HEAD^", "--", ".")
    assert page().count("| new |") == 16


@pytest.mark.parametrize("revision", ["nowhere", "--output=x"])
def test_an_unknown_revision_is_named(page, revision):
    with pytest.raises(UserError, match="no commit"):
        page(revision)
