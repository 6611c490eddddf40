"""Reading a study's results. Only the runs that `params.yaml` lists: dropped ones stay on disk."""

from pipeline import paths
from pipeline.config import Params
from pipeline.evaluation.results import Result


def read_results(params: Params, study: str) -> dict[str, list[Result]]:
    seeds = params.study(study).seeds
    return {
        method: [Result.read(paths.result(study, method, seed)) for seed in seeds]
        for method in params.methods
    }
