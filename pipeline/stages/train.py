"""Train one method of a study, once for each seed."""

import hashlib
from functools import partial
from pathlib import Path

import torch

import pipeline
from pipeline import paths
from pipeline.config import look_up
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.errors import UserError
from pipeline.evaluation.validation import validate
from pipeline.files import write_text
from pipeline.methods.losses import build_method
from pipeline.models.store import save_model
from pipeline.progress import TrainingProgress
from pipeline.records import Recipe, TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.tracking import LiveRun
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime

# The stage's code in `dvc.yaml`. An edit to it makes a checkpoint stale too.
CODE = (
    "data/episodes.py",
    "data/parts.py",
    "evaluation/scoring.py",
    "evaluation/validation.py",
    "methods/losses.py",
    "models/*.py",
    "records.py",
    "stages/train.py",
    "training/*.py",
)


def train(study_name: str, method_name: str) -> None:
    study = checked_params().study(study_name)
    method = build_method(method_name, look_up("method", method_name, study.methods))
    runtime = Runtime.start(study.train.precision)
    split = Split.read(paths.split(study_name))
    training_part = open_part(split, "train", runtime.device)
    validation_part = open_part(split, "validation", runtime.device)
    validator = partial(validate, method, validation_part, study.validation)

    for seed in study.seeds:
        name = study_name, method_name, seed
        recipe = Recipe(
            study=study_name,
            method=method_name,
            settings=method.model_dump(),
            seed=seed,
            train=study.train,
            validation=study.validation,
            data=split.description,
            data_fingerprint=split.index.fingerprint,
            runtime=str(runtime),
            environment=_environment_digest(split),
        )
        trainer = Trainer(method, study.train, training_part, runtime, seed)
        checkpoint = Checkpoint(paths.checkpoint(*name), recipe.key)
        title = f"{study_name} {method_name} seed {seed}"
        with LiveRun(recipe) as run, TrainingProgress(title, study.train.episodes, run) as watch:
            try:
                curve = trainer.fit(validator, study.validation.every, checkpoint, watch)
            except (torch.OutOfMemoryError, MemoryError):
                raise UserError(
                    f"Out of memory with {study.train.images:,} images an episode. "
                    f"Lower way, shot or query under studies.{study_name}.train."
                ) from None
            save_model(paths.model(*name), trainer.encoder, recipe)
            record = TrainingRecord(recipe=recipe, curve=curve)
            write_text(paths.training_record(*name), record.model_dump_json(indent=1))
            run.log_model(record, paths.model(*name))

    # Only now, so that a kill during one seed does not lose those before it.
    for seed in study.seeds:
        paths.checkpoint(study_name, method_name, seed).unlink()


def _environment_digest(split: Split) -> str:
    digest = hashlib.sha256((split.model_dump_json() + torch.__version__).encode())
    for pattern in CODE:
        for file in sorted(Path(pipeline.__file__).parent.glob(pattern)):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
