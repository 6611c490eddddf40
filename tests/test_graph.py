"""The graph classifiers against SciPy, scikit-learn and their own objective."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.linalg import solve_sylvester
from scipy.sparse.csgraph import connected_components, laplacian
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

from pipeline.config import GraphSearch, GraphSettings, Shape
from pipeline.data.episodes import sample_episodes
from pipeline.evaluation.transductive import choose, count_each_correct
from pipeline.methods.classifiers import prototype
from pipeline.methods.graph import GRAPH_CLASSIFIERS, Graph, relation_targets, spreading
from tests.support import DEVICES

SETTINGS = GraphSettings(neighbours=6, width=0.3, centre=True, mu=0.3, sharpness=12)


def episodes(shots=(2, 2, 2), queries=5, noise=1.0, count=3, features=16):
    """Gaussian classes: support, membership, query, and the queries' labels."""
    random = torch.Generator().manual_seed(0)
    means = torch.randn(count, len(shots), features, generator=random, dtype=torch.float64)
    classes = torch.arange(len(shots))
    labels = classes.repeat_interleave(torch.tensor(shots)), classes.repeat_interleave(queries)
    support, query = (
        means[:, y] + noise * torch.randn(count, len(y), features, generator=random) for y in labels
    )
    return support, F.one_hot(labels[0]).double(), query, labels[1]


def case(name):
    support, membership, query, labels = episodes(
        **{"disconnected": {"noise": 0.05}, "uneven": {"shots": (1, 2, 5, 10, 20)}}.get(name, {})
    )
    if name == "duplicates":
        query[:, 1:4] = support[:, :1]
    return support, membership, query[:, :1] if name == "single query" else query, labels


CASES = ["plain", "disconnected", "duplicates", "single query", "uneven"]


@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("neighbours", [None, 4])
def test_the_graph_is_gaussian_affinities_and_their_normalised_laplacian(centre, neighbours):
    support, _, query, _ = episodes()
    graph = Graph(
        support, query, SETTINGS.model_copy(update={"centre": centre, "neighbours": neighbours})
    )
    nodes = torch.cat([support, query], dim=1)[1].numpy()
    nodes = normalize(nodes - centre * nodes.mean(0))
    joined = kneighbors_graph(nodes, neighbours or len(nodes) - 1).toarray()
    affinities = rbf_kernel(nodes, gamma=1 / SETTINGS.width) * (joined + joined.T) / 2
    np.testing.assert_allclose(graph.laplacian[1], laplacian(affinities, normed=True), atol=1e-12)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("mu", [0.01, 1.0])
def test_propagation_finds_the_objectives_optimum(name, mu):
    support, membership, query, _ = case(name)
    graph = Graph(support, query, SETTINGS)
    targets = relation_targets(graph, membership)
    solved = graph.propagate(targets, mu)
    assert name != "disconnected" or connected_components(graph.affinities[0].numpy())[0] == 3

    for f, y, lap in zip(solved, targets, graph.laplacian, strict=True):
        shifted = mu * np.eye(len(lap)) + lap.numpy()
        np.testing.assert_allclose(
            f, solve_sylvester(shifted, shifted, 2 * mu * y.numpy()), atol=1e-9
        )
        f = f.clone().requires_grad_()
        (mu * (f - y).square().sum() + (f.T @ lap @ f + f @ lap @ f.T).trace() / 2).backward()
        assert f.grad.abs().max() < 1e-10


def test_spreading_is_scikit_learns():
    support, membership, query, _ = episodes()
    graph = Graph(support, query, SETTINGS)
    ours = spreading(graph, membership, SETTINGS)[0]
    reference = LabelSpreading(
        lambda *_: graph.affinities[0].numpy().copy(),
        alpha=1 / (1 + SETTINGS.mu),
        tol=1e-12,
        max_iter=1000,
    ).fit(
        torch.cat([support, query], dim=1)[0].numpy(), [*membership.argmax(1).tolist(), *[-1] * 15]
    )
    np.testing.assert_allclose(
        ours / ours.sum(1, keepdim=True), reference.label_distributions_[6:], atol=1e-8
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("classifier", GRAPH_CLASSIFIERS.values())
@pytest.mark.parametrize("name", CASES)
def test_scores_do_not_depend_on_the_batch_the_order_or_the_precision(classifier, name, device):
    support, membership, query, labels = case(name)
    scores = classifier(Graph(support, query, SETTINGS), membership, SETTINGS)
    support, membership, query = (
        x.float().to(device) for x in (support[:1].flip(1), membership.flip(0), query[:1].flip(1))
    )
    reversed_alone = classifier(Graph(support, query, SETTINGS), membership, SETTINGS)

    torch.testing.assert_close(reversed_alone.flip(1).double().cpu(), scores[:1], atol=1e-3, rtol=0)
    assert name != "disconnected" or (scores.argmax(2) == labels).all()


@pytest.mark.parametrize("classifier", GRAPH_CLASSIFIERS.values())
@pytest.mark.parametrize("width", [1e-4, 0.3])
def test_identical_or_isolated_samples_give_finite_scores(classifier, width):
    support, membership, query, _ = (x.float() for x in episodes())
    support[0], query[0] = 1, 1
    settings = SETTINGS.model_copy(update={"width": width})
    assert classifier(Graph(support, query, settings), membership, settings).isfinite().all()


@pytest.mark.parametrize("classifier", GRAPH_CLASSIFIERS.values())
def test_uneven_shots_do_not_favour_the_large_classes(classifier):
    support, membership, query, labels = episodes((1, 2, 5, 10, 20), 15, noise=1.2, count=300)
    given = classifier(Graph(support, query, SETTINGS), membership, SETTINGS).argmax(2)
    shares = given.flatten().bincount() / given.numel()
    inductive = prototype(support, membership, query).argmax(2)

    assert shares.tolist() == pytest.approx([0.2] * 5, abs=0.03)
    assert (given == labels).sum() > (inductive == labels).sum()


def test_tuning_picks_each_classifiers_most_accurate_settings():
    embeddings = episodes((1,) * 8, queries=20, count=1)[2][0].float()
    sizes, shape = np.full(8, 20), Shape(way=4, shot=1, query=6)
    lists = SETTINGS.model_dump() | {"neighbours": [None], "width": [100, 0.3], "mu": [0.001, 0.3]}
    search = GraphSearch(encoders=[], validation_episodes=40, test_episodes=2, **lists)
    grid = search.grid
    chosen = {c.classifier: c.settings for c in choose(search, embeddings, sizes, 0, shape)}
    assert chosen["spreading"] == chosen["relation"] == grid[-1]

    candidates = [(name, settings) for settings in grid for name in GRAPH_CLASSIFIERS]
    together, *apart = (
        count_each_correct(some, embeddings, sample_episodes(sizes, shape, 0, 40))
        for some in (candidates, *([one] for one in candidates))
    )
    assert np.array_equal(together, np.concatenate(apart))
