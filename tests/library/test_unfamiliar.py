import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance

from networks import write_tiny_network
from patchforest import FeedbackClassifier, load
from patchforest.core.arrays import roc_area
from patchforest.method.classify import familiar
from stored_pictures import photo_crops
from support import ROOT, SMALL, texture_set

BLANKS = [np.full((48, 48, 3), fill, np.uint8) for fill in (0, 128, 255, (0, 0, 255))]


@pytest.fixture(scope="module", params=["sift", "sift,dinov2"])
def model(request, tmp_path_factory):
    tiny = write_tiny_network(tmp_path_factory.mktemp("network") / "tiny")
    keys = {"descriptor": request.param, "weights": str(tiny), "network_edge": 84}
    return FeedbackClassifier(settings=SMALL | keys).fit(*texture_set(10))


def test_other_subjects_and_blank_frames_are_marked_and_ordinary_pictures_are_not(model):
    assert model.unfamiliar([*photo_crops(5, 0)[0], *BLANKS]).all()
    assert model.unfamiliar(texture_set(20, seed=1)[0]).mean() <= 0.05


def test_a_threshold_on_confidence_rejects_them_too(model):
    probabilities = model.predict_proba([*photo_crops(2, 0)[0], *BLANKS])
    assert probabilities.max() < 0.35
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)


def test_a_class_that_was_left_out_is_told_apart():
    images, labels = texture_set(10)
    model = FeedbackClassifier(settings=SMALL).fit(images[:20], labels[:20])
    known, new = np.split(model.unfamiliarity(texture_set(10, seed=1)[0]), [20])
    assert roc_area(new, known) > 0.9


def test_blank_frames_are_familiar_where_they_are_a_class():
    rng = np.random.default_rng(0)
    dark = list(rng.integers(10, 13, (16, 48, 48), np.uint8))
    model = FeedbackClassifier(settings=SMALL)
    model.fit([*texture_set(8)[0][:8], *dark[:8]], ["part"] * 8 + ["empty"] * 8)
    assert not model.unfamiliar(dark[8:]).any()


@pytest.mark.parametrize("groups", [[0, 1], [0, 0]])
def test_two_pictures_are_enough_to_tell_a_blank_frame(groups):
    model = FeedbackClassifier(settings=SMALL).fit(texture_set(1)[0][:2], ["a", "b"], groups)
    assert np.isfinite(model.unfamiliarity(texture_set(1, seed=1)[0])).all()
    assert model.unfamiliar(BLANKS).all()


def test_a_model_of_format_1_marks_nothing():
    assert not load(ROOT / "tests/stored/format1_enhanced.h5").unfamiliar(BLANKS).any()


def test_the_distance_is_mahalanobis_with_a_shrunk_covariance():
    rng = np.random.default_rng(0)
    labels, new = np.arange(40) % 2, rng.normal(size=(5, 6)).astype(np.float32)
    outlines = (rng.normal(size=(40, 6)) * np.arange(1, 7) + labels[:, None]).astype(np.float32)
    means = np.stack([outlines[labels == c].mean(axis=0) for c in (0, 1)])
    scatter = 40 * EmpiricalCovariance().fit(outlines - means[labels]).covariance_
    floor = familiar.SHRINKAGE * np.trace(scatter) / 40
    metric, steps = np.linalg.inv(np.eye(6) + scatter / floor), new[:, None] - means
    found = familiar._fit_spread(outlines, outlines @ outlines.T, labels).distances(new)
    np.testing.assert_allclose(found, np.vecdot(steps @ metric, steps).min(axis=1), rtol=0.01)
