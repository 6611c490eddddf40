"""Embedding each image once, and scoring episodes in batches."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.data.episodes import Episodes, Integers
from pipeline.data.parts import Part
from pipeline.methods.method import Method

# (support, one-hot membership, query) to scores, as in `methods.classifiers`.
Classifier = Callable[[Tensor, Tensor, Tensor], Tensor]

_PIXELS_PER_BATCH = 2_000_000
_VALUES_IN_CACHE = {"cpu": 2**20, "cuda": 2**26}


@torch.no_grad()
def embed(network: nn.Module, part: Part) -> Tensor:
    """(images, features), by position."""
    assert not network.training, "batch statistics would leak between queries"
    size = min(_PIXELS_PER_BATCH // part.preprocessing.size**2 + 1, 512)
    embeddings = torch.empty(0)
    for batch, positions in enumerate(torch.arange(len(part), device=part.device).split(size)):
        features = network(part.images(positions))
        if batch == 0:  # joining the batches at the end would take twice the memory
            embeddings = features.new_empty(len(part), *features.shape[1:])
        embeddings[batch * size :][:size] = features
    return embeddings


def own_classifier(method: Method, network: nn.Module) -> Classifier:
    """The method's `classify`, for support that comes class after class, as many for each."""

    def classify(support: Tensor, membership: Tensor, query: Tensor) -> Tensor:
        return method.classify(network, support.unflatten(1, (membership.shape[1], -1)), query)

    return classify


def predict(
    classifier: Classifier, embeddings: Tensor, blocks: Iterable[Episodes]
) -> Iterator[tuple[Episodes, Integers]]:
    """Each block of episodes, with the labels given to its queries: (episodes, queries)."""
    device = embeddings.device
    for block in blocks:
        membership = support_membership(block).to(device)
        nodes = block.support.shape[1] + block.query.shape[1]
        batch = _VALUES_IN_CACHE[device.type] // (nodes * max(nodes, embeddings.shape[1])) + 1
        support, query = (
            torch.as_tensor(positions, device=device).split(batch)
            for positions in (block.support, block.query)
        )
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            labels = [
                classifier(_gather(embeddings, s), membership, _gather(embeddings, q)).max(2)[1]
                for s, q in zip(support, query, strict=True)
            ]
        yield block, torch.cat(labels).cpu().numpy()


def count_correct(
    classifier: Classifier, embeddings: Tensor, blocks: Iterable[Episodes]
) -> Integers:
    """The number of queries labelled rightly in each episode."""
    predictions = predict(classifier, embeddings, blocks)
    return np.concatenate([(labels == block.labels).sum(1) for block, labels in predictions])


def support_membership(block: Episodes) -> Tensor:
    way, samples = block.classes.shape[1], block.support.shape[1]
    return torch.eye(way).repeat_interleave(samples // way, dim=0)


def _gather(embeddings: Tensor, positions: Tensor) -> Tensor:
    return embeddings.index_select(0, positions.flatten()).unflatten(0, positions.shape)
