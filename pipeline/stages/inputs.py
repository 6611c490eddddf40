"""Reading results. Only those of the runs that `params.yaml` lists: dropped ones stay on disk."""

from pipeline import paths
from pipeline.config import Job, Params
from pipeline.evaluation.results import Result


def read_runs(job: Job) -> list[Result]:
    return [Result.read(paths.result(job.group, job.name, seed)) for seed in job.seeds]


def read_results(params: Params, study: str) -> dict[str, list[Result]]:
    return {method: read_runs(params.job(study, method)) for method in params.methods}
