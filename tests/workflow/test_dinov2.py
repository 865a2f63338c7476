import shutil
import sys

import numpy as np
import pytest
from patchforest.features.weights import extra_is_installed
from skimage import data

from patchforest import FeedbackClassifier, InputError, load
from stored_pictures import photo_crops
from support import ROOT, jobs, snakemake, table

needs_extra = pytest.mark.skipif(not extra_is_installed(), reason="needs the extra dinov2")


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch, textures):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="--extra dinov2"):
        FeedbackClassifier(descriptor="dinov2").fit(*textures)


@needs_extra
def test_a_model_of_format_1_agrees_with_its_stored_predictions():
    found = load(ROOT / "tests/stored/format1_dinov2.h5").predict_proba(photo_crops(20, 1)[0])
    expected = np.loadtxt(ROOT / "tests/stored/format1_dinov2.txt")
    assert (found.argmax(axis=1) == expected.argmax(axis=1)).mean() >= 0.98
    assert abs(found - expected).mean() < 0.01


@needs_extra
def test_a_run_with_the_real_weights_and_its_model(tmp_path, folder):
    methods = ["enhanced", "linear_probe", "self_trained_probe"]
    config = {"train_per_class": 6, "labeled_per_class": 3, "iterations": 1, "controls": "[]"}
    output = snakemake(
        tmp_path, images=folder, descriptor="dinov2", method=",".join(methods), **config
    )
    assert jobs(output)["weights"] == jobs(output)["dinov2"] == 1
    results = tmp_path / "results/pictures"
    final = table(results / "metrics.csv").query("final")
    assert final.method.tolist() == methods
    assert final.top1.min() > 80

    tested = table(results / "predictions.csv").query("split == 'test'")
    model = load(results / "model.h5")
    np.testing.assert_allclose(
        model.predict_proba(tested.path).max(axis=1), tested.confidence, atol=0.02
    )
    assert model.heatmap(data.chelsea()).shape == (300, 451)

    moved = shutil.copytree(next(tmp_path.glob("results/.cache/weights/*")), tmp_path / "moved")
    assert (
        load(results / "model.h5", str(moved)).predict(tested.path).tolist()
        == tested.predicted.tolist()
    )
    with (moved / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"else")
    with pytest.raises(InputError, match="trained with other weights"):
        load(results / "model.h5", str(moved)).predict(tested.path)
