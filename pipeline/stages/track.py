"""Put the models and results on disk in MLflow, wherever they came from."""

from pipeline import paths, tracking
from pipeline.config import Job, load_params
from pipeline.evaluation.results import Result
from pipeline.records import TrainingRecord


def track() -> None:
    params = load_params(paths.PARAMS)
    with tracking.required():
        runs = sum(track_job(job) for job in params.jobs)
    print(f"{runs} runs are up to date in MLflow")


def track_job(job: Job) -> int:
    """Returns how many of its models exist."""
    runs = [(job.group, job.name, seed) for seed in job.seeds]
    trained = [name for name in runs if paths.training_record(*name).exists()]
    for name in trained:
        record = TrainingRecord.model_validate_json(paths.training_record(*name).read_bytes())
        run = tracking.Run(record.recipe)
        run.log_model(record, paths.model(*name))
        # A result left from before a retraining belongs to another run.
        path = paths.result(*name)
        if path.exists() and (result := Result.read(path)).training == record:
            run.log_evaluation(result.test.model_dump_json(), _metrics(result))
            run.log_files(sorted(paths.figures(job.group).glob("*.png")), "figures")
        run.end("FINISHED")
    return len(trained)


def _metrics(result: Result) -> dict[str, float]:
    accuracies = {
        f"test/{score.shape.way}way_{score.shape.shot}shot": float(score.accuracies.mean())
        for score in result.scores
    }
    return accuracies | {f"clusters/{name}": value for name, value in result.clusters or ()}
