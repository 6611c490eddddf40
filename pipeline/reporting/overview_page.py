"""The page that a reviewer opens first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.reporting import cells, claims, markdown, tables
from pipeline.reporting.claims_page import claims_section
from pipeline.reporting.effects import LEVEL
from pipeline.reporting.published import beside_published

Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Reports:
    """The tables that exist, and the names of studies or rows."""

    studies: Tables
    effects: Tables
    baselines: Tables
    best: Tables
    thesis: list[str]  # those of the thesis's studies that `params.yaml` defines
    ablated: list[str]
    pretrained: list[str]
    not_run: list[str]


def overview_page(reports: Reports) -> str:
    sections = [_section(name, table) for name, table in reports.studies.items()]
    rivals = [
        t.assign(row=row) for row, t in reports.baselines.items() if t.study[0] in reports.thesis
    ]
    evidence = claims.gather(reports.effects, rivals)
    datasets = (_dataset(name, reports, rivals) for name in claims.PROTOCOL)
    return markdown.render(
        "overview.md",
        claims=claims_section(evidence, reports.studies) if reports.effects else None,
        level=LEVEL,
        effects=list(reports.effects),
        datasets=[dataset for dataset in datasets if dataset],
        studies=[s for s in sections if s["name"] not in reports.thesis + reports.pretrained],
        pretrained=[s for s in sections if s["name"] in reports.pretrained],
        baselines=_baselines(reports.baselines),
        best=[_section(name, table) for name, table in reports.best.items()],
        ablated=reports.ablated,
        not_run=reports.not_run,
    )


def _dataset(name: str, reports: Reports, rivals: list[pd.DataFrame]) -> dict[str, Any] | None:
    own = {
        study: table.assign(study=study, row=study)
        for study, table in reports.studies.items()
        if study in reports.thesis and claims.DATA_OF[study] == name
    }
    if not own:
        return None
    main = pd.concat(own.values(), ignore_index=True)
    others = (table for table in rivals if claims.DATA_OF[table.study[0]] == name)
    ours = pd.concat([main[~main.transductive].assign(shortened=False), *others], ignore_index=True)
    ours = ours.assign(
        source=[
            f"**ours**: {row.row}"
            + ", shortened" * row.shortened
            + ", transductive" * row.transductive
            for row in ours.itertuples()
        ],
        cell=[cells.accuracy(row) for row in ours.itertuples()],
    )
    return {
        "name": name,
        "studies": [_section(study, table) for study, table in own.items()],
        "inductive": beside_published(name, ours) or cells.accuracies(ours, ["source", "method"]),
        "transductive": cells.accuracies(
            main[main.transductive], ["study", "method", "classifier"]
        ),
    }


def _section(name: str, table: pd.DataFrame) -> dict[str, Any]:
    return {
        "name": name,
        "first": table.iloc[0],
        "schedules": tables.schedules(table),
        "inductive": cells.accuracies(table[~table.transductive]),
        "transductive_episodes": table.episodes.min(),
        "transductive": cells.accuracies(table[table.transductive]),
    }


def _baselines(baselines: Tables) -> str:
    rows = [
        {
            "row": f"[{name}](baselines/{name}.csv)" + ", transductive" * row.transductive,
            "study": row.study,
            "schedule": row.schedule + "; **shortened**" * row.shortened,
            "test": f"{row.episodes:,} × {row.setting}",
            "accuracy": cells.accuracy(row),
            "lead": "" if pd.isna(row.lead) else _lead(row),
            "verdict": row.verdict,
        }
        for name, table in baselines.items()
        for row in tables.with_setting(table).itertuples()
    ]
    return markdown.table(pd.DataFrame(rows), ["accuracy", "lead"]) if rows else ""


def _lead(row: Any) -> str:
    cell = f"{row.against} {row.lead:+z.2f} ± {row.lead_ci95:.2f}"
    return cell if pd.isna(row.lead_seed_ci95) else f"{cell} [{row.lead_seed_ci95:.2f}]"
