"""Times every workload on both sides, and writes reports/benchmark.csv.

Given a word, it runs only the workloads whose names contain it, and writes nothing.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.output import report
from benchmarks.overheads import idle_repros, starts
from benchmarks.turns import Call, by_turns
from benchmarks.workloads import EVALUATION, MAML, STUDY_WORK, TRAINING
from pipeline import paths
from pipeline.config import Shape, load_params
from pipeline.files import write_text

Row = tuple[str, str, float, float]  # work, unit, ours, peer


def training_rows(name: str) -> Iterator[Row]:
    work = TRAINING[name]
    seconds = by_turns(
        Call("ours", "train", (work, "auto")),
        Call("ours", "train", (work, "float32")),
        Call("peer", "train", (work,)),
        Call("peer", "train", (work,), our_allocator=True),
        Call("ours", "floor", (work,)),
    )
    ours, float32, peer, tuned_peer, floor = (1000 * value for value in seconds)
    yield f"train/{name}", "ms per episode", ours, peer
    yield f"train-same-allocator/{name}", "ms per episode", ours, tuned_peer
    yield f"train-float32/{name}", "ms per episode", float32, peer
    yield f"floor/{name}", "ms per episode", ours, floor


def best_rows(name: str) -> Iterator[Row]:
    """Whether a pixel costs `best` what it costs `pn`, as the reports' measure of work assumes."""
    params, work = load_params(paths.PARAMS), TRAINING[STUDY_WORK[name]]
    row, plain = params.best[name], params.studies[name].train
    # Centring is part of validation, which neither side does here.
    settings = row.settings | {"views": row.settings["views"] | {"centre": False}}
    best, pn = (
        replace(work, shape=Shape(way=s.way, shot=s.shot, query=s.query))
        for s in (row.train, plain)
    )
    pixels = [best.shape.images * settings["size"] ** 2, pn.shape.images * work.size**2]
    best = replace(best, episodes=work.episodes * pixels[1] // pixels[0])
    seconds = by_turns(
        Call("ours", "train", (best, "auto", settings)), Call("ours", "train", (pn, "auto"))
    )
    ours, peer = (1e9 * each / count for each, count in zip(seconds, pixels, strict=True))
    yield f"best-vs-pn/{name}", "ms per million pixels", ours, peer


def overhead_rows() -> Iterator[Row]:
    study, work = load_params(paths.PARAMS).studies["omniglot_5way"], TRAINING["omniglot-20way"]
    spent, episode = by_turns(
        Call("ours", "bookkeeping", (work, study)), Call("ours", "train", (work, "auto"))
    )
    training = episode * study.train.episodes * len(study.seeds)
    yield "overhead/tracking-and-checkpoints-vs-training", "s per stage", spent, training
    yield "overhead/help-vs-importing-torch", "s", *starts()
    yield "overhead/idle-repro-vs-empty-stages", "s", *idle_repros()


def evaluation_rows(name: str) -> Iterator[Row]:
    work = EVALUATION[name]
    ours, peer = by_turns(Call("ours", "evaluate", (work,)), Call("peer", "evaluate", (work,)))
    yield f"evaluate/{name}", "s per 10000 episodes", ours, peer


def maml_rows(name: str) -> Iterator[Row]:
    ours, plain = by_turns(*(Call("maml", side, (MAML[name],)) for side in ("ours", "plain")))
    yield f"maml/{name}", "ms per update", 1000 * ours, 1000 * plain


def transductive_rows(save: bool) -> Iterator[Row]:
    """For each study's `pn_m`, if tuned here. Accuracies get their own table."""
    import pandas as pd  # not at the top, which each timed process imports

    from benchmarks.transductive import PEERS, compare
    from pipeline.reporting.tables import to_csv

    params = load_params(paths.PARAMS)
    table = pd.DataFrame(
        outcome
        for name, study in params.studies.items()
        if "pn_m" in study.graph.encoders and paths.graph_choices(name, "pn_m").exists()
        for outcome in compare(params, name, "pn_m")
    )
    if table.empty:
        return
    if save:
        write_text(paths.REPORTS / "benchmark_transductive.csv", to_csv(table))
    else:
        print(table.drop(columns="encoder").round(2).to_string(index=False))
    for work, outcomes in table.groupby("work", sort=False):
        pace = outcomes.groupby("classifier").milliseconds.mean()
        for peer in PEERS:
            yield f"relation-vs-{peer}/{work}", "ms per episode", pace["relation"], pace[peer]


def main(only: str = "") -> None:
    workloads = {
        **{f"train/{name}": training_rows(name) for name in TRAINING},
        **{f"evaluate/{name}": evaluation_rows(name) for name in EVALUATION},
        **{f"maml/{name}": maml_rows(name) for name in MAML},
        **{f"best/{name}": best_rows(name) for name in STUDY_WORK},
        "overhead": overhead_rows(),
        "relation": transductive_rows(save=not only),
    }
    lines = (
        f"{work},{unit},{ours:.4g},{peer:.4g},{peer / ours:.2f}"
        for name, rows in workloads.items()
        if only in name
        for work, unit, ours, peer in rows
    )
    report("benchmark.csv", "work,unit,ours,peer,ratio", lines, save=not only)


if __name__ == "__main__":
    main(*sys.argv[1:])
