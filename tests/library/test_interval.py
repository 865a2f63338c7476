from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import RidgeClassifier

from drawn import burst, photograph
from patchforest.data.manifest import Picture
from patchforest.data.split import FOLDS, hold_out_fold
from patchforest.data.survey import survey
from patchforest.features.shard import thumbnail_of
from patchforest.report import metrics
from patchforest.report.headline import Headline
from patchforest.report.interval import interval
from patchforest.report.scores import joined


def results(truth, predicted, groups=None, entries=None, taught=(-1,)):
    entries = np.arange(len(truth)) if entries is None else entries
    p, no_masks = np.eye(3)[predicted], np.full((len(truth), 2), np.nan)
    groups = entries if groups is None else groups
    return metrics.Tested(entries, truth, p, p > 0, no_masks, groups, np.array(taught))


def guessed(rng, sizes, recalls):
    truth = np.arange(len(sizes)).repeat(sizes)
    return truth, np.where(rng.random(len(truth)) < np.repeat(recalls, sizes), truth, 2)


def test_independent_pictures_in_equal_classes_get_wilsons_interval():
    truth = np.arange(300) % 2
    expected = binomtest(240, 300).proportion_ci(method="wilson")
    got = interval([results(truth, np.where(np.arange(300) < 240, truth, 2))])
    assert got == pytest.approx((100 * expected.low, 100 * expected.high), abs=0.1)


def test_a_perfect_score_of_four_pictures_says_little():
    truth = np.array([0, 1, 0, 1])
    low, high = interval([results(truth, truth)])
    assert low < 60
    assert Headline.of([results(truth, truth)]).chance == 50  # the third class is not tested
    assert high == pytest.approx(100)


def test_copies_in_a_group_and_seeds_that_agree_add_no_certainty():
    truth, predicted = guessed(np.random.default_rng(0), [20, 30], [0.7, 0.8])
    once = results(truth, predicted)
    tenfold = results(truth.repeat(10), predicted.repeat(10), np.arange(50).repeat(10))
    assert interval([tenfold]) == pytest.approx(interval([once]))
    assert interval([once] * 3) == pytest.approx(interval([once]))
    assert Headline.of([once] * 3).tested == 50


def test_seeds_that_test_other_pictures_narrow_the_interval():
    truth, predicted = guessed(np.random.default_rng(0), [50, 50], [0.7, 0.7])
    seeds = [results(truth, predicted, entries=np.arange(100) + 100 * i) for i in range(4)]
    assert np.ptp(interval(seeds)) == pytest.approx(np.ptp(interval(seeds[:1])) / 2, rel=0.05)


@pytest.mark.parametrize("small", [1, 2, 5])
def test_the_interval_allows_for_a_small_class_beside_a_large_one(small):
    rng = np.random.default_rng(0)
    bounds = [interval([results(*guessed(rng, [100, small], [0.9, 0.6]))]) for _ in range(200)]
    assert sum(low <= 75 <= high for low, high in bounds) >= 184


def test_under_random_labels_the_interval_holds_chance_and_is_not_too_wide():
    rng = np.random.default_rng(0)
    thumbnails = [thumbnail_of(copy) for _ in range(54) for copy in burst(photograph(rng))]
    names = [f"{i:03}" for i in range(216)]
    entries, _ = survey([Picture(name) for name in names], names, {}, lambda d: thumbnails[int(d)])
    groups = np.unique([entry.group for entry in entries], return_inverse=True)[1]
    pixels = np.array(thumbnails, float)[:, ::4, ::4]
    features = (pixels + np.array(thumbnails)[:, ::4, ::-4]).reshape(216, -1)
    features -= features.mean(axis=1, keepdims=True)
    scores = []
    for seed in range(40):
        truth = rng.permutation(np.arange(54) % 3).repeat(4)
        labeled = [
            replace(entry, picture=Picture(entry.digest, str(label)))
            for entry, label in zip(entries, truth, strict=True)
        ]
        folds = []
        for fold in range(FOLDS):
            held = np.array(hold_out_fold(labeled, seed, fold)) == "test"
            train, test = np.flatnonzero(~held), np.flatnonzero(held)
            learner = RidgeClassifier(1e6, class_weight="balanced")
            predicted = learner.fit(features[train], truth[train]).predict(features[test])
            folds.append(results(truth[test], predicted, groups[test], test, train))
        scores.append(Headline.of([joined(folds)]))
    assert sum(score.low <= 100 / 3 <= score.high for score in scores) >= 36
    implied = 2 * 1.96 * np.std([score.top1 for score in scores], ddof=1)
    assert np.mean([score.high - score.low for score in scores]) <= 1.5 * implied
