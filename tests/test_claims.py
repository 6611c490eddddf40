"""The verdicts on the thesis's claims, from made-up reports whose answers are known."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pipeline import config
from pipeline.evaluation.results import ClusterQuality, Confusion, Result, Score
from pipeline.records import CurvePoint, TrainingRecord
from pipeline.reporting import claims, tables
from pipeline.reporting.effects import effect_table, late_progress
from pipeline.reporting.graph_table import graph_table
from pipeline.stages.overview import overview
from tests.support import ROOT, edit_params, recipe, schedule

LEVEL, RISING = (50, 60, 61, 61), (30, 40, 50, 60)
TEST = config.Test(way=[5, 20], shot=[1, 5], query=20, episodes=400, seed=0)
PLAIN = {"pn": 60, "pn_unit": 63, "pn_m": 66, "mn": 60, "mn_m": 62}


def result(method, seed, accuracy, curve=LEVEL, seen=90, halve_every=5):
    random = np.random.default_rng([seed, *method.encode()])

    def scores(percent):
        return [
            Score(
                classifier="prototype",
                shape=shape,
                correct=random.binomial(shape.way * 20, percent / 100, TEST.episodes).tolist(),
            )
            for shape in TEST.shapes
        ]

    points = [CurvePoint(episode=3 * n, loss=1, accuracy=a) for n, a in enumerate(curve, 1)]
    trained = recipe(method=method, seed=seed, train=schedule(halve_every=halve_every))
    return Result(
        training=TrainingRecord(recipe=trained, curve=points),
        baselines=[],
        transductive=False,
        test=TEST,
        scores=scores(accuracy),
        seen=scores(seen),
        confusion=Confusion(shape=TEST.shapes[0], class_names=[], queries=[], mistakes=[]),
        clusters=ClusterQuality(
            silhouette=accuracy / 100 + random.normal(0, 1e-3), distance_ratio=1 - accuracy / 100
        ),
    )


def study(accuracies=PLAIN, rising=(), seeds=3):
    return {
        method: [
            result(method, seed, accuracy, RISING if method in rising else LEVEL)
            for seed in range(seeds)
        ]
        for method, accuracy in accuracies.items()
    }


@pytest.fixture
def front_page(tmp_path, monkeypatch):
    """A function from some studies' results to the page, and its verdicts by claim."""
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)

    def write(name, table, decimals=2):
        (file := tmp_path / "reports" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(tables.to_csv(table, decimals), "utf-8")

    def make(rivals=(), **studies):
        for name, results in studies.items():
            write(f"{name}/results.csv", tables.accuracy_table(results))
            write(f"{name}/effects.csv", effect_table(results, graph_table({})), 4)
        for method, accuracy, shortened in rivals:
            runs = study({method: accuracy}, seeds=1)[method]
            table = tables.baseline_table(runs, studies["mini_imagenet"]["pn_m"], shortened)
            write(f"baselines/{method}_mini_imagenet.csv", table.assign(study="mini_imagenet"))
        overview()
        text = (tmp_path / "reports/README.md").read_text("utf-8")
        rows = re.findall(r"^\| (\d)\. .*? \| (.*?) \| (.*?) \|$", text, re.MULTILINE)
        return text, {int(n): SimpleNamespace(omniglot=a, mini=b) for n, a, b in rows}

    return make


def test_each_claim_gets_the_verdict_that_its_differences_call_for(front_page):
    tied = study(PLAIN | {"pn_m": 60})
    text, verdicts = front_page(omniglot_5way=study(), omniglot_20way=tied, mini_imagenet=study())
    assert verdicts[1].omniglot == "**no clear difference** (holds in 2 of 4 judged)"
    assert verdicts[2].omniglot == "**supported** (holds in 4 of 4 judged)"
    assert verdicts[3].mini.startswith("**supported**")
    assert verdicts[4].mini == "**not supported** (holds in 0 of 2 judged, fails in 2)"  # 2, not 4
    assert verdicts[5].omniglot.startswith("**not supported**")  # mn_m beats the tied pn_m
    assert verdicts[6].mini.startswith("**supported**")
    assert verdicts[7].mini == "**not testable here** (no result: pn_m + relation)"
    assert verdicts[8].mini.startswith("**supported**")
    assert text.index("claims") < text.index("### Omniglot") < text.index("tsne.png")
    assert re.search(r"\| pn \|.*ours.*\n\| Prototypical Networks.*\| 68\.20 \|", text)

    third = text.partition("### 3.")[2].partition("### 4.")[0]
    shares = [int(share) for share in re.findall(r"\((\d+)% left\)", third)]
    assert shares == pytest.approx([50, 50], abs=5)


def test_a_study_that_has_not_run_is_not_answered_by_another(front_page):
    _, verdicts = front_page(omniglot_5way=study())  # which has 20-way tests too
    assert verdicts[1].omniglot == (
        "**not testable here** (not run: omniglot_20way; holds in 2 of 2 judged)"
    )
    assert verdicts[3].mini == "**not testable here** (not run: mini_imagenet)"


def test_a_folder_named_like_a_public_set_answers_no_claim(front_page, tmp_path):
    edit_params(tmp_path, {"datasets.omniglot.source": "mine/omniglot"})
    _, verdicts = front_page(omniglot_5way=study(), mini_imagenet=study())
    assert "judged" not in verdicts[1].omniglot


@pytest.mark.parametrize(
    ("options", "claim", "reason"),
    [
        ({"rising": ["pn"]}, 3, "still improving: pn"),
        ({"rising": ["mn_m"]}, 4, "still improving: mn_m"),
        ({"rising": ["pn_m", "mn_m"]}, 8, "still improving: pn_m, mn_m"),
        ({"seeds": 1}, 3, "one seed: pn"),
    ],
)
def test_no_win_counts_over_an_unfinished_training_or_one_seed(front_page, options, claim, reason):
    _, verdicts = front_page(mini_imagenet=study(**options))
    assert verdicts[claim].mini == f"**not testable here** ({reason})"


@pytest.mark.parametrize(
    ("accuracy", "shortened", "verdict"),
    [
        (50, False, "**supported**"),
        (50, True, "**not testable here** (shortened: maml;"),
        (70, True, "**not supported**"),
    ],
)
def test_a_shortened_baseline_can_refute_but_not_support(front_page, accuracy, shortened, verdict):
    rivals = [("maml", accuracy, shortened), ("meta_lstm", 50, False), ("mn_fce", 50, False)]
    _, verdicts = front_page(rivals, mini_imagenet=study())
    assert verdicts[5].mini.startswith(verdict)


def test_a_baselines_win_over_an_unfinished_pn_m_is_not_counted(front_page):
    _, verdicts = front_page([("maml", 70, False)], mini_imagenet=study(rising=["pn_m"]))
    assert verdicts[5].mini.startswith("**not testable here** (still improving: pn_m;")


def test_a_stored_baseline_table_needs_no_interval_over_seeds(front_page, tmp_path):
    front_page([("maml", 70, True)], mini_imagenet=study())
    file = tmp_path / "reports/baselines/maml_mini_imagenet.csv"
    table = pd.read_csv(file).drop(columns="lead_seed_ci95")
    table.to_csv(file, index=False)
    text, _ = front_page()
    assert f"pn_m {table.lead[0]:+.2f} ± {table.lead_ci95[0]:.2f} |" in text


def test_a_studys_name_does_not_make_it_the_thesiss(front_page, tmp_path):
    edit_params(tmp_path, {"studies.mini_imagenet.dataset": "glyphs"})
    text, verdicts = front_page(mini_imagenet=study())
    assert (verdicts, "## [mini_imagenet]" in text) == ({}, True)


def test_a_result_from_before_the_gap_was_measured_still_opens():
    results = study()
    results["pn"] = [Result(**run.model_dump(exclude={"seen"})) for run in results["pn"]]
    table = effect_table(results, pd.DataFrame())
    assert set(table[table.baseline == "pn"].measure) == {
        "accuracy",
        "silhouette",
        "distance_ratio",
    }


def test_a_pretrained_encoder_says_nothing_of_the_thesis(front_page, tmp_path):
    images = {"pretrained": "resnet18", "size": 84, "frozen": True}
    edit_params(tmp_path, {"datasets.mini_imagenet.images": images})
    text, verdicts = front_page(mini_imagenet=study())
    assert (verdicts, "With a pretrained encoder" in text) == ({}, True)


@pytest.mark.parametrize(("ci95", "seed_ci95"), [(0.1, 1.1), (1.1, 0.1)])
def test_a_difference_must_clear_both_intervals(ci95, seed_ci95):
    effect = SimpleNamespace(difference=1, ci95=ci95, seed_ci95=seed_ci95)
    assert claims.judge(effect, claims.Comparison("a", "b"), least=0) == (claims.UNCLEAR, None)


def test_the_gaps_interval_is_that_of_a_paired_t_test():
    results = study()
    table = effect_table(results, pd.DataFrame())
    row = table.set_index(["measure", "method", "baseline", "setting"]).loc[
        "gap", "pn_m", "pn", "5-way 1-shot"
    ]
    margin, plain = (
        [np.mean(r.seen[0].correct) - np.mean(r.scores[0].correct) for r in results[method]]
        for method in ("pn_m", "pn")
    )
    interval = stats.ttest_rel(margin, plain).confidence_interval()
    assert (row.difference - row.seed_ci95, row.difference + row.seed_ci95) == pytest.approx(
        interval
    )


@pytest.mark.parametrize(
    ("curve", "expected"), [(RISING, 20), (LEVEL, 0), ((50, 90, 60, 80), 0), ((100,) * 4, 0)]
)
def test_late_progress_is_the_share_of_errors_that_the_last_quarter_removed(curve, expected):
    run = result("pn", 0, 50, curve)
    assert run.training.recipe.train == schedule(episodes=12)
    assert late_progress([run]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("halve_every", "expected"), [(6, 25), (3, 0), (11, 0), (12, 0), (None, 0)]
)
def test_late_progress_reaches_back_to_the_last_halving(halve_every, expected):
    run = result("pn", 0, 50, curve=(50, 60, 70, 70), halve_every=halve_every)
    assert late_progress([run]) == pytest.approx(expected)
