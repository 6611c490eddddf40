"""Gather the studies' reports into one page and one table."""

import pandas as pd

from pipeline import paths
from pipeline.config import load_params
from pipeline.errors import UserError
from pipeline.files import write_text
from pipeline.reporting.pages import overview_page
from pipeline.reporting.tables import to_csv


def overview() -> None:
    files = {s: paths.REPORTS / s / "results.csv" for s in load_params(paths.PARAMS).studies}
    accuracy = {study: pd.read_csv(file) for study, file in files.items() if file.exists()}
    if not accuracy:
        raise UserError("No study has a report yet. Run `dvc repro report@STUDY`.")
    everything = pd.concat(accuracy, names=["study"]).reset_index("study")
    write_text(paths.REPORTS / "results.csv", to_csv(everything))
    not_run = [study for study in files if study not in accuracy]
    write_text(paths.REPORTS / "README.md", overview_page(accuracy, not_run))
    print(f"Wrote {paths.REPORTS / 'README.md'}")
