"""What `predict` needs beside an encoder: how sure to be, and how far is too far."""

from collections.abc import Sequence
from statistics import mean

import torch
import torch.nn.functional as F
from torch import Tensor

from pipeline.methods.losses import squared_distances
from pipeline.methods.method import labels_in_order
from pipeline.models.store import Calibration

_MOST_OF_A_CLASS, _MOST_CLASSES = 20, 200
_WAY = 5


def calibrate(classes: Sequence[Tensor]) -> Calibration:
    """From each validation class's embeddings, in random groups of five classes."""
    way, count = min(_WAY, len(classes)), min(_MOST_OF_A_CLASS, *map(len, classes))
    order = torch.randperm(len(classes), generator=torch.Generator().manual_seed(0)).tolist()
    chosen = order[: min(len(order), _MOST_CLASSES) // way * way]
    groups = torch.stack([classes[place][:count] for place in chosen]).unflatten(0, (-1, way))
    membership = torch.eye(way).repeat_interleave(count, dim=0)
    return Calibration(
        scale=_best_scale(groups),
        threshold=mean(unknown_threshold(group.flatten(0, 1), membership) for group in groups),
    )


def class_cosines(query: Tensor, examples: Tensor, membership: Tensor) -> Tensor:
    """Each query's mean cosine with each class's examples, which their number doesn't bias."""
    return F.normalize(query) @ (F.normalize(examples).T @ membership) / membership.sum(0)


def unknown_threshold(examples: Tensor, membership: Tensor) -> float:
    """Halfway between how close an example typically is to its own class, and to the nearest other.

    The second is how it would look if its class were unknown.
    """
    cosines = class_cosines(examples, examples, membership)
    sizes = membership @ membership.sum(0)
    own = ((cosines * membership).sum(1) * sizes - 1) / (sizes - 1)  # less its cosine with itself
    other = cosines.masked_fill(membership.bool(), -1).amax(1)
    return float(own[sizes > 1].median() + other.median()) / 2


def _best_scale(groups: Tensor) -> float:
    """The factor on squared distances that best predicts 1-shot episodes' labels."""
    distances = squared_distances(groups[:, :, 1:].flatten(1, 2), groups[:, :, 0])
    labels = labels_in_order(groups.shape[1], distances.shape[1], distances.device).expand(
        len(groups), -1
    )
    scales = (torch.logspace(-1, 3, 81) / distances.mean().clamp_min(1e-12).item()).tolist()
    return min(scales, key=lambda scale: F.cross_entropy(-scale * distances.mT, labels).item())
