"""What evaluating one model gives. The report and MLflow are made from these files alone."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from pipeline.config import Shape, Test
from pipeline.files import Record
from pipeline.records import TrainingRecord


class Score(BaseModel):
    classifier: str
    shape: Shape
    correct: list[int]  # queries labelled rightly, in each episode

    @property
    def accuracies(self) -> NDArray[np.float64]:
        """Of each episode, in percent."""
        return 100 * np.array(self.correct) / (self.shape.way * self.shape.query)


class Confusion(BaseModel):
    """Classes are counted by their place in `class_names`."""

    shape: Shape
    class_names: list[str]
    queries: list[int]  # of each class
    mistakes: list[tuple[int, int, int]]  # the true class, the class given, and how often


class ClusterQuality(BaseModel):
    silhouette: float  # from −1 to 1; higher is better
    distance_ratio: float  # mean distance within classes ÷ between them; lower is better


class Result(Record):
    training: TrainingRecord
    baselines: list[str]
    transductive: bool
    test: Test
    scores: list[Score]
    seen: list[Score] = Field(default_factory=list)  # on training classes; main methods only
    confusion: Confusion
    clusters: ClusterQuality | None  # a method that adapts to each episode has no embeddings


def metric_name(way: int, shot: int) -> str:
    """A test setting's name in `dvc metrics` and in MLflow."""
    return f"{way}way_{shot}shot"
