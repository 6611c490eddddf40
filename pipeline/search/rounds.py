"""Successive halving: after each round, only the best trials of each method go on.

A round ends before the next is chosen, so the result does not depend on which worker is quickest.
"""

from collections.abc import Callable, Iterable, Iterator
from math import ceil
from pathlib import Path

from pipeline.config import Search
from pipeline.files import atomic
from pipeline.records import Recipe
from pipeline.search.results import Trial, ranked
from pipeline.search.trial import Progress

# Takes trials to so many episodes, and yields them in any order.
Workers = Callable[[Iterable[Progress], int], Iterator[Progress]]


def run_rounds(
    search: Search,
    recipes: list[Recipe],
    workers: Workers,
    folder: Path,
    advanced: Callable[[Trial], None],
) -> list[Trial]:
    """`folder` keeps each round that a trial completes, so a killed search repeats none."""
    trials = {recipe.key: _read_trial(folder, recipe) for recipe in recipes}
    running = list(trials)
    for episodes in search.rounds:
        due = [k for k in running if trials[k].episodes < episodes and not trials[k].diverged]
        print(f"Training {len(due)} trials to {episodes:,} episodes", flush=True)
        waiting = (Progress(key, trials[key], _read_checkpoint(folder, key)) for key in due)
        for key, trial, checkpoint in workers(waiting, episodes):
            with atomic(folder / f"{key}.pt") as scratch:
                scratch.write_bytes(checkpoint)
            trial.write(folder / f"{key}.json")
            trials[key] = trial
            advanced(trial)
        running = _survivors(search, {key: trials[key] for key in running}, episodes)
    return list(trials.values())


def _survivors(search: Search, trials: dict[str, Trial], episodes: int) -> list[str]:
    kept = []
    for method in search.methods:
        rivals = sum(trial.recipe.method == method for trial in trials.values())
        kept += ranked(trials.values(), method, episodes)[: ceil(round(search.keep * rivals, 6))]
    return [key for key, trial in trials.items() if trial in kept]


def _read_trial(folder: Path, recipe: Recipe) -> Trial:
    path = folder / f"{recipe.key}.json"
    return Trial.read(path) if path.exists() else Trial(recipe=recipe, curve=[])


def _read_checkpoint(folder: Path, key: str) -> bytes:
    path = folder / f"{key}.pt"
    return path.read_bytes() if path.exists() else b""
