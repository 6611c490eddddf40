"""The work of `tune`, for a method that is among the graph's encoders."""

from functools import partial

from pipeline import paths
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.graph_results import Choice
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.transductive import choose, on_all_cores
from pipeline.methods.registry import load_model
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def tune_encoder(name: str, method: str) -> list[Choice]:
    study = checked_params().study(name)
    device = Runtime.start("float32").device
    part = open_part(Split.read(paths.split(name)), "validation", device)
    network = load_model(paths.model(name, method, study.seeds[0])).network
    embeddings = embed(network.to(device), part)
    search = partial(choose, study.graph, embeddings, part.class_sizes, study.validation.seed)
    by_shape = on_all_cores([partial(search, shape) for shape in study.test.shapes], device)
    return [choice for choices in by_shape for choice in choices]
