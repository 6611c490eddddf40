"""The search's candidates, its rounds, and its trials."""

from functools import partial

import numpy as np
import pytest
import torch
import yaml

from pipeline.config import Search
from pipeline.evaluation.validation import validate
from pipeline.methods.registry import build_method
from pipeline.records import CurvePoint
from pipeline.reporting.search_figure import draw_search
from pipeline.reporting.search_page import best_yaml, search_page, trial_table
from pipeline.search.results import SearchResult, Trial
from pipeline.search.rounds import run_rounds
from pipeline.search.space import candidates
from pipeline.search.trial import Data, Progress, advance
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime
from tests.support import Watcher, recipe, schedule

RANGES = {
    "pn": {},
    "pn_unit": {"scale": [1, 100]},
    "pn_m": {"margin": [0.1, 2], "alpha": [0.1, 0.9]},
}
SEARCH = Search(seed=0, trials=8, rounds=[4, 8, 12], keep=0.5, methods=RANGES)
RECIPES = [
    recipe(method=method, settings=settings)
    for method, ranges in SEARCH.methods.items()
    for settings in candidates(ranges, SEARCH.trials, SEARCH.seed)
]


@pytest.mark.parametrize("seed", range(5))
def test_candidates_cover_each_range_evenly_on_a_log_scale(seed):
    ranges = {"margin": (0.1, 2), "alpha": (0.01, 0.9), "scale": (20, 20)}
    tried = candidates(ranges, 10, seed)
    assert tried == candidates(ranges, 10, seed)
    assert {settings["scale"] for settings in tried} == {20}
    for name in ("margin", "alpha"):
        counts, _ = np.histogram([s[name] for s in tried], np.geomspace(*ranges[name], 11))
        assert list(counts) == [1] * 10


def test_a_range_too_narrow_to_round_gives_no_trial_twice():
    assert candidates({"margin": (0.50001, 0.50002)}, 5, 0) == [{"margin": 0.50001}]


class Pretend:
    """Workers whose accuracy rises with a trial's first setting, and that finish in reverse."""

    def __init__(self, diverges=lambda value: False, killed_after=None):
        self.done, self.diverges, self.killed_after = [], diverges, killed_after

    def __call__(self, trials, episodes):
        for key, trial, checkpoint in reversed(list(trials)):
            if len(self.done) == self.killed_after:
                raise KeyboardInterrupt
            assert checkpoint == b"." * trial.episodes
            self.done.append((trial.recipe.method, key, episodes))
            value = next(iter(trial.recipe.settings.values()), 0)
            diverged = self.diverges(value)
            point = [] if diverged else [CurvePoint(episode=episodes, loss=1, accuracy=value)]
            later = Trial(recipe=trial.recipe, curve=trial.curve + point, diverged=diverged)
            yield Progress(key, later, b"." * episodes)


def search(workers, folder):
    trials = run_rounds(SEARCH, RECIPES, workers, folder, lambda _: None)
    return SearchResult(key="", study="study", search=SEARCH, trials=trials)


def test_each_method_gets_the_same_budget_and_keeps_its_own_best(tmp_path):
    result = search(workers := Pretend(), tmp_path)
    for method in ("pn_unit", "pn_m"):
        assert [e for m, _, e in workers.done if m == method] == [4] * 8 + [8] * 4 + [12] * 2
    assert [e for m, _, e in workers.done if m == "pn"] == [4, 8, 12]
    pasted = yaml.safe_load(best_yaml(result))
    assert "pn" not in pasted  # it has nothing to paste, and may have its own episodes
    assert pasted["pn_m"] == max((r.settings for r in RECIPES[9:]), key=lambda s: s["margin"])
    assert "`pn_m`'s margin" in search_page(result)


@pytest.mark.parametrize("killed_after", [1, 16, 17, 20, 29])
def test_a_killed_search_repeats_nothing_and_ends_the_same(tmp_path, killed_after):
    with pytest.raises(KeyboardInterrupt):
        search(before := Pretend(killed_after=killed_after), tmp_path / "killed")
    resumed = search(after := Pretend(), tmp_path / "killed")
    assert resumed == search(unbroken := Pretend(), tmp_path / "unbroken")
    assert sorted(before.done + after.done) == sorted(unbroken.done)


@pytest.mark.parametrize(("limit", "finished"), [(1, ["pn", "pn_m"]), (-1, [])])
def test_diverged_trials_are_reported_and_the_rest_go_on(tmp_path, limit, finished):
    result = search(Pretend(diverges=lambda value: value > limit), tmp_path)
    assert list(result.best) == finished
    table = trial_table(result)
    assert set(table[table.method == "pn_unit"].outcome) == {"diverged"}
    assert "pn_unit" in search_page(result).partition("No trial finished for")[2].split("\n")[0]
    draw_search(result, tmp_path / "search.png")
    assert (tmp_path / "search.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def data(glyph_data):
    threads = torch.get_num_threads()
    yield Data(*glyph_data, None)
    torch.set_num_threads(threads)


def test_a_trial_in_rounds_is_the_pipelines_own_training(data, glyphs, tmp_path):
    progress = Progress("key", Trial(recipe=(plan := recipe()), curve=[]), b"")
    for episodes in (4, 12):
        progress = advance(data, progress, episodes)

    method = build_method(plan.method, plan.settings)
    runtime = Runtime.start("auto")
    trainer = Trainer(method, plan.train, glyphs("train", runtime.device), runtime, plan.seed)
    validator = partial(validate, method, glyphs("validation", runtime.device), plan.validation)
    curve = trainer.fit(validator, 4, Checkpoint(tmp_path / "state", ""), Watcher())
    assert (progress.trial.curve, progress.trial.outcome) == (curve, "finished")


def test_a_trial_whose_loss_turns_nan_says_so(data):
    trial = Trial(recipe=recipe(train=schedule(learning_rate=1e30)), curve=[])
    assert advance(data, Progress("key", trial, b""), 12).trial.outcome == "diverged"
