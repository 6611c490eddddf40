"""`fewshot predict` for Python, as a scikit-learn classifier."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pipeline.data.folders import find_examples, flatten_classes
from pipeline.errors import UserError, unknown
from pipeline.prediction.embedder import Embedder, Picture
from pipeline.prediction.labeller import UNKNOWN, ClassifierName, Labeller


class FewShotClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Labels images (paths, Pillow images or uint8 arrays) from a few examples of each class.

    The parameters are the options of `fewshot predict`.
    """

    def __init__(
        self,
        model: str | Path,
        classifier: ClassifierName = "prototype",
        unknown: bool = False,
        weights: str | Path | None = None,
        size: int | None = None,
    ) -> None:
        self.model = model
        self.classifier = classifier
        self.unknown = unknown
        self.weights = weights
        self.size = size

    def fit(self, X: str | Path | Sequence[Picture], y: Sequence[Any] | None = None) -> Self:
        """Take examples and their labels, or a folder with a folder for each class."""
        if self.classifier not in get_args(ClassifierName):
            raise UserError(unknown("classifier", self.classifier, get_args(ClassifierName)))
        if isinstance(X, str | Path):
            X, y = flatten_classes(find_examples(Path(X)))
        if y is None or len(X) != len(y) or len(set(y)) < 2:
            raise UserError("Give one label for each example, and two or more classes.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.embedder_ = Embedder(
            self.model, Path(self.weights) if self.weights else None, self.size
        )
        support = self.embedder_.embed(X)
        self.labeller_ = Labeller(support, torch.from_numpy(labels), self.embedder_.calibration)
        self.threshold_ = self.labeller_.threshold(self.classes_) if self.unknown else None
        return self

    def predict_proba(self, X: Iterable[Picture]) -> NDArray[np.float32]:
        """(images, classes), in the order of `classes_`."""
        query = self._embed(X)
        return self.labeller_.probabilities(query, self.classifier).numpy()

    def predict(self, X: Iterable[Picture]) -> NDArray[Any]:
        query = self._embed(X)
        labels = self.classes_[
            self.labeller_.probabilities(query, self.classifier).argmax(1).numpy()
        ]
        if self.threshold_ is None:
            return labels
        far = self.labeller_.is_unknown(query, self.threshold_).numpy()
        return np.where(far, UNKNOWN, labels.astype(object))

    def _embed(self, X: Iterable[Picture]) -> Tensor:
        check_is_fitted(self)
        one_array = isinstance(X, np.ndarray) and X.ndim == 3 and X.shape[2] <= 4
        if one_array or isinstance(X, str | Path | Image):
            raise UserError("Give a list of images, even if there is only one.")
        return self.embedder_.embed(X)
