"""params.yaml as people type it, and mistype it."""

import shutil

import pytest

from pipeline.errors import UserError
from pipeline.stages.preflight import checked_params
from pipeline.stages.search import search
from tests.support import ROOT, edit_params

STUDY, SEARCH, MAML = "studies.omniglot_5way", "searches.omniglot_5way", "baselines.maml_omniglot"
BEST = "best.omniglot_5way"


@pytest.fixture
def params_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    return tmp_path / "params.yaml"


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("0.001", "1e-3").replace("10000", "1e4").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("way: [5]", "way: 5").encode(),
        lambda text: text.replace(": 600", ": 0600").replace(": 10000", ": 10_000").encode(),
        lambda text: text.replace("_turns: true", "_turns: Yes").replace("null", "").encode(),
        lambda text: text.replace("0.001", '"0.001"').replace("\n", "  \n").encode(),
    ],
)
def test_other_spellings_read_the_same(params_file, resave):
    clean = checked_params()
    params_file.write_bytes(resave(params_file.read_text()))
    assert checked_params() == clean


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({f"{STUDY}.methods.pn_m.margn": 0.5}, [f"{STUDY}.methods.pn_m", "'margn'", "'margin'?"]),
        ({f"{STUDY}.methods.pn_m.margin": 5}, [f"{STUDY}.methods.pn_m.margin", "(0, 2]"]),
        ({f"{STUDY}.methods.pn.margin": 1}, [f"{STUDY}.methods.pn", "unknown key"]),
        ({f"{STUDY}.methods": {"pn": {}}}, [f"{STUDY}.methods", "pn_m"]),
        ({f"{STUDY}.methods.pn.episodes": 50}, [STUDY, "methods.pn.episodes", "only lengthen"]),
        ({f"{STUDY}.methods.pn.episodes": "many"}, [STUDY, "methods.pn.episodes", "'many'"]),
        ({f"{STUDY}.train.way": 0}, [f"{STUDY}.train.way", "2"]),
        ({f"{STUDY}.train.shot": "five"}, [f"{STUDY}.train.shot", "integer", "five"]),
        ({f"{STUDY}.train.learning_rate": float("nan")}, [f"{STUDY}.train.learning_rate"]),
        ({f"{STUDY}.seeds": [0, 0]}, [f"{STUDY}.seeds", "twice"]),
        ({f"{STUDY}.dataset": "omniglott"}, [f"{STUDY}.dataset", "'omniglot'?"]),
        ({"methods": ["pn", "protonet"]}, ["methods", "'protonet'", "pn_unit"]),
        ({f"{STUDY}.test.shot": [1, 18]}, [f"{STUDY}.test", "23 images", "character", "has 20"]),
        ({"studies.mini_imagenet.test.way": [30]}, ["mini_imagenet.test.way", "has 20 test"]),
        ({"datasets.omniglot.split.train": 1500}, ["datasets.omniglot.split", "1700", "1623"]),
        ({"methods": ["pn_m", "maml"]}, ["methods: maml", "baselines"]),
        ({f"{MAML}.test.way": [5, 20]}, [f"{MAML}.test.way", "only classify the 5 ways"]),
        ({f"{MAML}.validation.every": 100}, [f"{MAML}.validation.every", "32"]),
        ({f"{MAML}.settings.inner_step": 1}, [f"{MAML}.settings", "'inner_steps'?"]),
        ({f"{MAML}.method": "pn"}, [f"{MAML}.method", "under methods"]),
        ({f"{MAML}.against": "mn", "methods": ["pn_m"]}, [f"{MAML}.against", "not in methods"]),
        ({f"{STUDY}.graph.encoders": ["siamese"]}, [f"{STUDY}.graph.encoders", "siamese"]),
        ({f"{STUDY}.graph.mu": [0]}, [f"{STUDY}.graph.mu", "0.001"]),
        ({f"{MAML}.method": "mamel"}, [f"{MAML}.method", "'maml'?"]),
        ({f"{SEARCH}.methods.pn_m.margin": [1, 3]}, [f"{SEARCH}.methods.pn_m.margin", "(0, 2]"]),
        ({f"{SEARCH}.methods.pn_m.alpha": [0.5, 0.1]}, ["pn_m.alpha", "[lowest, highest]"]),
        ({f"{SEARCH}.methods.pn_m.alpha": [0.1, 0.2, 0.3]}, ["pn_m.alpha", "2 items"]),
        ({f"{SEARCH}.methods.pn_m": {"margin": [0.2, 1]}}, ["pn_m.alpha", "required"]),
        ({f"{SEARCH}.methods": {"pn": {}}}, [SEARCH, "give some setting a range"]),
        ({f"{STUDY}.test.episodes": 10**9}, [f"{STUDY}.test.episodes", "10000000"]),
        ({"methods": ["pn", "pn_m", "best"]}, ["methods: best belongs in the block"]),
        ({f"{BEST}.settings.objective": {"margn": 1}}, [f"{BEST}.settings.objective", "or scale"]),
        ({f"{BEST}.ablation.variants.adam.muon": 1}, [f"{BEST}.ablation.variants.adam", "'muon'"]),
        ({f"{BEST}.ablation.variants.adam.query": 70}, ["variants.adam", "needs 71 images"]),
        ({f"{BEST}.settings.views.regions": 2}, [f"{BEST}.settings.views", "1×1"]),
        ({f"{BEST}.settings.size": 1024, f"{BEST}.train.way": 4000}, [f"{BEST}.settings.size"]),
        ({f"{BEST}.ablation.variants.adam.way": 1}, [f"{BEST}.ablation.variants.adam.way"]),
        ({"datasets.omniglot.split.seed": -1}, ["datasets.omniglot.split.seed"]),
        ({"datasets.omniglot.split": "given"}, ["comes with no split"]),
        (
            {"datasets.omniglot.images.size": 1024, f"{STUDY}.train.way": 4000},
            [f"{STUDY}.train", "24,000 images", "Lower way, shot or query"],
        ),
    ],
)
def test_a_bad_value_is_named_by_its_path(params_file, changes, words):
    edit_params(params_file.parent, changes)
    with pytest.raises(UserError) as error:
        checked_params()
    assert [word for word in words if word not in str(error.value)] == []


def test_one_method_may_train_for_longer(params_file):
    params_file.write_text(params_file.read_text().replace("pn: {}", "pn: {episodes: 1e3}", 1))
    plain, margin = (checked_params().job("glyphs", method) for method in ("pn", "pn_m"))
    assert (plain.train.episodes, plain.settings, margin.train.episodes) == (1000, {}, 600)


def test_rounds_between_validations_stop_the_search_alone(params_file):
    edit_params(params_file.parent, {f"{SEARCH}.rounds": [100, 500]})
    checked_params()
    with pytest.raises(UserError, match=f"{SEARCH}.rounds: .* every 500"):
        search("omniglot_5way")


@pytest.mark.parametrize("text", ["methods:\n\t- pn\n", "methods: [pn]\nmethods: [mn]\n"])
def test_broken_yaml_gives_the_line(params_file, text):
    params_file.write_text(text)
    with pytest.raises(UserError, match="line 2"):
        checked_params()
