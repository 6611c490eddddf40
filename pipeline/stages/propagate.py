"""Score the graph classifiers of one encoder on the test episodes, with the tuned settings."""

from pipeline import paths
from pipeline.evaluation.graph_results import Choices, GraphResults


def propagate(group: str, name: str) -> None:
    results = GraphResults(choices=[], runs=[], example=None)
    if (chosen := Choices.read(paths.graph_choices(group, name))).choices:
        from pipeline.stages.propagate_encoder import propagate_encoder  # imports torch

        results = propagate_encoder(group, name, chosen)
    results.write(paths.graph_results(group, name))
