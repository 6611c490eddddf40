"""Write the test results of `best`, and bring MLflow up to date."""

from pipeline import paths, tracking
from pipeline.config import BEST, load_params
from pipeline.evaluation.graph_results import GraphResults
from pipeline.files import write_text
from pipeline.reporting import tables
from pipeline.reporting.graph_table import graph_table, with_transductive
from pipeline.stages.inputs import read_runs
from pipeline.stages.track import track_job


def report_best(study: str) -> None:
    job, folder = load_params(paths.PARAMS).job(BEST, study), paths.best_report(study)
    graphs = graph_table({BEST: GraphResults.read(paths.graph_results(BEST, study))})
    accuracy = with_transductive(tables.accuracy_table({BEST: read_runs(job)}), graphs)
    write_text(folder / "results.csv", tables.to_csv(accuracy))
    write_text(folder / "graphs.csv", tables.to_csv(graphs))
    write_text(paths.metrics(f"{BEST}/{study}"), tables.to_metrics(accuracy))
    print(f"Wrote {folder / 'results.csv'}")
    with tracking.best_effort():
        track_job(job)
