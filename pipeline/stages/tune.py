"""Choose the graph classifiers' settings for one encoder, on validation classes."""

from pipeline import paths
from pipeline.config import load_params
from pipeline.evaluation.graph_results import Choices


def tune(group: str, name: str) -> None:
    params, choices = load_params(paths.PARAMS), []
    job = params.job(group, name)
    if params.studies[job.study].graph.covers(job.method):
        from pipeline.stages.tune_encoder import tune_encoder  # imports torch

        choices = tune_encoder(group, name)
    for c in choices:
        print(f"{group} {name} {c.shape} {c.classifier}: {c.accuracy:.2f}% with {c.settings}")
    Choices(choices=choices).write(paths.graph_choices(group, name))
