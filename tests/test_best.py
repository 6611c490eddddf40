"""Our own recipe: its parts against plain references, and the whole through DVC."""

from functools import partial

import pandas as pd
import pytest
import torch
import torch.nn.functional as F

from pipeline.best.jitter import jittered
from pipeline.best.muon import FilterMuon
from pipeline.best.trainer import BestTrainer
from pipeline.config import Validation
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.validation import validate
from pipeline.methods.best import Best, Jitter, Viewer, Views
from pipeline.records import CurvePoint, TrainingRecord
from pipeline.reporting.ablation import final_table, first_to_match, pace_table
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.runtime import Runtime
from tests.support import DEVICES, Watcher, edit_params, recipe, schedule

STILL = {"crop": 1, "zoom": 0, "stretch": 0, "shift": 0, "degrees": 0, "colour": 0}
ONE_VIEW = {"sizes": [28], "turns": False, "mirror": False, "regions": 1, "centre": False}
SETTINGS = {
    "objective": {"margin": 0.5, "alpha": 0.2},
    "muon_rate": 0.02,
    "weight_decay": 0.05,
    "one_cycle": True,
    "size": 24,
    "jitter": STILL | {"zoom": 0.1, "stretch": 0.1, "shift": 0.05, "degrees": 10, "colour": 0.1},
    "mirrored": "new_class",
    "views": ONE_VIEW | {"sizes": [24, 32], "regions": 2, "centre": True},
}
CLASSES = {"objective": {"scale": 16}}


@pytest.fixture
def trainer(glyphs):
    def build(settings, device="cpu", **changes):
        plan = schedule(**{"halve_every": None, "learning_rate": 0.01} | changes)
        runtime = Runtime(torch.device(device), "float32")
        return BestTrainer(Best(**SETTINGS | settings), plan, glyphs("train", device), runtime, 0)

    return build


def test_no_jitter_is_a_resize_and_a_flip():
    images, mirror = torch.rand(2, 3, 32, 32), torch.tensor([False, True])
    expected = F.interpolate(torch.stack([images[0], images[1].flip(2)]), 16, mode="bilinear")
    torch.testing.assert_close(jittered(images, Jitter(**STILL), mirror, 16, False), expected)
    middle = jittered(images, Jitter(**STILL | {"crop": 0.5}), mirror, 16, False)
    torch.testing.assert_close(middle[0], images[0, :, 8:24, 8:24])


@pytest.mark.parametrize(
    ("change", "measure", "most"),
    [
        ({"shift": 0.1}, lambda spot: (spot.real - 12) / 65, 0.1),
        ({"degrees": 20}, lambda spot: spot.angle().rad2deg(), 20),
        ({"zoom": 0.3}, lambda spot: (spot.abs() / 12).log(), 0.3),
    ],
)
def test_jitter_reaches_its_stated_limit_either_way(change, measure, most):
    torch.manual_seed(0)
    images = torch.zeros(500, 1, 65, 65)
    images[..., 31:34, 43:46] = 1  # 12 pixels right of the middle
    moved = jittered(images, Jitter(**STILL | change), torch.tensor(False), 65, True)[:, 0]
    offsets = torch.arange(65.0) - 32
    spots = (moved * (offsets + 1j * offsets[:, None])).sum((1, 2)) / moved.sum((1, 2))
    assert list(map(float, measure(spots).aminmax())) == pytest.approx([-most, most], rel=0.07)


def test_colour_jitter_scales_brightness_within_its_limit_and_keeps_grey_grey():
    torch.manual_seed(0)
    images, jitter = torch.full((300, 3, 16, 16), 0.5), Jitter(**STILL | {"colour": 0.4})
    changed = jittered(images, jitter, torch.tensor(False), 16, False)
    assert changed.flatten(1).std(1).max() < 1e-6
    assert list(map(float, changed.aminmax())) == pytest.approx([0.3, 0.7], abs=0.01)


def test_muon_steps_filters_along_the_gradients_polar_factor():
    torch.manual_seed(0)
    filters = torch.zeros(8, 4, 3, 3).to(memory_format=torch.channels_last)
    filters.grad = torch.randn_like(filters) * torch.arange(1, 9).view(8, 1, 1, 1)
    FilterMuon([filters], rate=1, weight_decay=0).step()
    left, _, right = torch.linalg.svd(filters.grad.flatten(1), full_matrices=False)
    step = left.T @ -filters.flatten(1) @ right.T
    # Its few iterations leave each singular value near 1, and not at it.
    torch.testing.assert_close(step, torch.eye(8), atol=0.35, rtol=0)


def test_an_embedding_joins_its_views_and_ignores_the_batch():
    torch.manual_seed(0)
    images = torch.rand(5, 1, 32, 32)
    turning = Viewer(1, Views(**ONE_VIEW | {"sizes": [32], "turns": True})).eval()
    maps = [turning.backbone(images.rot90(turn, (2, 3))).view(5, 64, 4) for turn in range(4)]
    expected = torch.cat([F.normalize(each.mean(2)) for each in maps], dim=1) / 2
    torch.testing.assert_close(turning(images), expected)
    torch.testing.assert_close(turning(images[-1:]), expected[-1:])

    mirroring = Viewer(1, Views(**SETTINGS["views"] | {"mirror": True})).eval()
    torch.testing.assert_close(mirroring(images), mirroring(images.flip(3)))


def test_the_rates_rise_for_a_tenth_and_fall_to_zero(trainer):
    factors = list(map(trainer({}, episodes=1000)._rate_factor, (0, 50, 100, 550, 999)))
    assert factors == pytest.approx([0, 0.5, 1, 0.5, 0], abs=0.01)


def test_a_mirrored_class_is_mirrored_in_its_support_and_its_queries(trainer):
    torch.manual_seed(0)
    flips = trainer({}, way=40, shot=2, query=3)._mirror()
    by_class = torch.cat([flips[:80].view(40, 2), flips[80:].view(40, 3)], dim=1)
    assert set(by_class.sum(1).tolist()) == {0, 5}


def test_positions_give_their_classes(glyphs):
    part = glyphs("train", quarter_turns=True)
    expected = torch.repeat_interleave(torch.from_numpy(part.class_sizes))
    assert torch.equal(part.classes(torch.arange(len(part))), expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("settings", [{}, CLASSES, {"muon_rate": None, "mirrored": "never"}])
def test_it_learns_glyphs_and_is_centred_on_training_images(
    trainer, glyphs, tmp_path, settings, device
):
    learner = trainer(settings, device, episodes=120, way=16, query=1)
    episodes = Validation(way=10, shot=1, query=3, episodes=100, every=120, seed=1)
    validator = partial(validate, learner.method, glyphs("validation", device), episodes)
    untrained = learner._validate(validator)
    [point] = learner.fit(validator, 120, Checkpoint(tmp_path / "state", ""), Watcher())
    assert point.accuracy > untrained + 10
    assert embed(learner.network, learner.part).mean(0).norm() < 0.15


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("settings", [{"views": ONE_VIEW}, CLASSES])
def test_it_resumes_exactly(trainer, tmp_path, settings, device):
    def fit(name, watcher):
        learner = trainer(settings, device)
        curve = learner.fit(lambda _: 0, 4, Checkpoint(tmp_path / name, ""), watcher)
        return curve, [value.tolist() for value in learner.network.state_dict().values()]

    with pytest.raises(KeyboardInterrupt):
        fit("broken", Watcher(interrupt_after=9))
    assert fit("broken", Watcher()) == fit("unbroken", Watcher())


def test_pace_counts_pixels_until_the_mean_over_seeds_matches_pn():
    def run(curve, seed=0, **settings):
        points = [CurvePoint(episode=e, loss=1, accuracy=a) for e, a in curve.items()]
        made = recipe(train=schedule(episodes=max(curve)), settings=settings, seed=seed)
        return TrainingRecord(recipe=made, curve=points)

    ours = [run({10: 95, 40: 91, 80: 99}, size=16), run({10: 80, 40: 90, 80: 97}, 1, size=16)]
    records = {"full": {"pn": [run({50: 90, 100: 89})], "best": ours}}
    pace = pace_table(records, image_size=32)
    assert (first_to_match(pace).work, first_to_match(pace).accuracy) == (10, 90.5)
    assert final_table(pace)[["work", "accuracy"]].to_numpy().tolist() == [[100, 90], [20, 98]]
    records["full"]["pn"] = [run({100: 99.5})]
    assert first_to_match(pace_table(records, 32)) is None


def test_a_row_gets_its_pages_and_its_runs(project):
    row = {
        "seeds": [0],
        "train": schedule(episodes=60, way=16, query=1).model_dump() | {"halve_every": None},
        "validate_every": 30,
        "settings": SETTINGS,
        "ablation": {"episodes": 10, "seeds": [0], "variants": {"plain": {"views": ONE_VIEW}}},
    }
    edit_params(project.folder, {"best.glyphs": row})
    project.run("dvc", "repro", "report_best@glyphs", "report_ablation@glyphs")
    project.run("dvc", "repro", "--single-item", "overview")

    results = pd.read_csv(project.folder / "reports/results.csv").query("row == 'best'")
    assert set(results.classifier) == {"prototype", "spreading", "relation"}
    assert (results.accuracy > 2 * 100 / results.way).all()
    assert "(glyphs/best/README.md)" in (project.folder / "reports/README.md").read_text()
    table = pd.read_csv(project.folder / "reports/glyphs/best/validation.csv", index_col="name")
    assert list(table.index) == ["pn", "pn_m", "best", "whole", "plain"]
    assert table.work["best"] == pytest.approx(100 * 60 * 32 * 24**2 / (40 * 50 * 28**2), abs=0.01)
    plain, full, whole = project.tracked()[1][:3]
    assert [run.info.run_name[:10] for run in (plain, whole)] == ["best plain", "best whole"]
    assert "test/5way_1shot" in full.data.metrics
    assert "| glyphs | best | relation |" in project.run("fewshot", "compare", "HEAD")
