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


def tune_encoder(group: str, name: str) -> list[Choice]:
    params = checked_params()
    job = params.job(group, name)
    study = params.studies[job.study]
    device = Runtime.start("float32").device
    part = open_part(Split.read(paths.split(job.study)), "validation", device)
    network = load_model(paths.model(group, name, job.seeds[0])).network
    embeddings = embed(network.to(device), part)
    search = partial(choose, study.graph, embeddings, part.class_sizes, study.validation.seed)
    by_shape = on_all_cores([partial(search, shape) for shape in study.test.shapes], device)
    return [choice for choices in by_shape for choice in choices]
