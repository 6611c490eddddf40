"""What `predict` needs beside an encoder: how sure to be, and how far is too far."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from pipeline.methods.losses import squared_distances
from pipeline.methods.method import labels_in_order
from pipeline.models.store import Calibration

_SAME_CLASS_PAIRS_REJECTED = 0.05
_MOST_OF_A_CLASS, _MOST_CLASSES = 20, 200
_WAY = 5


def calibrate(classes: Sequence[Tensor]) -> Calibration:
    """From each validation class's embeddings."""
    classes = classes[:_MOST_CLASSES]
    return Calibration(scale=_best_scale(classes), threshold=unknown_threshold(classes))


def unknown_threshold(classes: Sequence[Tensor]) -> float:
    """The cosine that all but a few pairs of images of one class reach.

    A query is held to it by its mean cosine with a class's examples, which does not drift with
    their number.
    """
    distances = torch.cat([F.pdist(F.normalize(members[:_MOST_OF_A_CLASS])) for members in classes])
    return float((1 - distances.square() / 2).quantile(_SAME_CLASS_PAIRS_REJECTED))


def _best_scale(classes: Sequence[Tensor]) -> float:
    """The factor on squared distances that best predicts 1-shot episodes' labels."""
    way, count = min(_WAY, len(classes)), min(_MOST_OF_A_CLASS, *map(len, classes))
    order = torch.randperm(len(classes), generator=torch.Generator().manual_seed(0)).tolist()
    sample = torch.stack([classes[place][:count] for place in order[: len(order) // way * way]])
    episodes = sample.unflatten(0, (-1, way))
    distances = squared_distances(episodes[:, :, 1:].flatten(1, 2), episodes[:, :, 0])
    labels = labels_in_order(way, distances.shape[1], distances.device).expand(len(episodes), -1)
    scales = (torch.logspace(-1, 3, 81) / distances.mean().clamp_min(1e-12).item()).tolist()
    return min(scales, key=lambda scale: F.cross_entropy(-scale * distances.mT, labels).item())
