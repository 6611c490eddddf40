"""Figures of the embeddings of test images. Every method is shown on the same images."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from pipeline.config import Tsne
from pipeline.evaluation.clusters import Floats, pair_distances
from pipeline.reporting.canvas import colours, panels

_THESIS_PAIR = {"pn": "PN", "pn_m": "PN-M"}


def draw_tsne(
    samples: Mapping[str, Floats], names: list[str], tsne: Tsne, path: Path, caption: str
) -> None:
    """`samples` holds each method's (classes, samples, features)."""
    shown = [method for method in _THESIS_PAIR if method in samples] or list(samples)[:2]
    names = names[: tsne.classes]
    per_class = min(tsne.samples, samples[shown[0]].shape[1])
    labels = np.repeat(names, per_class)
    perplexity = min(tsne.perplexity, max((len(labels) - 1) // 3, 1))
    caption = (
        f"t-SNE (perplexity {perplexity:g}) of {len(names)} test classes × {per_class} images. "
    ) + caption
    palette = colours(names)
    with panels(path, len(shown), (5.2, 3.8), caption) as (figure, axes):
        for ax, method in zip(axes, shown, strict=True):
            embeddings = samples[method][: len(names), :per_class].reshape(len(labels), -1)
            layout = TSNE(perplexity=perplexity, random_state=tsne.seed)
            with threadpool_limits(1):  # or the picture depends on the number of cores
                x, y = layout.fit_transform(embeddings).T
            sns.scatterplot(x=x, y=y, hue=labels, palette=palette, s=22, legend=False, ax=ax)
            ax.set(title=_THESIS_PAIR.get(method, method), xticks=[], yticks=[])
            ax.set_aspect("equal", adjustable="datalim")
        dots = [Line2D([], [], marker="o", linestyle="", color=c) for c in palette.values()]
        figure.legend(dots, names, loc="outside right center", frameon=False, fontsize=7.5)


def draw_distances(
    samples: Mapping[str, Floats], margins: Mapping[str, float], path: Path, caption: str
) -> None:
    caption = "Euclidean distances between the embeddings of pairs of test images. " + caption
    with panels(path, len(samples), (2.3, 2.3), caption, columns=5) as (figure, axes):
        legend: dict[str, Artist] = {}
        for ax, (method, sample) in zip(axes, samples.items(), strict=True):
            kinds = dict(zip(("same class", "other class"), pair_distances(sample), strict=True))
            bins = np.linspace(0, max(distances.max() for distances in kinds.values()) or 1, 60)
            for (kind, distances), colour in zip(kinds.items(), ("C0", "C1"), strict=True):
                counts, _ = np.histogram(distances, bins)  # seaborn is slow on millions of values
                sns.histplot(
                    x=bins[:-1],
                    weights=counts,
                    bins=list(bins),
                    stat="density",
                    element="step",
                    color=colour,
                    alpha=0.4,
                    label=kind,
                    ax=ax,
                )
            if method in margins:
                ax.axvline(margins[method], color="black", linestyle="--", label="margin")
            ax.set(title=method, xlabel="distance", ylabel="", yticks=[])
            handles, labels = ax.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        figure.legend(
            legend.values(), list(legend), loc="outside upper center", ncols=3, frameon=False
        )
