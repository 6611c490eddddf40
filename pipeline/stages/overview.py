"""Gather the studies' and the baselines' reports into one page and one table."""

from pathlib import Path

import pandas as pd

from pipeline import paths
from pipeline.config import BEST, PretrainedImages, load_params
from pipeline.data.sources import open_source, public_name
from pipeline.errors import UserError
from pipeline.files import write_text
from pipeline.reporting.claims import DATA_OF
from pipeline.reporting.overview_page import Reports, overview_page
from pipeline.reporting.tables import to_csv


def overview() -> None:
    params = load_params(paths.PARAMS)
    studies = _read({study: paths.REPORTS / study / "results.csv" for study in params.studies})
    baselines = _read({row: paths.baseline_table(row) for row in params.baselines})
    for table in baselines.values():  # a table that a user has stored may lack this column
        table["lead_seed_ci95"] = table.get("lead_seed_ci95", float("nan"))
    best = _read({study: paths.best_report(study) / "results.csv" for study in params.best})
    if not studies:
        raise UserError("No study has a report yet. Run `dvc repro report@STUDY`.")
    own = pd.concat(studies, names=["study"]).reset_index("study")
    others = [table.assign(row=name) for name, table in baselines.items()]
    others += [table.assign(study=name, row=BEST, shortened=False) for name, table in best.items()]
    own = own.assign(row="", shortened=False)
    everything = pd.concat([own, *others])[own.columns]
    write_text(paths.REPORTS / "results.csv", to_csv(everything))

    pretrained = [
        name
        for name, study in params.studies.items()
        if isinstance(params.datasets[study.dataset].images, PretrainedImages)
    ]
    thesis = [
        name
        for name, study in params.studies.items()
        if name in DATA_OF
        and name not in pretrained
        and _public_title(params.datasets[study.dataset].source) == DATA_OF[name]
    ]
    reports = Reports(
        studies=studies,
        effects=_read({study: paths.REPORTS / study / "effects.csv" for study in thesis}),
        baselines=baselines,
        best=best,
        thesis=thesis,
        ablated=[name for name in params.best if (paths.best_report(name) / "README.md").exists()],
        pretrained=pretrained,
        not_run=[
            name for name in params.studies | params.baselines if name not in studies | baselines
        ],
    )
    write_text(paths.REPORTS / "README.md", overview_page(reports))
    print(f"Wrote {paths.REPORTS / 'README.md'}")


def _public_title(source: Path) -> str | None:
    return open_source(source).title if public_name(source) else None


def _read(files: dict[str, Path]) -> dict[str, pd.DataFrame]:
    return {name: pd.read_csv(file) for name, file in files.items() if file.exists()}
