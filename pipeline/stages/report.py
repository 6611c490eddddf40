"""Write a study's tables and page, and bring MLflow up to date."""

from pipeline import paths, tracking
from pipeline.config import load_params
from pipeline.data.splits import Split
from pipeline.files import write_text
from pipeline.reporting import tables
from pipeline.reporting.effects import effect_table
from pipeline.reporting.graph_table import graph_table, with_transductive
from pipeline.reporting.study_page import study_page
from pipeline.stages.inputs import read_graph_results, read_results
from pipeline.stages.track import track_job


def report(study: str) -> None:
    params = load_params(paths.PARAMS)
    results, folder = read_results(params, study), paths.REPORTS / study
    graphs = graph_table(read_graph_results(params, study))
    accuracy = with_transductive(tables.accuracy_table(results), graphs)
    effects = tables.to_csv(effect_table(results, graphs), decimals=4)

    write_text(folder / "results.csv", tables.to_csv(accuracy))
    write_text(folder / "graphs.csv", tables.to_csv(graphs))
    write_text(folder / "differences.csv", tables.to_csv(tables.difference_table(results)))
    write_text(folder / "effects.csv", effects)
    write_text(folder / "models.csv", tables.to_csv(tables.model_table(results), decimals=3))
    for method, curves in tables.curve_table(results).groupby("method"):
        mean = curves.groupby("episode", as_index=False)[["loss", "validation_accuracy"]].mean()
        write_text(folder / "curves" / f"{method}.csv", tables.to_csv(mean, decimals=4))

    write_text(paths.metrics(study), tables.to_metrics(accuracy, beside=effects))

    write_text(
        folder / "README.md", study_page(study, results, graphs, Split.read(paths.split(study)))
    )
    print(f"Wrote {folder / 'README.md'}")
    with tracking.best_effort():
        for method in params.methods:
            track_job(params.job(study, method))
