"""Times every workload on both sides, and writes reports/benchmark.csv."""

import sys
from collections.abc import Callable, Iterator

from benchmarks.turns import Call, by_turns
from benchmarks.workloads import EVALUATION, TRAINING
from pipeline.files import write_text
from pipeline.paths import REPORTS

Row = tuple[str, str, float, float]  # work, unit, ours, peer


def training_rows(name: str) -> Iterator[Row]:
    work = TRAINING[name]
    ours, float32, peer, tuned_peer = (
        1000 * seconds
        for seconds in by_turns(
            Call("ours", "train", (work, "auto")),
            Call("ours", "train", (work, "float32")),
            Call("peer", "train", (work,)),
            Call("peer", "train", (work,), our_allocator=True),
        )
    )
    yield f"train/{name}", "ms per episode", ours, peer
    yield f"train-same-allocator/{name}", "ms per episode", ours, tuned_peer
    yield f"train-float32/{name}", "ms per episode", float32, peer


def evaluation_rows(name: str) -> Iterator[Row]:
    work = EVALUATION[name]
    ours, peer = by_turns(Call("ours", "evaluate", (work,)), Call("peer", "evaluate", (work,)))
    yield f"evaluate/{name}", "s per 10000 episodes", ours, peer


def main(only: str = "") -> None:
    """With an argument, print the rows of the workloads whose names contain it, and save none."""
    jobs: list[tuple[Callable[[str], Iterator[Row]], str]] = [
        *((training_rows, name) for name in TRAINING),
        *((evaluation_rows, name) for name in EVALUATION),
    ]
    lines = ["work,unit,ours,peer,ratio"]
    print(lines[0])
    for rows, name in jobs:
        for work, unit, ours, peer in rows(name) if only in name else ():
            lines.append(f"{work},{unit},{ours:.4g},{peer:.4g},{peer / ours:.2f}")
            print(lines[-1], flush=True)
    if not only:
        write_text(REPORTS / "benchmark.csv", "\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
