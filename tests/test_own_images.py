"""A study from a user's folder, with Conv-4 and with a pretrained encoder."""

import json
import shutil
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from pipeline.cli import app
from pipeline.data.decoding import preprocess
from pipeline.data.parts import to_network_input
from pipeline.data.sources.glyphs import CHARACTERS, FONTS
from pipeline.data.sources.own_folder import own_folder
from pipeline.errors import UserError
from pipeline.methods.registry import load_model
from pipeline.models.pretrained import load_pretrained
from pipeline.new_project import init
from pipeline.reporting.markdown import escape
from pipeline.stages import fetch, prepare, split, train
from pipeline.stages.preflight import checked_params
from tests.support import (
    AWKWARD_NAMES,
    ROOT,
    Project,
    edit_params,
    encoded,
    noise,
    write,
    write_letters,
)

DATASET = """
  mine:
    source: my pictures
    images: {size: 16, colour: rgb}
    split: {seed: 0, train: 4, validation: 3}
    quarter_turns: false
"""
STUDY = """
  mine:
    dataset: mine
    seeds: [0]
    train: {way: 3, shot: 1, query: 2, episodes: 4, learning_rate: 1e-3, halve_every: null,
      precision: auto}
    validation: {way: 3, shot: 1, query: 2, episodes: 20, every: 2, seed: 1}
    test: {way: 3, shot: 1, query: 3, episodes: 50, seed: 2}
    graph: {encoders: [pn_m], validation_episodes: 10, test_episodes: 20, neighbours: 5,
      width: 0.15, centre: true, mu: 0.3, sharpness: 12}
    methods: {pn_m: {margin: 0.5, alpha: 0.2}}
"""


def files(folder, *names):
    for name in names:
        write(folder / name, b"")
    return folder


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A new project, edited as the docs say, with ten classes of uneven size."""
    init(folder := tmp_path / "project")
    for number, name in enumerate([*AWKWARD_NAMES, "group/a", "group/b", "other/a"]):
        write_letters(folder / "my pictures", {name: CHARACTERS[number]}, FONTS[: 4 + number % 3])
    params = (folder / "params.yaml").read_text().replace("[pn, pn_unit, pn_m, mn, mn_m]", "[pn_m]")
    params = params.replace("\nstudies:", DATASET + "studies:")
    params = params.replace("\nsearches:", STUDY + "searches:")
    (folder / "params.yaml").write_text(params)
    monkeypatch.chdir(folder)
    yield Project(folder)
    fetch.open_source.cache_clear()


def test_litter_is_ignored_and_an_unreadable_format_is_not(tmp_path):
    litter = [
        ".DS_Store",
        "README.md",
        "a/Thumbs.db",
        "a/._1.jpg",
        "a/.ipynb_checkpoints/1.png",
        "__MACOSX/a/1.png",
    ]
    source = own_folder(files(tmp_path, "a/1.JPEG", "a/2.heic", "License/b/1.png", *litter))
    assert (source.class_sizes, source.given_split) == ({"a": 2, "License/b": 1}, None)


def test_ready_made_parts_are_a_split(tmp_path):
    source = own_folder(
        files(tmp_path, "train/a/1.png", "train/b/1.png", "val/c/1.png", "Test/d/1.png")
    )
    assert source.given_split == {
        "train": ["train/a", "train/b"],
        "validation": ["val/c"],
        "test": ["Test/d"],
    }


def test_parts_that_share_classes_are_merged_so_that_none_leaks(tmp_path):
    source = own_folder(files(tmp_path, "train/a/1.png", "train/b/1.png", "test/a/1.png"))
    assert (source.class_sizes, source.given_split) == ({"a": 2, "b": 1}, None)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.png", "b/1.png", "x.png"], "x.png outside"),
        (["a/1.png"], "two or more"),
        (["train/cat/1.png", "val/cat/1.png", "test/1.png"], "train/cat, val/cat"),
        (["x/seg_train/cat/1.png", "x/seg_test/cat/1.png"], "one class in several parts"),
        (["a/caf\udce9.png", "b/1.png"], "aren't UTF-8"),
    ],
)
def test_a_folder_that_is_no_set_of_classes_is_refused(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        own_folder(files(tmp_path, *names))


def test_a_small_class_is_named_before_any_training(mine):
    for path in sorted((mine.folder / "my pictures").glob("*/*.png"))[1:4]:
        path.unlink()
    with pytest.raises(
        UserError, match=r"studies.mine.\w+: shot \+ query needs \d images.*\$x\$ has 2"
    ):
        checked_params()


def test_other_studies_run_where_the_folder_is_absent(mine):
    shutil.rmtree(mine.folder / "my pictures")
    assert "glyphs" in checked_params().studies
    with pytest.raises(UserError, match="no folder my pictures"):
        fetch.fetch("mine")


def test_a_folder_gets_a_report_and_a_new_image_makes_it_stale(mine):
    pictures = mine.folder / "my pictures"
    write(pictures / "NA/copy.png", next((pictures / "001").iterdir()).read_bytes())
    mine.run("dvc", "repro", "report@mine")
    page = (mine.folder / "reports/mine/README.md").read_text()

    assert [name for name in AWKWARD_NAMES if f"| {escape(name)} |" not in page] == []
    assert "NA/copy.png" in page
    assert set(pd.read_csv(mine.folder / "reports/mine/results.csv").classifier) == {
        "prototype",
        "spreading",
        "relation",
    }
    write(pictures / "NA/new.png", encoded(noise(0)))
    assert set(json.loads(mine.run("dvc", "status", "--json", "--with-deps", "report@mine"))) == {
        "fetch@mine"
    }


@pytest.fixture
def train_pretrained(mine, tiny_timm, monkeypatch):
    """Gives the network, its card, and whether its body still has the weights it came with."""

    def run(frozen, accuracies):
        name, weights = tiny_timm
        images = {"pretrained": name, "weights": str(weights), "size": 32, "frozen": frozen}
        edit_params(mine.folder, {"datasets.mine.images": images})
        monkeypatch.setattr(train, "validate", lambda *_: accuracies.pop(0))
        fetch.fetch("mine"), prepare.prepare("mine"), split.split("mine")
        train.train("mine", "pn_m")
        network, _, card = load_model("data/models/mine/pn_m/seed0.safetensors")
        body, original = network.backbone.body.state_dict(), load_file(weights)
        return network, card, all(torch.equal(body[key], original[key]) for key in body)

    return run


def test_a_pretrained_encoder_that_training_harms_is_kept_as_it_came(train_pretrained):
    *_, unchanged = train_pretrained(frozen=False, accuracies=[90, 80, 70])
    assert unchanged


@pytest.mark.parametrize("frozen", [True, False])
def test_a_pretrained_encoder_trains_and_its_model_stands_alone(mine, train_pretrained, frozen):
    network, card, unchanged = train_pretrained(frozen, accuracies=[70, 80, 90])
    assert unchanged == frozen
    assert "test_resnet" in card.trained_on
    if frozen:
        features, pixels = (
            torch.tensor(np.load(f"data/prepared/mine/{n}.npy")) for n in ("features", "images")
        )
        torch.testing.assert_close(
            network(to_network_input(pixels)), network(features), atol=1e-4, rtol=0
        )
        assert not torch.equal(network.backbone.head.weight, torch.eye(features.shape[1]))
        for stage in (
            ("evaluate", "mine", "pn_m"),
            ("tune", "mine", "pn_m"),
            ("propagate", "mine", "pn_m"),
            ("report", "mine"),
            ("overview",),
        ):
            app(stage, standalone_mode=False)
        assert "[!WARNING]" in (mine.folder / "reports/mine/README.md").read_text()
        assert (
            "encoder\n\nThese are no part of the thesis"
            in (mine.folder / "reports/README.md").read_text()
        )


def test_a_pretrained_encoder_gets_timms_own_preprocessing(tiny_timm):
    network, preprocessing = load_pretrained(*tiny_timm, size=None, frozen=True)
    image = noise(0, 90).resize((300, 200))
    theirs = timm.data.create_transform(**timm.data.resolve_model_data_config(network.body))(image)
    ours = to_network_input(torch.tensor(preprocess(image, preprocessing))[None])
    torch.testing.assert_close(network(ours), network.body(theirs[None]), atol=1e-4, rtol=1e-4)


def test_a_file_of_other_weights_is_refused_and_not_left_at_random(tiny_timm, tmp_path):
    name, file = tiny_timm
    save_file({f"backbone.{key}": x for key, x in load_file(file).items()}, tmp_path / file.name)
    with pytest.raises(UserError, match="lacks some of that model's weights"):
        load_pretrained(name, tmp_path / file.name, size=None, frozen=True)


def test_init_from_a_wheel_makes_the_same_project_as_from_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    subprocess.run(
        [sys.executable, "-m", "pipeline", "init", tmp_path / "a"],
        cwd=tmp_path / "site",
        check=True,
    )
    init(tmp_path / "b")
    from_wheel, from_checkout = (Project(tmp_path / name).files(".") for name in "ab")
    assert from_wheel == from_checkout
    assert b"omniglot" not in from_wheel["params.yaml"]


def test_init_overwrites_nothing(tmp_path):
    with pytest.raises(UserError, match=r"already has params\.yaml"):
        init(files(tmp_path, "params.yaml"))
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]
