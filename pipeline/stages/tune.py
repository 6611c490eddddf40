"""Choose the graph classifiers' settings for one encoder, on validation classes."""

from pipeline import paths
from pipeline.config import load_params
from pipeline.evaluation.graph_results import Choices


def tune(name: str, method: str) -> None:
    choices = []
    if method in load_params(paths.PARAMS).study(name).graph.encoders:
        from pipeline.stages.tune_encoder import tune_encoder  # imports torch

        choices = tune_encoder(name, method)
    for c in choices:
        print(f"{name} {method} {c.shape} {c.classifier}: {c.accuracy:.2f}% with {c.settings}")
    Choices(choices=choices).write(paths.graph_choices(name, method))
