"""A search's table, its best values, and its page."""

import pandas as pd
import yaml

from pipeline.reporting import markdown
from pipeline.reporting.tables import provenance
from pipeline.search.results import SearchResult, Trial


def trial_table(result: SearchResult) -> pd.DataFrame:
    """A row for each trial, with its validation accuracy after each round that it completed."""
    names = list(dict.fromkeys(name for t in result.trials for name in t.recipe.settings))
    return pd.DataFrame(
        {"method": trial.recipe.method}
        | {n: f"{trial.recipe.settings[n]:g}" if n in trial.recipe.settings else "" for n in names}
        | {
            f"after_{episodes}": trial.accuracy(episodes) if trial.episodes >= episodes else None
            for episodes in result.search.rounds
        }
        | {"outcome": "best" if trial in result.best.values() else trial.outcome}
        | provenance(trial.recipe)
        for trial in result.trials
    )


def best_yaml(result: SearchResult) -> str:
    """Indented as in `params.yaml`."""
    lines = [f"    # Paste each line over its like, under studies.{result.study}.methods."]
    for method, trial in result.best.items():
        if settings := trial.recipe.settings:
            text = yaml.safe_dump(settings, default_flow_style=True, sort_keys=False)
            lines.append(f"      {method}: {text.strip()}")
    return "\n".join(lines)


def search_page(result: SearchResult) -> str:
    table = trial_table(result).drop(columns=["schedule", "data"])
    rounds = {f"after_{episodes}": f"after {episodes:,}" for episodes in result.search.rounds}
    for column in rounds:
        table[column] = table[column].map("{:.2f}".format, na_action="ignore")
    table["outcome"] = table.outcome.replace("best", "**best**")
    return markdown.render(
        "search.md",
        study=result.study,
        search=result.search,
        recipe=result.trials[0].recipe,
        runtimes=sorted({trial.recipe.runtime for trial in result.trials}),
        best=best_yaml(result),
        at_edge=[edge for trial in result.best.values() for edge in _edges(trial, result)],
        unfinished=[method for method in result.search.methods if method not in result.best],
        trials=markdown.table(table.rename(columns=rounds), right=list(rounds.values())),
    )


def _edges(best: Trial, result: SearchResult) -> list[str]:
    """The settings whose best value is the least or the most that was tried."""
    method, edges = best.recipe.method, []
    for name, value in best.recipe.settings.items():
        tried = {t.recipe.settings[name] for t in result.trials if t.recipe.method == method}
        if len(tried) > 1 and value in (min(tried), max(tried)):
            edges.append(f"`{method}`'s {name}")
    return edges
