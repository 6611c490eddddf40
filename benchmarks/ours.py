"""The product's side: the code that the stages run, with their progress, checkpoints and MLflow."""

import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.commands import run
from benchmarks.workloads import INTERVALS, TEST_EPISODES, EvaluationWork, TrainingWork
from pipeline.best.trainer import BestTrainer
from pipeline.config import Study, Training, Validation
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.data.prepared import Index
from pipeline.data.splits import Split
from pipeline.evaluation.scoring import count_correct
from pipeline.methods.best import Best
from pipeline.methods.classifiers import prototype
from pipeline.methods.losses import Prototypical
from pipeline.models.conv4 import FILTERS
from pipeline.preprocessing import Preprocessing
from pipeline.progress import TrainingProgress
from pipeline.records import Recipe, TrainingRecord
from pipeline.tracking import LiveRun
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime

_SIDE, _PRODUCTS = 2048, 30


def train(work: TrainingWork, precision: str, best: dict[str, Any] | None = None) -> list[float]:
    """Seconds an episode, in each interval: of `pn`, or of `best` with these settings."""
    runtime = Runtime.start(precision)
    recipe = _recipe(work, (1 + INTERVALS) * work.episodes, work.episodes, runtime)
    kind, method = (BestTrainer, Best(**best)) if best else (Trainer, Prototypical())
    trainer = kind(method, recipe.train, _part(work, runtime), runtime, seed=0)
    with TemporaryDirectory() as folder, chdir(folder):
        return (np.diff(_fit(trainer, recipe)) / work.episodes).tolist()


def bookkeeping(work: TrainingWork, study: Study) -> list[float]:
    """Seconds that a study's stage spends on MLflow, its import included, and on checkpoints.

    Each stretch between validations is cut to one episode, whose time is left in.
    """
    runtime = Runtime.start("auto")
    recipe = _recipe(work, study.train.episodes // study.validation.every, 1, runtime)
    part = _part(work, runtime)
    trainers = {
        seed: Trainer(Prototypical(), recipe.train, part, runtime, seed) for seed in study.seeds
    }
    with TemporaryDirectory() as folder, chdir(folder):
        # Creating the store's tables is paid once in a project's life.
        run(Path(), sys.executable, "-c", "import mlflow; mlflow.search_experiments()")
        start = time.perf_counter()
        for seed, trainer in trainers.items():
            _fit(trainer, recipe.model_copy(update={"seed": seed}))
        return [time.perf_counter() - start]


def floor(work: TrainingWork) -> list[float]:
    """Seconds for an episode's convolutions, at this machine's rate on large matrices."""
    runtime = Runtime.start("auto")
    matrix = torch.rand(
        _SIDE, _SIDE, device=runtime.device, dtype=getattr(torch, runtime.precision)
    )
    seconds = []
    for _ in range(_PRODUCTS):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # waits for a GPU
        seconds.append(time.perf_counter() - start)
    # Forward, the filters' gradient, and but for the first block the inputs' gradient.
    first = 2 * work.channels * work.size**2
    others = sum(3 * FILTERS * (work.size // 2**block) ** 2 for block in (1, 2, 3))
    multiplications = work.shape.images * 9 * FILTERS * (first + others)
    return [median(seconds) * multiplications / _SIDE**3]


def _recipe(work: TrainingWork, episodes: int, every: int, runtime: Runtime) -> Recipe:
    shape = work.shape.model_dump()
    return Recipe(
        study="benchmark",
        method="pn",
        settings={},
        seed=0,
        train=Training(
            **shape, episodes=episodes, learning_rate=1e-3, halve_every=2000, precision="auto"
        ),
        validation=Validation(**shape, episodes=1, every=every, seed=0),
        data="random",
        data_fingerprint="",
        runtime=str(runtime),
        environment="",
    )


def _fit(trainer: Trainer, recipe: Recipe) -> list[float]:
    """When each stretch ended."""
    times = []

    def note_time(_: object) -> float:  # in place of validation, which the peer skips too
        times.append(time.perf_counter())
        return 0

    checkpoint = Checkpoint(Path("state.pt"), recipe.key)
    with LiveRun(recipe) as live, TrainingProgress("ours", recipe.train.episodes, live) as progress:
        curve = trainer.fit(note_time, recipe.validation.every, checkpoint, progress)
        live.log_model(TrainingRecord(recipe=recipe, curve=curve), checkpoint.path)
    return times


def evaluate(work: EvaluationWork) -> list[float]:
    runtime = Runtime.start("float32")
    embeddings = torch.from_numpy(work.embeddings()).to(runtime.device)
    sizes = np.full(work.classes, work.class_size)
    start = time.perf_counter()
    count_correct(prototype, embeddings, sample_episodes(sizes, work.shape, 0, TEST_EPISODES))
    return [time.perf_counter() - start]


def _part(work: TrainingWork, runtime: Runtime) -> Part:
    # As in the real studies, a quarter of the greyscale classes are stored and the rest are turns.
    turned = work.channels == 1
    names = [str(number) for number in range(work.classes // 4 if turned else work.classes)]
    index = Index(
        variant="random",
        fingerprint="",
        preprocessing=Preprocessing(size=work.size, channels=work.channels, invert=False),
        class_sizes=dict.fromkeys(names, work.class_size),
        duplicates=[],
    )
    split = Split(dataset="", title="", index=index, quarter_turns=turned, classes={"train": names})
    return Part(work.images(), split, "train", runtime.device)
