"""The thesis's claims, and the rule that turns measured differences into verdicts."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipeline.reporting.effects import COLUMNS
from pipeline.reporting.tables import with_setting

OMNIGLOT, MINI = "Omniglot", "miniImageNet"
# The thesis's protocol: the study that answers for each test of each data set.
PROTOCOL = {
    OMNIGLOT: {
        "5-way 1-shot": "omniglot_5way",
        "5-way 5-shot": "omniglot_5way",
        "20-way 1-shot": "omniglot_20way",
        "20-way 5-shot": "omniglot_20way",
    },
    MINI: {"5-way 1-shot": "mini_imagenet", "5-way 5-shot": "mini_imagenet"},
}
DATA_OF = {study: data for data, tests in PROTOCOL.items() for study in tests.values()}

# A claim takes the first of these that any of its tests has.
REFUTED, UNTESTABLE, UNCLEAR, SUPPORTED = VERDICTS = (
    "not supported",
    "not testable here",
    "no clear difference",
    "supported",
)
_LOWER_IS_BETTER = ("gap", "distance_ratio")
_OF_CLUSTERS = ("silhouette", "distance_ratio")


@dataclass(frozen=True)
class Comparison:
    method: str
    baseline: str
    measure: str = "accuracy"
    control: str = ""  # a fairer baseline than the thesis's. It does not enter the verdict
    only: str = ""  # the data set, unless it is made on both

    @property
    def sign(self) -> int:
        return -1 if self.measure in _LOWER_IS_BETTER else 1


@dataclass(frozen=True)
class Claim:
    text: str
    comparisons: list[Comparison]
    least: float = 0  # the gain that it claims to exceed


def _margin(plain: str, measure: str = "accuracy", only: str = "") -> Comparison:
    return Comparison(f"{plain}_m", plain, measure, "pn_unit", only)


CLAIMS = [
    Claim("On Omniglot, PN-M beats PN in all four settings", [_margin("pn", only=OMNIGLOT)]),
    Claim("On Omniglot, MN-M beats MN", [_margin("mn", only=OMNIGLOT)]),
    Claim("On miniImageNet, PN-M beats PN by over 2 points", [_margin("pn", only=MINI)], 2),
    Claim("On miniImageNet, MN-M beats MN by over 4 points", [_margin("mn", only=MINI)], 4),
    Claim(
        "PN-M is the best of the methods compared",
        [Comparison("pn_m", rival) for rival in ("pn", "mn", "mn_m", "maml")]
        + [Comparison("pn_m", rival, only=OMNIGLOT) for rival in ("siamese", "statistician")]
        + [Comparison("pn_m", rival, only=MINI) for rival in ("meta_lstm", "mn_fce")],
    ),
    Claim(
        "PN-M's clusters are tighter and better separated than PN's",
        [_margin("pn", measure) for measure in _OF_CLUSTERS],
    ),
    Claim(
        "Relation propagation raises accuracy",
        [
            Comparison("pn_m + relation", "pn_m", f"{queries} accuracy", "pn_m + spreading")
            for queries in ("balanced", "dirichlet")
        ],
    ),
    Claim(
        "The margin lowers the generalisation error", [_margin("pn", "gap"), _margin("mn", "gap")]
    ),
]


class Obstacle(NamedTuple):
    """Why a test can't be judged, and the study or method that it is true of."""

    reason: str
    name: str


class Finding(NamedTuple):
    """One comparison in one test. `effect` and `control` are rows of an effect table, or None."""

    comparison: Comparison
    data: str
    test: str
    effect: Any
    control: Any
    verdict: str
    obstacle: Obstacle | None

    @property
    def share_left(self) -> float | None:
        """The percentage of a clear gain that is left against the control."""
        if self.effect is None or self.control is None:
            return None
        if not self.comparison.sign * self.effect.difference > uncertainty(self.effect):
            return None
        return float(np.clip(100 * self.control.difference / self.effect.difference, 0, 100))


def gather(effects: Mapping[str, pd.DataFrame], baselines: list[pd.DataFrame]) -> pd.DataFrame:
    """The protocol's effects and the leads over the other baselines, by data set and test."""
    rows = [
        row | {"study": study, "data": DATA_OF[study], "test": row["setting"] or study}
        for study, table in effects.items()
        for row in table.fillna({"setting": ""}).to_dict("records")
        if not row["setting"] or PROTOCOL[DATA_OF[study]].get(row["setting"]) == study
    ]
    handicaps = {(r["study"], r["method"]): r["method_handicap"] for r in rows}
    rows += [
        {"study": row.study, "data": DATA_OF[row.study], "test": row.setting}
        | {"measure": "accuracy", "method": row.against, "baseline": row.method}
        | {"difference": row.lead, "ci95": row.lead_ci95, "seed_ci95": row.lead_seed_ci95}
        | {"method_handicap": handicaps.get((row.study, row.against))}
        | {"baseline_handicap": "shortened" if row.shortened else np.nan}
        for table in baselines
        for row in with_setting(table).dropna(subset="lead").itertuples()
    ]
    return pd.DataFrame(rows, columns=["study", "test", *COLUMNS])


def examine(claim: Claim, evidence: pd.DataFrame, ran: Container[str]) -> list[Finding]:
    """`ran` holds the studies that have a report."""
    findings = []
    for data, studies in PROTOCOL.items():
        for pair in (pair for pair in claim.comparisons if pair.only in ("", data)):
            tests = {s: s for s in studies.values()} if pair.measure in _OF_CLUSTERS else studies
            for test, study in tests.items():
                key = evidence[["data", "test", "measure", "method"]]
                own = evidence[(key == [data, test, pair.measure, pair.method]).all(axis=1)]
                effect, control = (_least(own, name) for name in (pair.baseline, pair.control))
                if effect is not None:
                    outcome = judge(effect, pair, claim.least)
                elif study in ran:
                    missing = pair.baseline if len(own) else pair.method
                    outcome = UNTESTABLE, Obstacle("no result", missing)
                else:
                    outcome = UNTESTABLE, Obstacle("not run", study)
                findings.append(Finding(pair, data, test, effect, control, *outcome))
    return findings


def judge(effect: Any, pair: Comparison, least: float) -> tuple[str, Obstacle | None]:
    excess = pair.sign * effect.difference - least
    if abs(excess) <= uncertainty(effect):
        return UNCLEAR, None
    sides = [
        Obstacle(effect.method_handicap, pair.method),
        Obstacle(effect.baseline_handicap, pair.baseline),
    ]
    # Too little training excuses the loser. It narrows the gap, so there it may explain a win too.
    for side in sides if pair.measure == "gap" else [sides[1] if excess > 0 else sides[0]]:
        if pd.notna(side.reason):
            return UNTESTABLE, side
    if np.isnan(effect.seed_ci95):
        return UNTESTABLE, Obstacle("one seed", pair.baseline)
    return SUPPORTED if excess > 0 else REFUTED, None


def overall(findings: list[Finding]) -> str:
    return min((finding.verdict for finding in findings), key=VERDICTS.index)


def uncertainty(effect: Any) -> float:
    """The wider of the two intervals. NaN with one seed, which no comparison passes."""
    return float(np.maximum(np.nan_to_num(effect.ci95), effect.seed_ci95))


def _least(effects: pd.DataFrame, baseline: str) -> Any:
    """If a baseline has several rows, its strongest counts."""
    return next(effects[effects.baseline == baseline].sort_values("difference").itertuples(), None)
