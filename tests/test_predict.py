"""`fewshot predict` and its Python twin."""

import csv
import io
import json
import pickle
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.model_selection import cross_val_score

from pipeline.cli import app
from pipeline.data.folders import find_classes, flatten_classes
from pipeline.data.parts import to_network_input
from pipeline.data.prepared import map_images
from pipeline.data.sources.glyphs import FONTS
from pipeline.errors import UserError
from pipeline.evaluation.calibration import calibrate
from pipeline.methods.registry import load_model
from pipeline.prediction import labeller
from pipeline.prediction.embedder import Embedder
from pipeline.prediction.estimator import FewShotClassifier
from tests.support import AWKWARD_NAMES, encoded, write, write_letters

CLASSES = dict(zip(AWKWARD_NAMES, "OXL=T%W", strict=True))


@pytest.fixture
def model(finished):
    return finished.folder / "data/models/glyphs/pn_m/seed0.safetensors"


@pytest.fixture
def support(tmp_path):
    write_letters(tmp_path / "support", {"001": "O"}, FONTS[4:])  # one class has more examples
    return write_letters(tmp_path / "support", CLASSES, [FONTS[0], FONTS[1], FONTS[3]])


@pytest.fixture
def new(tmp_path):
    return write_letters(tmp_path / "new", CLASSES, [FONTS[2], FONTS[5]])


@pytest.fixture
def predict(model, support, capsys):
    def run(*arguments, model=model):
        command = ["predict", "--model", model, "--support", support, *arguments]
        app(list(map(str, command)), standalone_mode=False)
        output = capsys.readouterr().out
        return (
            json.loads(output)
            if "--json" in arguments
            else list(csv.DictReader(io.StringIO(output)))
        )

    return run


def test_preprocessing_is_exactly_trainings(finished, model, tmp_path):
    with ZipFile(finished.folder / "data/raw/glyphs.zip") as archive:
        first = write(tmp_path / "first.png", archive.read(min(archive.namelist())))
    prepared = torch.tensor(map_images(finished.folder / "data/prepared/glyphs")[:1])
    assert torch.equal(
        Embedder(model).embed([first]), load_model(model).network(to_network_input(prepared))
    )


@pytest.mark.parametrize("classifier", ["prototype", "relation"])
def test_csv_json_and_python_agree_and_keep_names(predict, model, support, new, classifier):
    as_csv, as_json = (predict(new, "--classifier", classifier, *flag) for flag in ([], ["--json"]))
    files, truth = flatten_classes(find_classes(new))
    estimator = FewShotClassifier(model, classifier).fit(support)

    assert list(as_csv[0]) == ["file", "label", "score", "runner_up", "runner_up_score"]
    assert [row["file"] for row in as_csv] == list(map(str, files))
    labels = [row["label"] for row in as_json]
    assert labels == estimator.predict(files).tolist()
    assert [row["label"] for row in as_csv] == [name.replace("=1", "'=1") for name in labels]
    assert "=1+1" in labels
    assert np.mean(np.array(labels) == truth) > 0.6
    best = estimator.predict_proba(files).max(1)
    assert [float(row["score"]) for row in as_csv] == pytest.approx(best, abs=1e-4)


def test_an_image_gets_the_same_answer_alone(predict, new):
    last = predict(new, "--json")[-1]
    assert predict(last["file"], "--json") == [pytest.approx(last, abs=2e-4)]


def test_scikit_learn_can_drive_it_with_any_kind_of_image(model, support):
    files, labels = flatten_classes(find_classes(support))
    arrays = np.stack([np.asarray(Image.open(file)) for file in files])
    scores = [
        cross_val_score(FewShotClassifier(model), X, labels, cv=3, error_score="raise").tolist()
        for X in (files, arrays, list(map(Image.fromarray, arrays)))
    ]
    assert scores[0] == scores[1] == scores[2]


@pytest.mark.parametrize(
    "X",
    [
        np.zeros((20, 20, 3), "u1"),
        np.zeros((2, 400), "u1"),
        np.zeros((2, 20, 20)),
        np.zeros((2, 3, 20, 20), "u1"),
        "a.png",
    ],
    ids=["one image", "flat", "float", "channels first", "one path"],
)
def test_arrays_that_could_be_misread_are_refused(model, support, X):
    with pytest.raises(UserError, match=r"a list of images|must be uint8"):
        FewShotClassifier(model).fit(support).predict(X)


def test_calibration_on_gaussian_classes():
    torch.manual_seed(0)
    noise, spread = 0.5, 200
    # In many dimensions the cosine is 1 / (1 + σ²) within a class, and 0 between classes.
    classes = torch.randn(50, 1, spread) + noise * torch.randn(50, 20, spread)
    assert calibrate(list(classes)).threshold == pytest.approx(0.5 / (1 + noise**2), abs=0.04)
    # Two draws of one class differ with variance 2σ², which makes the true logit −d² / 4σ².
    close = torch.randn(200, 1, 8) + noise * torch.randn(200, 20, 8)
    assert calibrate(list(close)).scale == pytest.approx(1 / (4 * noise**2), rel=0.3)


def test_a_far_image_is_unknown_only_when_asked(predict, new, tmp_path):
    black = write(tmp_path / "black.png", encoded(Image.new("L", (50, 50))))
    [plain], [far, *others] = predict(black), predict(black, new, "--unknown")
    assert (far["label"], far["score"], far["runner_up"]) == ("unknown", "", plain["label"])
    assert sum(row["label"] == "unknown" for row in others) <= 2


def test_a_timm_model_takes_its_threshold_from_the_support(predict, tiny_timm, support, new):
    name, weights = tiny_timm
    assert len(predict(new, "--weights", weights, "--size", 32, "--unknown", model=name)) == 14
    fitted = FewShotClassifier(name, weights=weights, size=32).fit(support)
    files, _ = flatten_classes(find_classes(new))
    assert (pickle.loads(pickle.dumps(fitted)).predict(files) == fitted.predict(files)).all()
    one_each = [files[0] for files in find_classes(support).values()]
    with pytest.raises(UserError, match="Add examples"):
        FewShotClassifier(name, unknown=True, weights=weights, size=32).fit(one_each, range(7))


@pytest.mark.parametrize("classifier", ["prototype", "relation"])
def test_unreadable_images_are_all_named_and_the_rest_labelled(predict, new, capsys, classifier):
    write(new / "empty.png", b""), write(new / "photo.heic", b"????"), write(new / "Thumbs.db", b"")
    with pytest.raises(UserError, match=r"(?s)empty.png: empty.*photo.heic: .*PNG/JPEG"):
        predict(new, "--json", "--classifier", classifier)
    assert len(json.loads(capsys.readouterr().out)) == 14


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_the_contact_sheet_is_written_and_never_over_an_image(predict, new, tmp_path):
    rows = predict(new, "--sheet", tmp_path / "sheet.png")
    assert Image.open(tmp_path / "sheet.png").width > 1000
    with pytest.raises(UserError, match="one of the images"):
        predict(new, "--sheet", rows[0]["file"])


def test_bad_arguments_are_named(predict, new, tmp_path, monkeypatch):
    monkeypatch.setattr(labeller, "MOST_RELATED_IMAGES", 40)
    for arguments, options, message in [
        ([tmp_path / "nowhere"], {}, "no file or folder .*nowhere"),
        ([new, "--classifier", "relation"], {}, "up to 40 images"),
        ([new], {"model": "seed9.safetensors"}, "not a file"),
        ([new], {"model": "resnet188"}, "did you mean 'resnet18'"),
        ([new, "--size", 64], {}, "for timm models"),
    ]:
        with pytest.raises(UserError, match=message):
            predict(*arguments, **options)


def test_a_class_with_no_examples_is_named(model, tmp_path):
    write_letters(tmp_path, {"a": "A", "b": "B"}, FONTS[:1])
    write(tmp_path / "c" / ".DS_Store", b"")
    with pytest.raises(UserError, match="no images in c"):
        FewShotClassifier(model).fit(tmp_path)
