import pytest
import torch
from safetensors.torch import save_file

from pipeline.errors import UserError
from pipeline.methods.registry import METHODS, build_method, load_model
from pipeline.models.store import Card, save_model
from pipeline.preprocessing import Preprocessing
from tests import test_baselines, test_best, test_methods

SETTINGS = test_methods.SETTINGS | test_baselines.SETTINGS | {"best": test_best.SETTINGS}


def save(path, name, **changes):
    method = build_method(name, SETTINGS[name])
    card = Card(
        architecture=method.architecture(way=2),
        preprocessing=Preprocessing(size=32, channels=3, invert=False),
        method=name,
        settings=SETTINGS[name],
        trained_on="noise",
        **changes,
    )
    network = method.network(card.architecture, card.preprocessing)
    network(torch.rand(4, 3, 32, 32))  # moves batch norm's statistics
    save_model(path, network, card)
    return network.eval(), method, card


def scores(network, method):
    embeddings = network(torch.rand(6, 3, 32, 32, generator=torch.Generator().manual_seed(0)))
    return method.classify(network, embeddings[:4].view(1, 2, 2, -1), embeddings[None, 4:])


@pytest.mark.parametrize("name", METHODS)
def test_a_model_loads_from_its_file_alone(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network, method, card = save(tmp_path / "model.safetensors", name)
    loaded = load_model("model.safetensors")

    assert torch.equal(scores(loaded.network, loaded.method), scores(network, method))
    assert (loaded.card, loaded.card.format_version) == (card, 1)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "junk").write_bytes(b"not a model")
    save_file({"x": torch.zeros(1)}, tmp_path / "foreign")
    save(tmp_path / "newer", "pn", format_version=99)

    for name, reason in (("junk", "damaged"), ("foreign", "no fewshot"), ("newer", "Upgrade")):
        with pytest.raises(UserError, match=reason):
            load_model(tmp_path / name)
