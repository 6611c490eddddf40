"""Accuracy on the classes that a model was trained on, to set beside that on the test classes."""

import numpy as np
import torch
from torch import Tensor

from pipeline.config import Test
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part, map_inputs
from pipeline.data.splits import Split
from pipeline.evaluation.clusters import sample_positions
from pipeline.evaluation.results import Score
from pipeline.evaluation.scoring import Classifier, count_correct

_IMAGES = 10_000  # all the training images could take hours, or not fit in memory


class TrainingSample(Part):
    """Some training classes, with as many images of each: the same for every model."""

    def __init__(self, split: Split, test: Test, device: torch.device) -> None:
        super().__init__(map_inputs(split), split, "train", device)
        each = max(test.shot) + test.query
        most = max(*test.way, _IMAGES // each)
        classes, positions = sample_positions(self.class_sizes, test.seed, most, most * each)
        self.class_names = [self.class_names[place] for place in classes]
        self.class_sizes = np.full(*positions.shape)
        self._positions = torch.as_tensor(positions.ravel(), device=device)

    def __len__(self) -> int:
        return len(self._positions)

    def classes(self, positions: Tensor) -> Tensor:
        return positions // int(self.class_sizes[0])

    def images(self, positions: Tensor) -> Tensor:
        return super().images(self._positions[positions])


def score_seen(
    name: str, classifier: Classifier, embeddings: Tensor, sample: TrainingSample, test: Test
) -> list[Score]:
    """A score for each test setting that the training classes can fill."""
    sizes, scores = sample.class_sizes, []
    for shape in test.shapes:
        if shape.way <= len(sizes) and shape.shot + shape.query <= sizes[0]:
            episodes = sample_episodes(sizes, shape, test.seed, test.episodes)
            correct = count_correct(classifier, embeddings, episodes).tolist()
            scores.append(Score(classifier=name, shape=shape, correct=correct))
    return scores
