"""The graph classifiers' results as a table."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeline.evaluation.graph_results import GraphResults
from pipeline.evaluation.statistics import estimate
from pipeline.reporting.tables import provenance, summarise


def graph_table(results: Mapping[str, GraphResults]) -> pd.DataFrame:
    """Each classifier's accuracy, and its paired gains over the inductive one and spreading."""
    seeds = defaultdict(list)
    for method, result in results.items():
        for run in result.runs:
            seeds[method, run.queries, run.scores[0].shape].append(run)
    rows = []
    for (method, queries, shape), runs in seeds.items():
        accuracies = {
            score.classifier: np.stack([run.scores[place].accuracies for run in runs])
            for place, score in enumerate(runs[0].scores)
        }
        inductive, chosen = runs[0].scores[0].classifier, results[method].of(shape)
        for classifier, values in accuracies.items():
            row: dict[str, Any] = {"method": method, "classifier": classifier, "queries": queries}
            row |= summarise(shape, values) | {"transductive": classifier != inductive}
            for name, control in (("inductive", inductive), ("spreading", "spreading")):
                if classifier not in (inductive, control):
                    gain = estimate(values - accuracies[control])
                    fields = ("", "_ci95", "_seed_ci95", "_verdict")
                    figures = (gain.mean, gain.ci95, gain.seed_ci95, gain.verdict)
                    row |= {f"over_{name}{f}": x for f, x in zip(fields, figures, strict=True)}
            rows.append(
                row | {"graph": str(chosen.get(classifier, ""))} | provenance(runs[0].recipe)
            )
    # The last row is one that has every column.
    return pd.DataFrame(rows, columns=list(rows[-1]) if rows else ["queries", "transductive"])


def relation_gains(graphs: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `relation`'s gains, over each `control`."""
    relation = graphs[graphs.classifier == "relation"]
    return pd.concat(
        relation.assign(
            control=name,
            difference=relation[f"over_{name}"],
            **{key: relation[f"over_{name}_{key}"] for key in ("ci95", "seed_ci95", "verdict")},
        )
        for name in ("inductive", "spreading")
    )


def with_transductive(accuracy: pd.DataFrame, graphs: pd.DataFrame) -> pd.DataFrame:
    """An accuracy table, and after it the graph classifiers' rows on balanced queries."""
    rows = graphs.to_dict("records")
    rows = [row for row in rows if row["transductive"] and row["queries"] == "balanced"]
    return pd.DataFrame(accuracy.to_dict("records") + rows, columns=accuracy.columns)
