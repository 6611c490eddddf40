"""Draw a study's figures."""

import numpy as np

from pipeline import paths
from pipeline.config import load_params
from pipeline.reporting import tables
from pipeline.reporting.accuracy_figures import draw_accuracy, draw_curves, draw_differences
from pipeline.reporting.embedding_figures import draw_distances, draw_tsne
from pipeline.reporting.relation_figure import draw_relations
from pipeline.stages.inputs import read_graph_results, read_results


def figures(study: str) -> None:
    params = load_params(paths.PARAMS)
    results, folder = read_results(params, study), paths.figures(study)
    recipes = {method: runs[0].training.recipe for method, runs in results.items()}
    accuracy = tables.accuracy_table(results)
    caption = f"{accuracy.data[0]}; trained for {tables.schedules(accuracy)}."

    draw_accuracy(accuracy, folder / "accuracy.png", caption)
    draw_curves(tables.curve_table(results), folder / "curves.png", caption)
    if len(differences := tables.difference_table(results)):
        draw_differences(differences, folder / "differences.png", caption)

    if graphs := read_graph_results(params, study):
        method, graph = graphs.popitem()
        assert graph.example is not None
        draw_relations(graph.example, method, folder / "relations.png", caption)

    files = {method: dict(np.load(paths.sample(study, method))) for method in results}
    samples = {method: file["embeddings"] for method, file in files.items()}
    names = files[params.methods[0]]["names"].tolist()
    margins = {m: r.settings["margin"] for m, r in recipes.items() if "margin" in r.settings}
    draw_tsne(samples, names, params.tsne, folder / "tsne.png", caption)
    draw_distances(samples, margins, folder / "distances.png", caption)
