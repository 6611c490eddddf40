"""What the loop, the model files and the evaluation know of a method."""

from abc import abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from pipeline.config import Settings, Shape
from pipeline.preprocessing import Preprocessing


class Method(Settings):
    """Its fields are its settings in `params.yaml`. It holds no weights: its network does."""

    # The name of the way that it labels queries.
    classifier: ClassVar[str]
    # The methods that a study's report measures this one against.
    baselines: ClassVar[tuple[str, ...]] = ()
    # Whether it fits a classifier of the training way to each episode's images.
    adapts: ClassVar[bool] = False
    largest_gradient_norm: ClassVar[float | None] = None

    @property
    def episodes_per_update(self) -> int:
        return 1

    @property
    def transductive(self) -> bool:
        """Whether a query's label can depend on the other queries."""
        return False

    @abstractmethod
    def architecture(self, way: int) -> dict[str, Any]:
        """What a model file must say for `network` to rebuild it."""

    @abstractmethod
    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> nn.Module:
        """Its `forward` is all that can be done to an image once, for every episode to share."""

    @abstractmethod
    def training_loss(self, network: Any, images: Tensor, shape: Shape) -> Tensor:
        """`images` is (episodes, samples, channels, size, size), as `split_episode` takes it."""

    @abstractmethod
    def classify(self, network: Any, support: Tensor, query: Tensor) -> Tensor:
        """Scores (episodes, queries, way), from the network's outputs for `support`
        (episodes, way, shot, features) and `query` (episodes, queries, features)."""


def split_episode(samples: Tensor, shape: Shape) -> tuple[Tensor, Tensor]:
    """From (episodes, samples, ...) to support (episodes, way, shot, ...) and query.

    The support comes first and the queries follow, each of them class after class.
    """
    support, query = samples.tensor_split([shape.way * shape.shot], dim=1)
    return support.unflatten(1, (shape.way, shape.shot)), query


def embed_episodes(network: nn.Module, images: Tensor) -> Tensor:
    """(episodes, samples, features), in one pass."""
    return network(images.flatten(0, 1)).unflatten(0, images.shape[:2])


def labels_in_order(way: int, count: int, device: torch.device) -> Tensor:
    """The labels of `count` samples that come class after class, as many for each."""
    return torch.arange(count, device=device) // (count // way)


def float32(like: Tensor) -> torch.autocast:
    """A block that mixed precision leaves alone, for losses and distances."""
    return torch.autocast(like.device.type, enabled=False)
