"""Losses and classifiers against slow loops written from the formulas."""

import math
from statistics import mean

import pytest
import torch
import torch.nn.functional as F
from sklearn.neighbors import NearestCentroid

from pipeline.methods.classifiers import classifier_of, prototype
from pipeline.methods.registry import build_method

WAY, QUERY = 4, 3
SETTINGS = {
    "pn": {},
    "pn_unit": {"scale": 7},
    "pn_m": {"margin": 1.3, "alpha": 0.3},
    "mn": {"scale": 14},
    "mn_m": {"margin": 1.3, "alpha": 0.3, "scale": 14},
}


def method(name):
    return build_method(name, SETTINGS[name])


def episode(seed, shot):
    values = torch.randn(WAY * (shot + QUERY), 5, generator=torch.Generator().manual_seed(seed))
    support, query = F.normalize(values.double()).tensor_split([WAY * shot])
    return support.view(WAY, shot, -1), query


def loss_of_one_query(name, support, query, own):
    settings = SETTINGS[name]
    if name == "mn":
        weights = [sum(math.exp(settings["scale"] * (s @ query)) for s in c) for c in support]
        return -math.log(weights[own] / sum(weights))
    anchors = support if name == "mn_m" else [[samples.mean(0)] for samples in support]
    distances = [[math.dist(anchor, query) for anchor in group] for group in anchors]
    if "margin" not in settings:
        weights = [math.exp(-settings.get("scale", 1) * d**2) for (d,) in distances]
        return -math.log(weights[own] / sum(weights))
    pull = mean(d**2 for d in distances.pop(own))
    push = sum(mean(max(0, settings["margin"] - d) ** 2 for d in group) for group in distances)
    return settings["alpha"] * pull + (1 - settings["alpha"]) * push


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize(("seed", "shot"), [(0, 1), (1, 2), (2, 5)])
def test_loss_follows_its_formula(name, seed, shot):
    support, query = episode(seed, shot)
    expected = mean(loss_of_one_query(name, support, q, i // QUERY) for i, q in enumerate(query))
    assert method(name).loss(support, query).item() == pytest.approx(expected)


@pytest.mark.parametrize("name", SETTINGS)
def test_gradient_matches_finite_differences(name):
    inputs = [tensor.clone().requires_grad_() for tensor in episode(0, 2)]
    assert torch.autograd.gradcheck(method(name).loss, inputs)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_query_on_a_prototype_gives_a_finite_loss_and_gradient(name):
    embeddings = torch.full((2 * WAY, 4), 0.5, requires_grad=True)
    loss = method(name).loss(embeddings[:WAY, None], embeddings[WAY:])
    loss.backward()
    assert loss.isfinite()
    assert embeddings.grad.isfinite().all()


@pytest.mark.parametrize(("first", "second"), [("mn_m", "pn_m"), ("mn", "pn_unit")])
def test_matching_and_prototypical_coincide_at_one_shot(first, second):
    torch.testing.assert_close(*(method(name).loss(*episode(0, 1)) for name in (first, second)))


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("seed", range(3))
def test_classifier_agrees_with_validation_and_ignores_other_queries(name, seed):
    support, query = episode(seed, 3)
    membership = torch.eye(WAY).double().repeat_interleave(3, dim=0)
    classify, samples = classifier_of(method(name)), support.flatten(0, 1)[None]

    together = classify(samples, membership, query[None])[0]
    alone = torch.cat([classify(samples, membership, q[None, None])[0] for q in query])
    torch.testing.assert_close(together, alone)
    assert torch.equal(together.argmax(1), method(name).logits(support, query).argmax(1))


def test_prototype_is_scikit_learns_nearest_centroid_with_uneven_shots():
    torch.manual_seed(0)
    labels = torch.arange(4).repeat_interleave(torch.tensor([1, 2, 5, 20]))
    support, query = torch.randn(len(labels), 6), torch.randn(200, 6)
    scores = prototype(support[None], F.one_hot(labels).float(), query[None])[0]
    expected = NearestCentroid().fit(support.numpy(), labels.numpy()).predict(query.numpy())
    assert scores.argmax(1).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SETTINGS)
def test_scores_do_not_depend_on_the_order_of_samples_or_classes(name, seed):
    torch.manual_seed(seed)
    way, samples, queries = torch.randint(2, 6, [3]).mul(torch.tensor([1, 6, 3])).tolist()
    support, query = (F.normalize(torch.randn(1, n, 8), dim=2) for n in (samples, queries))
    membership = F.one_hot(torch.arange(samples) % way).float()
    by_class, by_sample, by_query = map(torch.randperm, (way, samples, queries))
    classify = classifier_of(build_method(name, SETTINGS[name]))

    shuffled = classify(
        support[:, by_sample], membership[by_sample][:, by_class], query[:, by_query]
    )
    torch.testing.assert_close(
        shuffled, classify(support, membership, query)[:, by_query][..., by_class]
    )
