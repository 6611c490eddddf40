"""The loop: it learns, repeats, resumes and stops."""

import errno
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from pipeline.cli import main
from pipeline.config import Validation
from pipeline.errors import UserError
from pipeline.evaluation.validation import validate
from pipeline.methods.losses import Prototypical
from pipeline.methods.registry import METHODS
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.loop import Trainer
from pipeline.training.runtime import Runtime
from tests.support import DEVICES, Watcher, needs_gpu, recipe, schedule
from tests.test_methods import SETTINGS

VALIDATION = Validation(way=10, shot=1, query=3, episodes=100, every=4, seed=1)


@pytest.fixture
def trainer(glyphs):
    def build(method=None, device="cpu", seed=0, precision="float32", **changes):
        runtime = Runtime(torch.device(device), precision)
        Runtime.start(precision)
        part = glyphs("train", device)
        return Trainer(method or Prototypical(), schedule(**changes), part, runtime, seed)

    return build


@pytest.fixture
def fit(glyphs, tmp_path):
    def run(trainer, name="state", key="key", watcher=None, validator=None, every=4):
        part = glyphs("validation", trainer.runtime.device.type)
        validator = validator or partial(validate, trainer.method, part, VALIDATION)
        curve = trainer.fit(
            validator, every, Checkpoint(tmp_path / name, key), watcher or Watcher()
        )
        return curve, weights(trainer.network)

    return run


def weights(encoder):
    return [value.cpu().numpy().tobytes() for value in encoder.state_dict().values()]


@pytest.mark.parametrize("name", SETTINGS)
def test_every_method_learns_glyphs(trainer, fit, name):
    method = METHODS[name](**SETTINGS[name])
    # A rate of nearly zero leaves the weights random, but lets batch norm's statistics settle.
    untrained, trained = (
        fit(
            trainer(method, episodes=200, way=10, query=1, halve_every=None, learning_rate=rate),
            str(rate),
            every=200,
        )[0][-1].accuracy
        for rate in (1e-12, 1e-3)
    )
    assert trained > untrained + 10


def test_a_seed_fixes_the_weights_and_leaves_global_state_alone(trainer, fit):
    state = torch.get_rng_state()
    assert fit(trainer(), "a") == fit(trainer(), "b") != fit(trainer(seed=1), "c")
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_an_interrupted_training_ends_as_an_unbroken_one(trainer, fit, device, precision):
    new = partial(trainer, device=device, precision=precision)
    with pytest.raises(KeyboardInterrupt):
        fit(new(), watcher=Watcher(interrupt_after=9))
    assert fit(new(), watcher=(watcher := Watcher())) == fit(new(), "unbroken")
    assert min(watcher.episodes) > 8


def test_a_full_disk_loses_only_the_last_stretch(trainer, fit, monkeypatch):
    writes, write_bytes = [], Path.write_bytes

    def fill_up(path, content):
        writes.append(write_bytes(path, content[:100] if writes else content))
        if len(writes) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        with pytest.raises(OSError, match="No space"):
            fit(trainer())
    assert fit(trainer(), watcher=(watcher := Watcher())) == fit(trainer(), "unbroken")
    assert watcher.episodes[0] == 5


def test_state_from_another_recipe_is_never_resumed(trainer, fit):
    fit(trainer(seed=1), key="old")
    assert fit(trainer(), key="new") == fit(trainer(), "fresh")


@pytest.mark.parametrize(("before", "resumes"), [(8, True), (6, False), (16, False)])
def test_a_longer_schedule_goes_on_from_a_shorter_one(trainer, fit, before, resumes):
    fit(trainer(episodes=before))
    assert fit(trainer(), watcher=(watcher := Watcher())) == fit(trainer(), "unbroken")
    assert watcher.episodes[0] == (9 if resumes else 1)


def test_a_changed_margin_is_another_course():
    assert recipe().course != recipe(settings={"margin": 0.6, "alpha": 0.2}).course


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "No space left.*goes on from here"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "Lower way, shot or query"),
    ],
)
def test_a_full_disk_or_memory_ends_in_one_line(error, words, monkeypatch):
    monkeypatch.setattr("pipeline.stages.train.train", Mock(side_effect=error))
    monkeypatch.setattr("sys.argv", ["fewshot", "train", "glyphs", "pn"])
    with pytest.raises(SystemExit, match=words):
        main()


def test_only_a_one_cycle_course_depends_on_its_length():
    longer, one_cycle = {"train": schedule(episodes=99)}, {"settings": {"one_cycle": True}}
    assert recipe().course == recipe(**longer).course != recipe(train=schedule(way=6)).course
    assert recipe(**one_cycle).course != recipe(**one_cycle, **longer).course


def test_the_best_checkpoint_is_kept_not_the_last(trainer, fit):
    seen = []

    def validator(encoder):
        seen.append(weights(encoder))
        return [50, 70, 60][len(seen) - 1]

    assert fit(trainer(), validator=validator)[1] == seen[1] != seen[2]


def test_the_rate_is_halved_on_schedule(trainer, fit):
    fit(halving := trainer(episodes=11, halve_every=5))
    assert halving.optimisers[0].param_groups[0]["lr"].item() == pytest.approx(1e-3 / 4)


def test_a_nan_loss_stops_at_once_with_its_episode(trainer, fit):
    watcher = Watcher()

    class Diverges(Prototypical):
        def loss(self, support, query):
            return super().loss(support, query) * (torch.nan if len(watcher.episodes) > 5 else 1)

    with pytest.raises(UserError, match="episode 7,"):
        fit(trainer(Diverges()), watcher=watcher)
    assert watcher.episodes[-1] == 6


@needs_gpu
def test_the_captured_gpu_step_follows_the_cpus_losses(trainer, fit):
    on_cpu, on_gpu = (fit(trainer(device=device), device)[0] for device in ("cpu", "cuda"))
    assert [p.loss for p in on_gpu] == pytest.approx([p.loss for p in on_cpu], rel=0.1)


def test_a_method_that_draws_at_random_resumes_exactly(trainer, fit):
    new = partial(trainer, METHODS["mn_fce"](scale=10, steps=2, tasks=2))
    with pytest.raises(KeyboardInterrupt):
        fit(new(), watcher=Watcher(interrupt_after=9))
    assert fit(new()) == fit(new(), "unbroken")
