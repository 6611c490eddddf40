"""Write a search's table, figure and best values, and bring MLflow up to date."""

import shutil

from pipeline import paths, tracking
from pipeline.files import write_text
from pipeline.reporting.search_figure import draw_search
from pipeline.reporting.search_page import best_yaml, search_page, trial_table
from pipeline.reporting.tables import to_csv
from pipeline.search.results import SearchResult
from pipeline.stages.track import track_search


def report_search(study: str) -> None:
    result, folder = SearchResult.read(paths.search(study)), paths.search_report(study)
    write_text(folder / "trials.csv", to_csv(trial_table(result)))
    write_text(folder / "best.yaml", best_yaml(result))
    write_text(folder / "README.md", search_page(result))
    draw_search(result, folder / "search.png")
    print(f"Wrote {folder / 'README.md'}. The best values:\n{best_yaml(result)}")
    # Not at the end of `search`, where a kill while DVC caches the result would lose every trial.
    shutil.rmtree(paths.search_state(study), ignore_errors=True)
    with tracking.best_effort():
        track_search(result)
