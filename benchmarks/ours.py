"""The product's side: the code that the stages run, with their progress, checkpoints and MLflow."""

import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.workloads import INTERVALS, TEST_EPISODES, EvaluationWork, TrainingWork
from pipeline.config import Training, Validation
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.data.prepared import Index
from pipeline.data.splits import Split
from pipeline.evaluation.scoring import count_correct
from pipeline.methods.classifiers import prototype
from pipeline.methods.losses import Prototypical
from pipeline.preprocessing import Preprocessing
from pipeline.progress import TrainingProgress
from pipeline.records import Recipe
from pipeline.tracking import LiveRun
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime


def train(work: TrainingWork, precision: str) -> list[float]:
    """Seconds an episode, in each interval."""
    runtime = Runtime.start(precision)
    shape = work.shape.model_dump()
    episodes = (1 + INTERVALS) * work.episodes
    recipe = Recipe(
        study="benchmark",
        method="pn",
        settings={},
        seed=0,
        train=Training(
            **shape, episodes=episodes, learning_rate=1e-3, halve_every=2000, precision="auto"
        ),
        validation=Validation(**shape, episodes=1, every=work.episodes, seed=0),
        data="random",
        data_fingerprint="",
        runtime=str(runtime),
        environment="",
    )
    trainer = Trainer(Prototypical(), recipe.train, _part(work, runtime), runtime, seed=0)
    times = []

    def note_time(_: object) -> float:  # in place of validation, which the peer skips too
        times.append(time.perf_counter())
        return 0

    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        LiveRun(recipe) as run,
        TrainingProgress("ours", episodes, run) as progress,
    ):
        trainer.fit(note_time, work.episodes, Checkpoint(Path("state.pt"), recipe.key), progress)
    return (np.diff(times) / work.episodes).tolist()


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
