"""Choose the graph classifiers' settings for one encoder, on validation classes."""

from functools import partial

from pipeline import paths
from pipeline.config import Study
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.graph_results import Choice, Choices
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.transductive import choose, on_all_cores
from pipeline.methods.registry import load_model
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def tune(name: str, method: str) -> None:
    study = checked_params().study(name)
    choices = _choices(name, method, study) if method in study.graph.encoders else []
    for c in choices:
        print(f"{name} {method} {c.shape} {c.classifier}: {c.accuracy:.2f}% with {c.settings}")
    Choices(choices=choices).write(paths.graph_choices(name, method))


def _choices(name: str, method: str, study: Study) -> list[Choice]:
    device = Runtime.start("float32").device
    part = open_part(Split.read(paths.split(name)), "validation", device)
    network = load_model(paths.model(name, method, study.seeds[0])).network
    embeddings = embed(network.to(device), part)
    search = partial(choose, study.graph, embeddings, part.class_sizes, study.validation.seed)
    by_shape = on_all_cores([partial(search, shape) for shape in study.test.shapes], device)
    return [choice for choices in by_shape for choice in choices]
