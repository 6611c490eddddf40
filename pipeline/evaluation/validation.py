"""The accuracy by which a training picks its checkpoint."""

from torch import nn

from pipeline.config import Validation
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.evaluation.scoring import count_correct, embed, own_classifier
from pipeline.methods.method import Method


def validate(method: Method, part: Part, shape: Validation, network: nn.Module) -> float:
    """In percent, on the same episodes every time."""
    episodes = sample_episodes(part.class_sizes, shape, shape.seed, shape.episodes)
    correct = count_correct(own_classifier(method, network), embed(network, part), episodes)
    return float(100 * correct.mean() / (shape.way * shape.query))
