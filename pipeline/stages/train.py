"""Train one method, once for each seed."""

import hashlib
import inspect
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

import pipeline
from pipeline import paths
from pipeline.config import BASELINES
from pipeline.data.parts import Part, open_part
from pipeline.data.prepared import WEIGHTS
from pipeline.data.splits import Split
from pipeline.evaluation.calibration import calibrate
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.validation import validate
from pipeline.methods.losses import EmbeddingMethod
from pipeline.methods.method import Method
from pipeline.methods.registry import build_method
from pipeline.models.store import Calibration, Card, save_model
from pipeline.progress import TrainingProgress
from pipeline.records import Recipe, TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.tracking import LiveRun
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime

# The code that all trainings depend on in `dvc.yaml`. An edit to it makes a checkpoint stale too.
CODE = (
    "data/episodes.py",
    "data/parts.py",
    "evaluation/calibration.py",
    "evaluation/scoring.py",
    "evaluation/validation.py",
    "methods/method.py",
    "models/conv4.py",
    "models/encoder.py",
    "models/pooling.py",
    "models/pretrained.py",
    "models/store.py",
    "records.py",
    "stages/train.py",
    "training/*.py",
)
BASELINE_CODE = ("models/learner.py", "models/lstm.py")


def train(group: str, name: str) -> None:
    job = checked_params().job(group, name)
    method = build_method(job.method, job.settings)
    runtime = Runtime.start(job.train.precision)
    split = Split.read(paths.split(job.study))
    training_part = open_part(split, "train", runtime.device)
    validation_part = open_part(split, "validation", runtime.device)
    validator = partial(validate, method, validation_part, job.validation)

    for seed in job.seeds:
        place = group, name, seed
        recipe = Recipe(
            study=job.study,
            method=job.method,
            settings=method.model_dump(),
            seed=seed,
            train=job.train,
            validation=job.validation,
            data=split.description,
            data_fingerprint=split.index.fingerprint,
            runtime=str(runtime),
            environment=_environment_digest(split, method, group),
        )
        trainer = Trainer(method, job.train, training_part, runtime, seed)
        if training_part.preprocessing.backbone:
            weights = load_file(paths.prepared(split.dataset) / WEIGHTS)
            trainer.network.get_submodule("backbone.body").load_state_dict(weights)
        checkpoint = Checkpoint(paths.checkpoint(*place), recipe.key)
        title = f"{group} {name} seed {seed}"
        with LiveRun(recipe) as run, TrainingProgress(title, job.train.episodes, run) as watch:
            curve = trainer.fit(validator, job.validation.every, checkpoint, watch)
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


def _environment_digest(split: Split, method: Method, group: str) -> str:
    package = Path(pipeline.__file__).parent
    patterns = CODE + BASELINE_CODE if group == BASELINES else CODE
    files = [file for pattern in patterns for file in sorted(package.glob(pattern))]
    digest = hashlib.sha256((split.model_dump_json() + torch.__version__).encode())
    for file in (*files, Path(inspect.getfile(type(method)))):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
