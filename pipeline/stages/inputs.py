"""Reading results. Only those of the runs that `params.yaml` lists: dropped ones stay on disk."""

from pipeline import paths
from pipeline.config import Job, Params
from pipeline.evaluation.graph_results import GraphResults
from pipeline.evaluation.results import Result


def read_runs(job: Job) -> list[Result]:
    return [Result.read(paths.result(job.group, job.name, seed)) for seed in job.seeds]


def read_results(params: Params, study: str) -> dict[str, list[Result]]:
    return {method: read_runs(params.job(study, method)) for method in params.methods}


def read_graph_results(params: Params, study: str) -> dict[str, GraphResults]:
    """For the methods that have any."""
    results = {m: GraphResults.read(paths.graph_results(study, m)) for m in params.methods}
    return {method: result for method, result in results.items() if result.runs}
