import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import unit_rows
from patchforest.labeling.guesses import guess
from patchforest.method.choosing import Chooser, Tally


def clusters(seed, sizes, noise):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    points = rng.normal(size=(len(sizes), 60))[truth] + rng.normal(0, noise, (len(truth), 60))
    return unit_rows(points - points.mean(axis=0)).astype(np.float32), truth


def test_coverage_matches_its_naive_twin_and_finds_a_rare_cluster_at_once():
    vectors, truth = clusters(0, [150, 100, 40, 10], 0.5)
    none, likeness, chosen = np.zeros(300, bool), np.exp(2 * vectors @ vectors.T - 2), []
    for _ in range(10):
        cover = likeness[chosen].max(axis=0, initial=0)
        chosen.append(int(np.maximum(likeness, cover).sum(axis=1).argmax()))
    assert Chooser(vectors).queue(none, none, None, Tally(0, 0, 0), 10) == [
        (i, False) for i in chosen
    ]
    assert set(truth[chosen[:5]]) == {0, 1, 2, 3}


def test_the_queue_holds_each_free_picture_once_and_draws_under_half_at_random():
    labeled, passed = np.arange(300) < 5, np.arange(300) % 2 == 0
    queue = Chooser(clusters(0, [300], 1)[0]).queue(labeled, passed, None, Tally(5, 0, 2), 500)
    assert sorted(i for i, _ in queue) == list(range(5, 300, 2))
    assert 40 <= sum(random for _, random in queue[:95]) <= 45


def test_a_tested_label_does_not_keep_its_neighbours_from_being_chosen():
    vectors, truth = clusters(0, [150, 100], 0.5)
    labeled, chooser, tally = np.arange(250) == truth.argmin(), Chooser(vectors), Tally(1, 1, 1)
    assert truth[chooser.queue(labeled, labeled, None, tally, 1)[0][0]] == 1
    assert truth[chooser.queue(labeled, labeled, None, tally, 1, labeled)[0][0]] == 0


@parallel.threads(1)
def test_the_estimate_holds_the_truth_though_most_labels_were_chosen():
    errors, held = [], 0
    for seed in range(40):
        vectors, truth = clusters(seed, [150, 100, 100, 50], 4)
        (labeled, random), chooser, doubt = np.zeros((2, 400), bool), Chooser(vectors), None
        for n in range(0, 100, 25):
            tally = Tally(n, random.sum(), 4)
            for i, drawn in chooser.queue(labeled, labeled, doubt, tally, 25, random):
                labeled[i], random[i] = True, drawn
            found = guess(vectors, np.where(labeled, truth, -1), random)
            doubt = 1 - found.confidence
        right, said = 100 * (found.predicted == truth)[~labeled].mean(), found.estimate
        assert 45 < right < 95
        errors.append(abs(said.share - right))
        held += said.low <= right <= said.high
    assert held >= 33  # it holds about nine times in ten on a task as hard as this
    assert np.mean(errors) < 9  # sampling 44 pictures alone gives 6
