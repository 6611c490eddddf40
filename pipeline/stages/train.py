"""Train one method, once for each seed."""

from functools import partial

from torch import nn

from pipeline import paths
from pipeline.best.trainer import BestTrainer
from pipeline.config import BEST, Job
from pipeline.data.parts import Part, open_part, pretrained_weights
from pipeline.data.splits import Split
from pipeline.evaluation.calibration import calibrate
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.validation import validate
from pipeline.methods.losses import EmbeddingMethod
from pipeline.methods.method import Method
from pipeline.methods.registry import build_method
from pipeline.models.store import Calibration, Card, save_model
from pipeline.progress import TrainingProgress
from pipeline.records import TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.stages.recipes import recipe_for
from pipeline.tracking import LiveRun
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import DivergedError, Trainer
from pipeline.training.runtime import Runtime


def train(group: str, name: str) -> None:
    train_job(checked_params().job(group, name))


def train_job(job: Job) -> None:
    method = build_method(job.method, job.settings)
    runtime = Runtime.start(job.train.precision)
    split = Split.read(paths.split(job.study))
    training_part = open_part(split, "train", runtime.device)
    validation_part = open_part(split, "validation", runtime.device)
    trainer_class = BestTrainer if job.method == BEST else Trainer
    validator = partial(validate, method, validation_part, job.validation)

    for seed in job.seeds:
        place = job.group, job.name, seed
        recipe = recipe_for(job, method, seed, split, str(runtime))
        trainer = trainer_class(
            method, job.train, training_part, runtime, seed, pretrained_weights(split)
        )
        checkpoint = Checkpoint(paths.checkpoint(*place), recipe.course)
        title = f"{job.group} {job.name} seed {seed}"
        with (
            LiveRun(recipe, job.variant) as run,
            TrainingProgress(title, job.train.episodes, run) as watch,
        ):
            try:
                curve = trainer.fit(validator, job.validation.every, checkpoint, watch)
            except DivergedError as error:
                raise DivergedError(f"{title}: {error}") from None
            card = Card(
                calibration=_calibration(method, trainer.network, validation_part),
                architecture=trainer.architecture,
                preprocessing=training_part.preprocessing,
                method=job.method,
                settings=recipe.settings,
                trained_on=recipe.data,
            )
            save_model(paths.model(*place), trainer.network, card)
            record = TrainingRecord(recipe=recipe, curve=curve)
            record.write(paths.training_record(*place))
            run.log_model(record, paths.model(*place))


def _calibration(method: Method, network: nn.Module, part: Part) -> Calibration | None:
    if not isinstance(method, EmbeddingMethod):
        return None
    return calibrate(embed(network, part).cpu().split(part.class_sizes.tolist()))
