"""Writing down all that decides a training's outcome, so that stale work is never reused."""

import hashlib
import inspect
from pathlib import Path

import torch

import pipeline
from pipeline.config import BASELINES, BEST, Job
from pipeline.data.splits import Split
from pipeline.methods.method import Method
from pipeline.records import Recipe

# The code that all trainings depend on in `dvc.yaml`. An edit to it makes a checkpoint stale too.
CODE = (
    "data/episodes.py",
    "data/parts.py",
    "evaluation/calibration.py",
    "evaluation/scoring.py",
    "evaluation/validation.py",
    "methods/method.py",
    "models/*.py",
    "records.py",
    "stages/recipes.py",
    "stages/train.py",
    "training/*.py",
)
GROUP_CODE = {
    BASELINES: ("methods/baselines/learner.py", "methods/baselines/lstm.py"),
    BEST: ("best/*.py", "methods/losses.py"),
}


def recipe_for(job: Job, method: Method, seed: int, split: Split, runtime: str) -> Recipe:
    return Recipe(
        study=job.study,
        method=job.method,
        settings=method.model_dump(),
        seed=seed,
        train=job.train,
        validation=job.validation,
        data=split.description,
        data_fingerprint=split.index.fingerprint,
        runtime=runtime,
        environment=_environment_digest(split, method, job.group),
    )


def _environment_digest(split: Split, method: Method, group: str) -> str:
    package = Path(pipeline.__file__).parent
    patterns = CODE + GROUP_CODE.get(group, ())
    files = [file for pattern in patterns for file in sorted(package.glob(pattern))]
    digest = hashlib.sha256((split.model_dump_json() + torch.__version__).encode())
    for file in (*files, Path(inspect.getfile(type(method)))):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
