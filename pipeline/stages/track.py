"""Put the models and results on disk in MLflow, wherever they came from."""

from pipeline import paths, tracking
from pipeline.config import Job, load_params
from pipeline.evaluation.graph_results import GraphResults
from pipeline.evaluation.results import Result, Score, metric_name
from pipeline.records import Recipe, TrainingRecord
from pipeline.search.results import SearchResult
from pipeline.stages.variants import all_ablation_jobs


def track() -> None:
    params = load_params(paths.PARAMS)
    with tracking.required():
        runs = sum(track_job(job) for job in params.jobs + all_ablation_jobs(params))
        searches = (path for path in map(paths.search, params.searches) if path.exists())
        runs += sum(track_search(SearchResult.read(path)) for path in searches)
    print(f"{runs} runs are up to date in MLflow")


def track_job(job: Job) -> int:
    """Returns how many of its models exist."""
    runs = [(job.group, job.name, seed) for seed in job.seeds]
    trained = [name for name in runs if paths.training_record(*name).exists()]
    graph_file = paths.graph_results(job.group, job.name)
    graphs = GraphResults.read(graph_file) if graph_file.exists() else None
    for name in trained:
        record = TrainingRecord.read(paths.training_record(*name))
        run = tracking.Run.of(record.recipe, variant=job.variant)
        run.log_model(record, paths.model(*name))
        # A result left from before a retraining belongs to another run.
        path = paths.result(*name)
        if path.exists() and (result := Result.read(path)).training == record:
            settings, metrics = result.test.model_dump_json(), _metrics(result)
            if graphs and (graph_metrics := _graph_metrics(graphs, record.recipe)):
                settings += "".join(
                    f"\n{c.shape} {c.classifier}: {c.settings}" for c in graphs.choices
                )
                metrics |= graph_metrics
            run.log_evaluation(settings, metrics)
            run.log_files(sorted(paths.figures(job.group).glob("*.png")), "figures")
        run.end("FINISHED")
    return len(trained)


def track_search(result: SearchResult) -> int:
    """Returns how many runs it has."""
    run = tracking.Run.of_search(result.study, result.key, result.search)
    for trial in result.trials:
        run.log_trial(trial, final=True)
    best = result.best
    accuracies = {f"best/{name}": trial.accuracy(trial.episodes) for name, trial in best.items()}
    run.log_evaluation("; ".join(map(str, best.values())), accuracies)
    run.log_files(sorted(paths.search_report(result.study).glob("*")), "report")
    run.end("FINISHED")
    return 1 + len(result.trials)


def _metrics(result: Result) -> dict[str, float]:
    accuracies = dict(_accuracy("test", score) for score in result.scores)
    return accuracies | {f"clusters/{name}": value for name, value in result.clusters or ()}


def _graph_metrics(graphs: GraphResults, recipe: Recipe) -> dict[str, float]:
    return dict(
        _accuracy(f"test_{run.queries}_{score.classifier}", score)
        for run in graphs.runs
        if run.recipe == recipe
        for score in run.scores
    )


def _accuracy(section: str, score: Score) -> tuple[str, float]:
    name = metric_name(score.shape.way, score.shape.shot)
    return f"{section}/{name}", float(score.accuracies.mean())
