"""The accuracy by which a training picks its checkpoint."""

from torch import Tensor, nn

from pipeline.config import Validation
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.evaluation.scoring import count_correct, embed
from pipeline.methods.losses import Method


def validate(method: Method, part: Part, shape: Validation, encoder: nn.Module) -> float:
    """In percent, on the same episodes every time."""

    def classify(support: Tensor, _membership: Tensor, query: Tensor) -> Tensor:
        return method.logits(support.unflatten(1, (shape.way, shape.shot)), query)

    episodes = sample_episodes(part.class_sizes, shape, shape.seed, shape.episodes)
    correct = count_correct(classify, embed(encoder, part), episodes)
    return float(100 * correct.mean() / (shape.way * shape.query))
