import pytest
import torch
from safetensors.torch import save_file

from pipeline.errors import UserError
from pipeline.models import store
from pipeline.models.encoder import Architecture, Encoder
from pipeline.models.store import load_model, save_model
from pipeline.preprocessing import Preprocessing
from tests.support import recipe

PREPROCESSING = Preprocessing(size=32, channels=3, invert=False)


@pytest.fixture
def encoder():
    return Encoder(Architecture(backbone="conv4", unit_length=True), PREPROCESSING)


def test_a_model_loads_from_its_file_alone(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = torch.rand(4, 3, 32, 32)
    encoder(images)  # moves batch norm's statistics
    save_model(tmp_path / "model.safetensors", encoder, recipe())
    loaded, card = load_model("model.safetensors")

    assert torch.equal(loaded(images), encoder.eval()(images))
    torch.testing.assert_close(loaded(images).norm(dim=1), torch.ones(4))
    assert (card.format_version, card.method, card.preprocessing) == (1, "pn_m", PREPROCESSING)


def test_other_files_are_refused(encoder, tmp_path, monkeypatch):
    (tmp_path / "junk").write_bytes(b"not a model")
    save_file({"x": torch.zeros(1)}, tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 99)
        save_model(tmp_path / "newer", encoder, recipe())

    for name, reason in (("junk", "damaged"), ("foreign", "no fewshot"), ("newer", "Upgrade")):
        with pytest.raises(UserError, match=reason):
            load_model(tmp_path / name)
