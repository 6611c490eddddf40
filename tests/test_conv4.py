"""The fast encoder against a plain float32 Conv-4."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from pipeline.models.conv4 import Conv4
from pipeline.models.fused import training_pass
from pipeline.models.pooling import relu_pool
from tests.support import DEVICES


def twins(channels, device):
    """The fast network and a plain one, with the same weights and scales of either sign."""
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    fast, layers = Conv4(channels), []
    for block in fast.blocks:
        nn.init.normal_(block.norm.weight)
        nn.init.normal_(block.norm.bias, std=0.3)
        conv = nn.Conv2d(block.conv.in_channels, 64, 3, padding=1, bias=False)
        norm = nn.BatchNorm2d(64, momentum=0.01)
        conv.load_state_dict(block.conv.state_dict())
        norm.load_state_dict(block.norm.state_dict())
        layers += [conv, norm, nn.ReLU(), nn.MaxPool2d(2)]
    return fast.to(device), nn.Sequential(*layers, nn.Flatten()).to(device)


def pictures(count, channels, size, device):
    """Smooth, with a flat background: near-equal neighbours and exact ties, as in real images."""
    noise = torch.rand(count, channels, 7, 7, generator=torch.Generator().manual_seed(1))
    smooth = (F.interpolate(noise, size, mode="bicubic") * 2 - 0.8).clamp(0, 1)
    return smooth.to(device, memory_format=torch.channels_last)


def output_and_gradients(network, images, bfloat16=False):
    with torch.autocast(images.device.type, torch.bfloat16, bfloat16):
        output = network(images).float()
    (output - 1).square().mean().backward()
    return [output.detach(), *(parameter.grad for parameter in network.parameters())]


def relative_error(value, reference):
    return ((value - reference).norm() / reference.norm()).item()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("count", "channels", "size"), [(50, 1, 28), (6, 3, 84), (30, 3, 17)])
def test_float32_matches_the_plain_network(count, channels, size, device):
    fast, plain = twins(channels, device)
    images = pictures(count, channels, size, device)

    ours, theirs = output_and_gradients(fast, images), output_and_gradients(plain, images)
    assert relative_error(ours[0], theirs[0]) < 1e-4
    for gradient, reference in zip(ours[1:], theirs[1:], strict=True):
        assert relative_error(gradient, reference) < 5e-3  # rounding can flip a near-tie
    for buffer, reference in zip(fast.buffers(), plain.buffers(), strict=True):
        if buffer.is_floating_point():
            torch.testing.assert_close(buffer, reference)
    assert relative_error(fast.eval()(images), plain.eval()(images)) < 1e-5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("channels", "size"), [(1, 28), (3, 42)])
def test_bfloat16_is_as_close_to_float32_as_plain_autocast_is(channels, size, device):
    images = pictures(50, channels, size, device)
    fast, plain = twins(channels, device)
    exact = output_and_gradients(twins(channels, device)[1], images)
    ours = output_and_gradients(fast, images, bfloat16=True)
    theirs = output_and_gradients(plain, images, bfloat16=True)

    assert relative_error(ours[0], exact[0]) < 0.03
    for value, autocast, reference in zip(ours, theirs, exact, strict=True):
        assert relative_error(value, reference) < 1.5 * relative_error(autocast, reference) + 0.01


@pytest.mark.parametrize(("channels", "size"), [(1, 28), (3, 21)])
def test_the_pass_that_a_gpu_compiles_matches_the_plain_network(channels, size):
    fast, plain = (network.double() for network in twins(channels, "cpu"))
    fast.forward = lambda images: training_pass(fast.layers, images).flatten(1)
    images = pictures(10, channels, size, "cpu").double()
    ours, theirs = output_and_gradients(fast, images), output_and_gradients(plain, images)
    torch.testing.assert_close([*ours, *fast.buffers()], [*theirs, *plain.buffers()])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(("height", "width"), [(2, 2), (7, 4), (6, 9), (3, 3)])
def test_pooling_equals_torchs_own(dtype, height, width):
    torch.manual_seed(0)
    distinct = torch.rand(3, 5, height * width).argsort(2) - height * width / 2 + 0.25
    maps = distinct.view(3, 5, height, width).to(dtype).requires_grad_()
    ours, theirs = relu_pool(maps), F.max_pool2d(maps.relu(), 2)
    upstream = torch.randn_like(theirs)

    assert torch.equal(ours, theirs)
    assert torch.equal(*(torch.autograd.grad(y, maps, upstream)[0] for y in (ours, theirs)))


def test_a_tie_sends_the_gradient_to_one_place():
    maps = torch.ones(1, 1, 2, 2, requires_grad=True)
    relu_pool(maps).sum().backward()
    assert maps.grad.flatten().tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("sign", [1, -1])
def test_pooling_does_not_hide_nan_weights(sign):
    maps = torch.full((1, 1, 2, 2), torch.nan).copysign(torch.tensor(sign))
    assert relu_pool(maps).isnan().all()


def test_an_embedding_does_not_depend_on_its_batch():
    fast, _ = twins(1, "cpu")
    images = pictures(300, 1, 28, "cpu")
    torch.testing.assert_close(fast.eval()(images)[-1:], fast(images[-1:]))
