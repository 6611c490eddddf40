"""Training one trial for one round. All that it needs comes in its arguments, and not from disk."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pipeline.data.parts import Part
from pipeline.data.splits import Split
from pipeline.evaluation.validation import validate
from pipeline.methods.registry import build_method
from pipeline.records import CurvePoint
from pipeline.search.results import Trial
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import DivergedError, Trainer
from pipeline.training.runtime import Runtime


class Data(NamedTuple):
    split: Split
    inputs: NDArray[np.uint8]
    pretrained: dict[str, Tensor] | None


class Progress(NamedTuple):
    """A trial as far as it has got."""

    key: str
    trial: Trial
    checkpoint: bytes  # empty at the start


def advance(data: Data, progress: Progress, episodes: int) -> Progress:
    """Go on to this many episodes, or until the loss diverges."""
    torch.set_num_threads(1)  # the rounding depends on it, and must not depend on the worker
    recipe = progress.trial.recipe
    runtime = Runtime.start(recipe.train.precision)
    method = build_method(recipe.method, recipe.settings)
    training_part = Part(data.inputs, data.split, "train", runtime.device)
    validation_part = Part(data.inputs, data.split, "validation", runtime.device)
    schedule = recipe.train.model_copy(update={"episodes": episodes})
    trainer = Trainer(method, schedule, training_part, runtime, recipe.seed, data.pretrained)
    validator = partial(validate, method, validation_part, recipe.validation)
    trial = Trial(
        recipe=recipe.model_copy(update={"runtime": str(runtime)}), curve=progress.trial.curve
    )
    with TemporaryDirectory() as folder:
        checkpoint = Checkpoint(Path(folder) / "state.pt", progress.key)
        if progress.checkpoint:
            checkpoint.path.write_bytes(progress.checkpoint)
        try:
            trial.curve = trainer.fit(validator, recipe.validation.every, checkpoint, _Unwatched())
        except DivergedError:
            trial.diverged = True
            return Progress(progress.key, trial, b"")
        return Progress(progress.key, trial, checkpoint.path.read_bytes())


class _Unwatched:
    def advanced(self, episode: int) -> None: ...

    def validated(self, curve: list[CurvePoint]) -> None: ...
