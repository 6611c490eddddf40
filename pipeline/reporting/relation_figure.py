"""One episode's relations: those that are known, and those that propagation infers."""

from pathlib import Path

import numpy as np
import seaborn as sns

from pipeline.evaluation.graph_results import Example
from pipeline.reporting.canvas import panels


def draw_relations(example: Example, method: str, path: Path, caption: str) -> None:
    shape, targets = example.shape, np.array(example.targets)
    support = shape.way * shape.shot
    known = np.full_like(targets, np.nan)
    known[:support, :support] = targets[:support, :support]
    matrices = {
        "Known: the support's labels": known,
        "Targets: cosines fill the rest": targets,
        "Propagated": np.array(example.propagated),
    }
    caption = (
        f"The first {shape} test episode under {method}. Support samples and queries are "
        "each sorted by their true class, so a right answer shows as blocks on the diagonal. "
    ) + caption
    with panels(path, len(matrices), (3.5, 3.4), caption) as (figure, axes):
        for ax, (title, matrix) in zip(axes, matrices.items(), strict=True):
            sns.heatmap(matrix, vmin=-1, vmax=1, cmap="vlag", square=True, cbar=False, ax=ax)
            ax.axhline(support, color="black", linewidth=0.8)
            ax.axvline(support, color="black", linewidth=0.8)
            middles, names = [support / 2, (support + len(matrix)) / 2], ["support", "queries"]
            ax.set_xticks(middles, names, rotation=0)
            ax.set_yticks(middles, names, rotation=90, va="center")
            ax.set(title=title, facecolor="0.75")
            ax.grid(False)
        figure.colorbar(
            axes[-1].collections[0], ax=axes, shrink=0.7, label="relation (grey: unknown)"
        )
