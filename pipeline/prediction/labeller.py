"""Class probabilities for embeddings, from a support set with any number of examples a class."""

from collections.abc import Iterable
from typing import Literal

import torch.nn.functional as F
from torch import Tensor

from pipeline.config import GraphSettings
from pipeline.errors import UserError
from pipeline.evaluation.calibration import class_cosines, unknown_threshold
from pipeline.methods.classifiers import prototype
from pipeline.methods.graph import Graph, relation
from pipeline.models.store import Calibration

ClassifierName = Literal["prototype", "relation"]
UNKNOWN = "unknown"
MOST_RELATED_IMAGES = 3000  # the time grows with the cube of their number
_GRAPH = GraphSettings(neighbours=10, width=0.2, centre=True, mu=0.3, sharpness=12)
_UNCALIBRATED_SCALE = 10
_FEWEST_PAIRED = 4


class Labeller:
    def __init__(self, support: Tensor, labels: Tensor, calibration: Calibration | None) -> None:
        """`labels` counts the classes from 0."""
        self._support, self._calibration = support, calibration
        self._membership = F.one_hot(labels).float()

    def probabilities(self, query: Tensor, classifier: ClassifierName) -> Tensor:
        """(queries, classes). With `relation`, each row depends on the other queries."""
        if classifier == "relation":
            require_few_enough(len(self._support) + len(query))
            graph = Graph(self._support[None], query[None], _GRAPH)
            return (_GRAPH.sharpness * relation(graph, self._membership, _GRAPH)[0]).softmax(1)
        scale = self._calibration.scale if self._calibration else _UNCALIBRATED_SCALE
        scores = prototype(self._support[None], self._membership, query[None])[0]
        return (scale * scores).softmax(1)

    def threshold(self, class_names: Iterable[object]) -> float:
        """For `unknown`: the model's own, from validation classes, or else the support set's."""
        if UNKNOWN in list(class_names):
            raise UserError(f"A class is called {UNKNOWN}, as far images would be. Rename it.")
        if self._calibration:
            return self._calibration.threshold
        sizes = self._membership.sum(0)
        if (paired := int(sizes[sizes > 1].sum())) < _FEWEST_PAIRED:
            raise UserError(
                f"To tell what is unknown, a timm model needs {_FEWEST_PAIRED} examples that are "
                f"not alone in their class, and has {paired}. Add examples."
            )
        return unknown_threshold(self._support, self._membership)

    def is_unknown(self, query: Tensor, threshold: float) -> Tensor:
        return class_cosines(query, self._support, self._membership).amax(1) < threshold


def require_few_enough(images: int) -> None:
    if images > MOST_RELATED_IMAGES:
        raise UserError(
            f"`relation` takes up to {MOST_RELATED_IMAGES:,} images at once, examples included. "
            "Give it fewer, or use `prototype`."
        )
