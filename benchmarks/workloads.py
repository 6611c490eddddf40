"""What is timed. The data are random, in the real sets' shapes: speed doesn't depend on content."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pipeline.config import Shape

INTERVALS = 3  # timed stretches of training, after one to warm up
TEST_EPISODES = 10_000


@dataclass(frozen=True)
class TrainingWork:
    shape: Shape
    classes: int
    class_size: int
    size: int
    channels: Literal[1, 3]
    episodes: int  # in an interval

    def images(self) -> NDArray[np.uint8]:
        shape = (self.classes * self.class_size, self.size, self.size, self.channels)
        return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


@dataclass(frozen=True)
class EvaluationWork:
    shape: Shape
    classes: int
    class_size: int
    features: int

    def embeddings(self) -> NDArray[np.float32]:
        shape = (self.classes * self.class_size, self.features)
        return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


@dataclass(frozen=True)
class MamlWork:
    shape: Shape
    size: int
    channels: Literal[1, 3]
    filters: int
    strided: bool
    tasks: int
    steps: int


TRAINING = {
    "omniglot-20way": TrainingWork(Shape(way=20, shot=1, query=5), 4000, 20, 28, 1, episodes=200),
    "omniglot-60way": TrainingWork(Shape(way=60, shot=5, query=5), 4000, 20, 28, 1, episodes=40),
    "mini-imagenet": TrainingWork(Shape(way=20, shot=5, query=15), 64, 100, 84, 3, episodes=8),
}
STUDY_WORK = {"omniglot_5way": "omniglot-20way", "mini_imagenet": "mini-imagenet"}
EVALUATION = {
    "omniglot-5way-1shot": EvaluationWork(Shape(way=5, shot=1, query=5), 1692, 20, 64),
    "omniglot-20way-5shot": EvaluationWork(Shape(way=20, shot=5, query=5), 1692, 20, 64),
    "mini-imagenet-5way-5shot": EvaluationWork(Shape(way=5, shot=5, query=15), 20, 600, 1600),
}
MAML = {
    "omniglot-5way": MamlWork(Shape(way=5, shot=1, query=1), 28, 1, 64, True, tasks=32, steps=1),
    "mini-imagenet": MamlWork(Shape(way=5, shot=1, query=15), 84, 3, 32, False, tasks=4, steps=5),
}
