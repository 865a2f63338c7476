"""Uneven labels, and pools that are uneven or foreign, on drawn pictures."""

from functools import cache

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from patchforest import FeedbackClassifier
from patchforest.method.classify.strays import too_remote
from support import SMALL

SEEDS = range(8)  # another forest alone moves one fit by about three points
GRAINS = (0.8, 0.8), (1.3, 0.8), (0.8, 1.3)  # each class's blur, down and across


def grain(rng, blur, spread=0.16):
    """Noise blurred by about so much, so that the classes overlap."""
    noise = gaussian_filter(rng.normal(size=(40, 40)), blur * np.exp(rng.normal(0, spread, 2)))
    return (128 + rng.uniform(25, 45) * noise / noise.std()).clip(0, 255).astype(np.uint8)


def draw(sizes, *seed):
    """A class's first pictures are the same, however many follow."""
    pictures = []
    for blur, size in zip(GRAINS, sizes, strict=False):
        rng = np.random.default_rng([*seed, GRAINS.index(blur)])
        pictures += [grain(rng, np.array(blur)) for _ in range(size)]
    return pictures, np.arange(len(sizes)).repeat(sizes)


def foreign(count, seed):
    """Flat tiles of random greys."""
    greys = np.random.default_rng(seed).integers(0, 256, (count, 5, 5), np.uint8)
    return list(greys.repeat(8, axis=1).repeat(8, axis=2))


@cache
def learn(seed, labels, pool=(), n_foreign=0):
    pictures, known = draw(labels, seed, 0)
    unlabeled = draw(pool, seed, 1)[0] + foreign(n_foreign, seed)
    model = FeedbackClassifier(settings=SMALL, random_state=seed, n_jobs=1)
    return model.fit(pictures + unlabeled, [*known, *[-1] * len(unlabeled)])


@cache
def confusions(labels, pool=(), n_foreign=0):
    """For each seed, in percent of each true class."""
    pictures, truth = draw([80] * len(labels), 9)
    counts = np.zeros((len(SEEDS), len(labels), len(labels)))
    for seed in SEEDS:
        np.add.at(counts[seed], (truth, learn(seed, labels, pool, n_foreign).predict(pictures)), 1)
    return 100 * counts / 80


def confusion(*case):
    return confusions(*case).mean(axis=0)


@pytest.mark.parametrize(
    ("pool", "n_foreign"),
    [((90, 5, 5), 0), ((99, 1, 0), 0), ((60, 19, 6), 0), ((20, 20, 20), 60), ((), 100), ((1,), 0)],
    ids=["90% one class", "99%", "falling tenfold", "half foreign", "all foreign", "one picture"],
)
def test_a_pool_does_no_harm(pool, n_foreign):
    change = confusions((5, 5, 5), pool, n_foreign) - confusions((5, 5, 5), ())
    gains = change.diagonal(axis1=1, axis2=2)
    for by_seed, limit in (gains.mean(axis=1), 1), (gains[:, 0], 5):
        noise = min(by_seed.std() / np.sqrt(len(SEEDS)), limit)
        assert by_seed.mean() + noise >= -limit


def test_an_even_pool_helps():
    alone, helped = (np.diag(confusion((5, 5, 5), pool)).mean() for pool in ((), (40, 40, 40)))
    assert helped > alone + 2


def test_a_wholly_foreign_pool_leaves_the_model_as_the_labels_alone_make_it():
    alone, beside = (learn(0, (5, 5, 5), *pool) for pool in ((), ((), 100)))
    pictures, _ = draw([5, 5, 5], 9)
    np.testing.assert_array_equal(beside.predict_proba(pictures), alone.predict_proba(pictures))
    np.testing.assert_array_equal(beside.heatmap(pictures[0]), alone.heatmap(pictures[0]))


def test_more_labels_help_a_class_and_a_rare_one_does_not_swallow_it():
    even, uneven = confusion((5, 5)), confusion((45, 5, 1))
    assert uneven[0, 0] >= even[0, 0]
    assert uneven[0, 2] <= 3
    assert uneven[1, 1] >= even[1, 1] - 15
    assert uneven[2, 2] >= 20


def test_one_odd_labelled_image_does_not_let_a_foreign_pool_in():
    rng = np.random.default_rng(0)
    usual, ordinary, strange = (
        rng.normal(1, 0.1, 15),
        rng.normal(1, 0.1, 200),
        rng.normal(2, 0.1, 200),
    )
    usual[0] = 3
    assert not too_remote(ordinary, usual).any()
    strays = too_remote(np.r_[ordinary, strange], usual)
    assert strays[200:].all()
    assert strays[:200].mean() < 0.3


def test_a_foreign_pool_is_dropped_with_its_nearest_images():
    usual = np.linspace(0.5, 1.5, 15)
    assert too_remote(np.linspace(1.05, 3, 100), usual).all()


def test_blocks_with_a_mixed_pool_learn_the_same_bits_on_one_and_two_cores():
    (pictures, known), (tests, truth) = draw((5, 5, 5), 0), draw((20, 20, 20), 9)
    pool = draw((60, 20, 10), 1)[0] + foreign(30, 0)
    one, two = (
        FeedbackClassifier(settings=SMALL | {"block_size": 50}, n_jobs=n_jobs)
        .fit(pictures + pool, [*known, *[-1] * len(pool)])
        .predict_proba(tests)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one, two)
    assert (one.argmax(axis=1) == truth).mean() > 0.75
