"""What a training leaves beside its weights, for the report and for MLflow."""

import hashlib
from typing import Any

from pydantic import BaseModel

from pipeline.config import Training, Validation
from pipeline.files import Record


class CurvePoint(BaseModel):
    episode: int
    loss: float  # the mean since the last point
    accuracy: float  # on validation classes, in percent


def kept_point(curve: list[CurvePoint]) -> CurvePoint:
    """The checkpoint to keep: the most accurate, and of equals the longest trained."""
    return max(curve, key=lambda point: (point.accuracy, point.episode))


class Recipe(BaseModel):
    """All that decides a training's outcome."""

    study: str
    method: str
    settings: dict[str, Any]
    seed: int
    train: Training
    validation: Validation
    data: str
    data_fingerprint: str
    runtime: str
    environment: str  # a digest of the split, the training code and torch's version

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    @property
    def course(self) -> str:
        """The key of its checkpoints. A longer training passes through a shorter one's."""
        if self.settings.get("one_cycle"):  # whose rates depend on the length
            return self.key
        endless = self.train.model_copy(update={"episodes": 0})
        return self.model_copy(update={"train": endless}).key


class TrainingRecord(Record):
    recipe: Recipe
    curve: list[CurvePoint]
