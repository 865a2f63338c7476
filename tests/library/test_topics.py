import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF

from patchforest import PLSA
from patchforest.core.arrays import normalize
from patchforest.features.patches import Grid, Patches
from patchforest.method.classify.calibrate import equal_error_thresholds
from patchforest.method.topics.classes import (
    Topics,
    class_probabilities,
    dominant_topics,
    patch_classes,
)
from patchforest.method.topics.heatmap import spread
from patchforest.method.topics.plsa import fit_plsa, fold_in
from patchforest.report.localisation import centred_blob, match


def planted(seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(60, 0.1), 4)
    mixtures = rng.dirichlet(np.full(4, 0.3), 150)
    return rng.multinomial(500, mixtures @ topics).astype(float), topics


@pytest.mark.parametrize("seed", range(4))
def test_the_likelihood_never_falls(seed):
    history = PLSA(6, random_state=seed).fit(planted(seed)[0]).log_likelihood_
    assert np.diff(history).min() > -1e-6
    assert history[-1] > history[0] + 0.1


def test_planted_topics_are_recovered():
    counts, topics = planted()
    distances = abs(PLSA(4).fit(counts).components_[:, None] - topics).sum(axis=2) / 2
    assert distances[linear_sum_assignment(distances)].max() < 0.05


def test_the_fit_is_as_likely_as_nmfs_with_the_kl_loss():
    counts, _ = planted()
    nmf = NMF(4, beta_loss="kullback-leibler", solver="mu", init="nndsvda", max_iter=1000)
    p_w_given_d = normalize(nmf.fit_transform(counts) @ nmf.components_)
    theirs = (counts * np.log(p_w_given_d + 1e-30)).sum() / counts.sum()
    assert PLSA(4).fit(counts).log_likelihood_[-1] > theirs - 1e-3


def test_fold_in_is_the_textbooks_em():
    counts, topics = planted()
    topics = normalize(topics + 1e-6)
    p_z = np.full(4, 0.25)
    for _ in range(5):
        p_z_given_w = normalize(topics * p_z[:, None], axis=0)
        p_z = normalize(p_z_given_w @ counts[0])
    np.testing.assert_allclose(fold_in(counts[:1], topics, 5)[0], p_z, atol=1e-5)


def test_fold_in_ignores_other_images_in_the_batch():
    counts, _ = planted()
    model = PLSA(4).fit(counts)
    np.testing.assert_allclose(
        model.transform(counts)[7], model.transform(counts[7:8])[0], atol=1e-5
    )


def test_an_empty_image_and_an_unused_codeword_give_no_nan():
    counts, _ = planted()
    counts[0], counts[:, 5] = 0, 0
    model = PLSA(4).fit(counts)
    only_that_word = np.eye(60)[5:6]
    np.testing.assert_allclose(model.transform(np.r_[counts, only_that_word]).sum(axis=1), 1, 1e-5)


def test_a_topic_that_starts_at_zero_stays_there():
    start = np.ones((150, 3))
    start[:50, 0] = 0
    p_z_given_d = fit_plsa(planted()[0], start, 20).p_z_given_d
    assert not p_z_given_d[:50, 0].any()
    assert p_z_given_d[50:, 0].all()


def test_equations_6_to_14_on_a_case_worked_out_on_paper():
    # Topic 1 is above 1/3 for both classes, and topic 2 for neither.
    of_class = dominant_topics(np.array([[0.5, 0.4, 0.1], [0.1, 0.6, 0.3]]))
    assert of_class.tolist() == [[True, True, False], [False, True, False]]
    p_z_given_d = np.array([0.5, 0.25, 0.25])
    np.testing.assert_allclose(class_probabilities(p_z_given_d, of_class), [0.75, 0.25])
    # Two trees of two leaves. p(z|w,d) is (2/3, 1/6, 1/6) for codeword 0, (0, 1/4, 3/4) for 3.
    p_w_given_z = np.array([[0.4, 0.1, 0.5, 0], [0.2, 0.3, 0.4, 0.1], [0.2, 0.3, 0.2, 0.3]])
    # Their mean is (8, 5, 11) / 24, so the classes get 13 and 5.
    got = patch_classes(Topics(p_w_given_z, of_class, False), p_z_given_d, np.array([[0], [3]]))
    np.testing.assert_allclose(got, [[13 / 18, 5 / 18]])


def test_a_class_keeps_its_strongest_topic():
    assert dominant_topics(np.array([[0.5, 0.5]])).any()


def test_a_threshold_balances_misses_against_false_alarms():
    p = np.array([0.9, 0.8, 0.7, 0.3, 0.6, 0.4, 0.2, 0.1])
    thresholds = equal_error_thresholds(np.c_[p, 1 - p], np.repeat([0, 1], 4))
    np.testing.assert_allclose(thresholds, [0.5, 0.5])  # one of four wrong on either side


def test_a_constant_map_scores_50_where_a_centred_blob_scores_high():
    patches = Patches(
        np.zeros((1, 13 * 18 + 6), np.uint8), (60, 80), (Grid(13, 18, 4, 8), Grid(2, 3, 8, 64))
    )
    mask = np.zeros((60, 80), bool)
    mask[20:40, 30:50] = True
    area, on_mark = match(spread(patches, np.full(len(patches), 0.3)), mask, ~mask)
    assert area == 0.5
    assert on_mark < 0.15
    assert min(match(centred_blob((60, 80)), mask, ~mask)) > 0.95
