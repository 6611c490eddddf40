"""The claims' verdicts and the differences behind them, as Markdown."""

from collections.abc import Container
from typing import Any

import pandas as pd

from pipeline.reporting import claims, markdown
from pipeline.reporting.claims import Finding

_STYLES = {claims.SUPPORTED: "**{}**", claims.REFUTED: "{} ✗", claims.UNTESTABLE: "*{}*"}
_MEASURES = {
    "accuracy": "",
    "balanced accuracy": "balanced queries: ",
    "dirichlet accuracy": "uneven queries: ",
    "gap": "gap: ",
    "silhouette": "silhouette: ",
    "distance_ratio": "distance ratio: ",
}


def claims_section(evidence: pd.DataFrame, ran: Container[str]) -> dict[str, Any]:
    summary, details = [], []
    for number, claim in enumerate(claims.CLAIMS, 1):
        findings = claims.examine(claim, evidence, ran)
        verdicts = {
            data: _verdict(own)
            for data in claims.PROTOCOL
            if (own := [finding for finding in findings if finding.data == data])
        }
        summary.append({"claim": f"{number}. {claim.text}"} | verdicts)
        if table := _differences(findings):
            details.append({"number": number, "text": claim.text, "table": table})
    columns = ["claim", *claims.PROTOCOL]
    return {"summary": markdown.table(pd.DataFrame(summary, columns=columns)), "details": details}


def _verdict(findings: list[Finding]) -> str:
    verdict = claims.overall(findings)
    judged = [finding.verdict for finding in findings if finding.verdict != claims.UNTESTABLE]
    obstacles: dict[str, list[str]] = {}
    for reason, name in dict.fromkeys(f.obstacle for f in findings if f.obstacle):
        obstacles.setdefault(reason, []).append(name)
    notes = [f"{reason}: {', '.join(names)}" for reason, names in obstacles.items()]
    if judged:
        tally = f"holds in {judged.count(claims.SUPPORTED)} of {len(judged)} judged"
        failed = judged.count(claims.REFUTED)
        notes.append(tally + f", fails in {failed}" * bool(failed))
    return f"**{verdict}** ({'; '.join(notes)})"


def _differences(findings: list[Finding]) -> str:
    """A row for each comparison and for its control, and a column for each test that has run."""
    cells: dict[str, dict[str, str]] = {}
    for finding in (finding for finding in findings if finding.effect is not None):
        pair, column = finding.comparison, f"{finding.data} {finding.test}"
        column = finding.test if finding.test in claims.DATA_OF else column
        row = f"{_MEASURES[pair.measure]}{pair.method} against {pair.baseline}"
        cell = _STYLES.get(finding.verdict, "{}").format(_cell(finding.effect))
        cells.setdefault(row, {})[column] = cell
        if finding.control is not None:
            row = f"{_MEASURES[pair.measure]}{pair.method} against {pair.control}"
            cells.setdefault(row, {})[column] = _cell(finding.control) + _left(finding)
    table = pd.DataFrame([{"": row} | columns for row, columns in cells.items()])
    return markdown.table(table, right=list(table.columns[1:])) if cells else ""


def _left(finding: Finding) -> str:
    if (share := finding.share_left) is None:
        return ""
    amount = {0: "none", 100: "all"}.get(round(share), f"{share:.0f}%")
    unclear = share > 0 and abs(finding.control.difference) <= claims.uncertainty(finding.control)
    return f" ({amount} left{', unclear' * unclear})"


def _cell(effect: Any) -> str:
    decimals = 3 if abs(effect.difference) < 0.2 else 2  # or rounding would hide what decided it
    interval = "" if pd.isna(effect.seed_ci95) else f" ± {effect.seed_ci95:.{decimals}f}"
    wider = f" [{effect.ci95:.{decimals}f}]" * (effect.ci95 > effect.seed_ci95)
    return f"{effect.difference:+z.{decimals}f}{interval}{wider}"
