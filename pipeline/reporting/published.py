"""Our accuracies beside those in the literature."""

from pathlib import Path

import pandas as pd

from pipeline.reporting import markdown
from pipeline.reporting.tables import training_settings, with_setting


def beside_published(dataset: str, ours: pd.DataFrame) -> str:
    """Each method's rows, and under them its published ones. Empty if there are none of those.

    `ours` is an accuracy table with a `source` and a `cell` for each row.
    """
    ours = with_setting(ours).assign(name=ours.method, trained_on=training_settings(ours))
    theirs = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=str, na_filter=False)
    theirs = theirs[(theirs.dataset == dataset) & theirs.trained_on.isin(["", *ours.trained_on])]
    settings = list(ours.setting.unique())
    if not theirs.filter(settings).any(axis=None):
        return ""
    rows = ["method", "name", "trained_on", "source"]
    both = pd.concat([markdown.by_setting(ours, rows, list(ours.cell)), theirs])
    order = {method: place for place, method in enumerate(both.method.unique())}
    both = both.sort_values("method", key=lambda methods: methods.map(order), kind="stable")
    shown = both[["name", "trained_on", *settings, "source"]]
    return markdown.table(shown.set_axis(["", "trained on", *settings, "source"], axis=1), settings)
