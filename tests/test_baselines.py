"""The substance of the other baselines."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import distributions, nn

from pipeline.config import Shape, Validation
from pipeline.evaluation.validation import validate
from pipeline.methods.baselines import meta_lstm, statistician
from pipeline.methods.baselines.learner import Learner
from pipeline.methods.registry import build_method
from pipeline.preprocessing import Preprocessing
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime
from tests.support import DEVICES, Watcher, schedule

SETTINGS = {
    "siamese": {},
    "mn_fce": {"scale": 10, "steps": 3, "tasks": 2},
    "statistician": {"filters": 16, "warm_up": 200},
    "maml": {
        **{"filters": 16, "strided": True, "tasks": 4, "first_order": False},
        **{"inner_rate": 0.5, "inner_steps": 2, "test_steps": 3, "query_statistics": False},
    },
    "meta_lstm": {"updates": 3},
}
SHAPE = Shape(way=3, shot=2, query=2)
SMALL = Preprocessing(size=16, channels=1, invert=False)


def built(name, **changes):
    torch.manual_seed(0)
    method = build_method(name, SETTINGS[name] | changes)
    return method, method.network(method.architecture(SHAPE.way), SMALL)


def episodes(count=1):
    return torch.rand(count, SHAPE.images, 1, 16, 16, generator=torch.Generator().manual_seed(1))


def support_and_query(network):
    with torch.no_grad():
        embeddings = network.eval()(episodes()[0])
    return embeddings[:6].view(1, 3, 2, -1), embeddings[None, 6:]


def gradient_vector(method, network, images):
    loss = method.training_loss(network, images, SHAPE)
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(network.parameters()))])


@pytest.mark.parametrize("strided", [True, False])
def test_the_learner_is_a_plain_convolutional_network(strided):
    learner, layers = Learner(SMALL, way=3, filters=8, strided=strided), []
    for width in (1, 8, 8, 8):
        layers += [nn.Conv2d(width, 8, 3, 1 + strided, 1, bias=False), nn.BatchNorm2d(8), nn.ReLU()]
        layers += [] if strided else [nn.MaxPool2d(2)]
    plain = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))
    [images] = episodes()
    logits = learner.logits(list(plain.parameters()), learner(images))
    torch.testing.assert_close(logits, plain(images), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("strided", [True, False])
def test_mamls_meta_gradient_matches_finite_differences(strided):
    method, network = built("maml", strided=strided, inner_rate=0.1)
    images, start = (
        episodes(2).double(),
        nn.utils.parameters_to_vector(network.double().parameters()),
    )
    direction = F.normalize(torch.randn_like(start), dim=0)
    slope = gradient_vector(method, network, images) @ direction
    first_order = method.model_copy(update={"first_order": True})
    first_order_slope = gradient_vector(first_order, network, images) @ direction

    def loss_at(step):
        nn.utils.vector_to_parameters(start + step * direction, network.parameters())
        return method.training_loss(network, images, SHAPE).item()

    assert slope.item() == pytest.approx((loss_at(1e-7) - loss_at(-1e-7)) / 2e-7, rel=1e-4)
    assert first_order_slope.item() != pytest.approx(slope.item(), rel=1e-2)


def test_first_order_maml_takes_the_query_gradient_at_the_adapted_weights():
    method, network = built("maml", first_order=True)
    images, labels = episodes().double(), torch.arange(3).repeat_interleave(2)
    ours = gradient_vector(method, network.double(), images)

    support, query = network(images[0]).split(6)
    weights = list(network.start)
    optimiser = torch.optim.SGD(weights, method.inner_rate)
    for _ in range(method.inner_steps):
        F.cross_entropy(network.logits(weights, support), labels).backward()
        optimiser.step()
        optimiser.zero_grad()
    loss = F.cross_entropy(network.query_logits(weights, support, query), labels)
    torch.testing.assert_close(
        ours, torch.cat([g.flatten() for g in torch.autograd.grad(loss, weights)])
    )


def test_mamls_batched_tasks_equal_a_loop_over_them():
    method, network = built("maml")
    images = episodes(3).double()
    one_by_one = [gradient_vector(method, network.double(), task[None]) for task in images]
    torch.testing.assert_close(gradient_vector(method, network, images), sum(one_by_one) / 3)


@pytest.mark.parametrize(
    ("name", "changes"), [*((name, {}) for name in SETTINGS), ("maml", {"query_statistics": True})]
)
def test_only_a_method_labelled_transductive_sees_the_other_queries(name, changes):
    method, network = built(name, **changes)
    support, query = support_and_query(network)
    together, apart = (method.classify(network, support, q)[:, :2] for q in (query, query[:, :2]))
    assert torch.allclose(together, apart, atol=1e-4) != method.transductive
    assert method.transductive == bool(changes)


def test_the_lstm_learner_is_sgd_when_its_gates_are_fixed():
    method, network = built("meta_lstm")
    with torch.no_grad():
        network.rule.gate_weights.zero_()
        network.rule.gate_biases.copy_(torch.tensor([[50], [math.log(0.02 / 0.98)]]))
    support = support_and_query(network)[0][0]
    adapted = method.adapt(network, support)

    weights, labels = list(network.start), torch.arange(3).repeat_interleave(2)
    optimiser = torch.optim.SGD(weights, 0.02)
    for _ in range(method.updates):
        optimiser.zero_grad()
        F.cross_entropy(network.logits(weights, support.flatten(0, 1)), labels).backward()
        optimiser.step()
    torch.testing.assert_close(adapted, [weight.data for weight in weights], atol=1e-4, rtol=1e-4)


def test_the_update_rules_lstm_is_torchs():
    rule = meta_lstm.UpdateRule()
    signals, output, cell = torch.randn(4, 9), torch.randn(20, 9), torch.randn(20, 9)
    expected = [state.T for state in rule.lstm(signals.T, (output.T, cell.T))]
    torch.testing.assert_close(list(rule._lstm_step(signals, output, cell)), expected)


@pytest.mark.parametrize("x", [3.0, -0.2, 1e-4, -1e-5, 0.0])
def test_gradients_are_coded_as_in_the_paper(x):
    large = abs(x) > math.exp(-10)
    expected = [math.log(abs(x)) / 10, math.copysign(1, x)] if large else [-1, x * math.exp(10)]
    assert meta_lstm.encode(torch.tensor([x])).flatten().tolist() == pytest.approx(expected)


def normal(gaussian):
    return distributions.Normal(gaussian.mean, (gaussian.log_variance / 2).exp())


def test_the_statistician_scores_by_the_kl_from_the_support_to_the_query():
    method, network = built("statistician")
    network.eval()
    support, query = torch.randn(1, 3, 2, 256) * 20, torch.randn(1, 4, 256) * 20
    expected = [
        [
            -distributions.kl_divergence(
                normal(network.set_posterior(members)), normal(network.set_posterior(one[None]))
            ).sum()
            for members in support[0]
        ]
        for one in query[0]
    ]
    scores = method.classify(network, support, query)[0]
    torch.testing.assert_close(
        scores, torch.stack(list(map(torch.stack, expected))), rtol=1e-3, atol=1e-3
    )


def test_the_statisticians_loss_is_the_negative_evidence_bound():
    method, network = built("statistician", warm_up=1)
    seen, images = {}, episodes()
    for name in ("set_head", "image_head", "prior_head", "decoder"):
        module = getattr(network, name)
        module.register_forward_hook(lambda _, __, output, name=name: seen.update({name: output}))
    loss = method.training_loss(network, images, SHAPE)

    c, z, prior = (
        normal(statistician.Gaussian.of(seen[f"{n}_head"])) for n in ("set", "image", "prior")
    )
    by_set = images[0, [0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11]]
    pixels = distributions.Bernoulli(logits=seen["decoder"], validate_args=False)
    bound = (
        pixels.log_prob(by_set).sum()
        - distributions.kl_divergence(z, prior).sum()
        - distributions.kl_divergence(c, distributions.Normal(0, 1)).sum()
    )
    assert c.batch_shape == (3, 512)
    assert loss.item() == pytest.approx(-bound.item() / 12, rel=1e-5)


def test_the_fast_elu_is_torchs():
    x = torch.randn(1000, requires_grad=True)
    ours, theirs = statistician.Elu()(x), F.elu(x)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))


def test_the_siamese_loss_weighs_both_kinds_of_pair_alike():
    method, network = built("siamese")
    labels, losses = [0, 0, 1, 1, 2, 2] * 2, {True: [], False: []}
    embeddings = network(episodes()[0])
    for a in range(12):
        for b in range(a):
            same = torch.sigmoid(
                network.weights @ (embeddings[a] - embeddings[b]).abs() + network.bias
            )
            losses[labels[a] == labels[b]].append(
                -(same if labels[a] == labels[b] else 1 - same).log()
            )
    expected = sum(sum(kind) / len(kind) for kind in losses.values()) / 2
    torch.testing.assert_close(method.training_loss(network, episodes(), SHAPE), expected)


def test_full_context_leaves_plain_matching_when_its_lstms_are_silent():
    method, network = built("mn_fce")
    support, query = support_and_query(network)
    plain = build_method("mn", {"scale": 10}).logits(
        F.normalize(support, dim=3), F.normalize(query, dim=2)
    )
    assert not torch.allclose(method.classify(network, support, query), plain, atol=1e-2)
    for layer in (network.support_lstm, network.from_query, network.from_state):
        for weight in layer.parameters():
            nn.init.zeros_(weight)
    torch.testing.assert_close(method.classify(network, support, query), plain)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("siamese", {"episodes": 300, "way": 10}),
        ("mn_fce", {"episodes": 400}),
        ("statistician", {"episodes": 400, "way": 12, "query": 3}),
        ("maml", {"episodes": 600}),
        ("meta_lstm", {"episodes": 200}),
    ],
)
def test_it_learns_glyphs_well_above_an_untrained_network(glyphs, tmp_path, name, changes, device):
    method = build_method(name, SETTINGS[name])
    plan = schedule(**changes, halve_every=None, learning_rate=3e-3)
    runtime = Runtime(torch.device(device), Runtime.start("auto").precision)
    trainer = Trainer(method, plan, glyphs("train", device), runtime, seed=0)
    shape = Validation(way=5, shot=1, query=5, episodes=60, every=plan.episodes, seed=0)

    def accuracy(network):
        return validate(method, glyphs("validation", device), shape, network)

    untrained = accuracy(trainer.network.eval())
    [trained] = trainer.fit(accuracy, plan.episodes, Checkpoint(tmp_path / "state", ""), Watcher())
    assert trained.accuracy > untrained + 10
