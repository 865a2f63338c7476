import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.ensemble import RandomForestClassifier

from patchforest import InputError, SoftLabelForest
from patchforest.method.forest.grow import _grow_tree
from patchforest.method.forest.trees import Forest


def problem(seed=0, n=3000, dimensions=16, classes=4):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    means = rng.uniform(80, 170, (classes, dimensions))
    return rng.normal(means[labels], 40).clip(0, 255).astype(np.uint8), labels


def weighted_entropy(soft):
    return soft.sum() * entropy(soft.sum(axis=0), base=2) if soft.sum() else 0


def impurity(leaves, soft):
    by_tree = [sum(weighted_entropy(soft[t == leaf]) for leaf in set(t)) for t in leaves.T]
    return np.mean(by_tree) / len(soft)


def naive_leaf(forest, tree, row):
    leaf = 0
    splits = zip(forest.parent[tree], forest.dimension[tree], forest.threshold[tree], strict=True)
    for number, (parent, dimension, threshold) in enumerate(splits):
        if leaf == parent and row[dimension] > threshold:
            leaf = number + 1
    return leaf


@pytest.mark.parametrize("n", [1, 1023, 1025, 3500])
def test_quantising_matches_its_naive_twin_in_any_layout(n):
    rng = np.random.default_rng(n)
    parent = (rng.random((3, 255)) * np.arange(1, 256)).astype(np.uint8)
    dimension = rng.integers(7, size=parent.shape, dtype=np.int32)
    forest = Forest(parent, dimension, rng.integers(256, size=parent.shape, dtype=np.uint8))
    rows = rng.integers(256, size=(n, 7), dtype=np.uint8)
    leaves = forest.leaves(rows.T.copy())
    for i in {0, n - 1, *rng.integers(n, size=20)}:
        assert leaves[:, i].tolist() == [naive_leaf(forest, tree, rows[i]) for tree in range(3)]
    for layout in (rows, np.asfortranarray(rows), rows.repeat(2, axis=0)[::2]):
        np.testing.assert_array_equal(forest.leaves_of_rows(layout), leaves)


@pytest.mark.parametrize(("seed", "classes"), [(0, 3), (1, 16), (2, 20)])
def test_each_split_is_the_best_that_exhaustive_search_finds(seed, classes):
    rng = np.random.default_rng(seed)
    rows = (rng.integers(20, size=(200, 3)) * 4).astype(np.uint8)
    soft = np.zeros((200, 32), np.float32)
    soft[:, :classes] = rng.dirichlet(np.full(classes, 0.2), 200)
    candidates, members = np.tile(np.arange(3), (12, 1)), np.arange(200, dtype=np.uint32)
    splits = _grow_tree(rows, rows.T.copy(), soft, members, candidates, 6, 1000)
    leaf = np.zeros(200, int)

    def gain(parent, dimension, threshold):
        here, high = leaf == parent, rows[:, dimension] > threshold
        sides = weighted_entropy(soft[here & high]) + weighted_entropy(soft[here & ~high])
        return weighted_entropy(soft[here]) - sides

    for number, split in enumerate(zip(*splits, strict=True)):
        best = max(gain(p, d, 4 * t) for p, d, t in np.ndindex(number + 1, 3, 20))
        assert gain(*split) == pytest.approx(best, abs=0.01)
        leaf[(leaf == split[0]) & (rows[:, split[1]] > split[2])] = number + 1


def test_leaves_are_as_pure_as_scikit_learns():
    rows, labels = problem()
    ours = SoftLabelForest(10, 30).fit(rows, labels).apply(rows)
    theirs = RandomForestClassifier(10, criterion="entropy", max_leaf_nodes=30, random_state=0)
    soft = np.eye(4)[labels]
    assert impurity(ours, soft) < 1.05 * impurity(theirs.fit(rows, labels).apply(rows), soft)


def test_a_hard_label_is_a_one_hot_soft_label():
    rows, labels = problem()
    hard, soft = (
        SoftLabelForest(3, 20).fit(rows, y).apply(rows) for y in (labels, np.eye(4)[labels])
    )
    np.testing.assert_array_equal(hard, soft)
    assert hard.shape == (3000, 3)
    assert len(np.unique(hard[:, 0])) == 20


@pytest.mark.parametrize("flat", ["descriptors", "labels"])
def test_a_tree_with_nothing_to_split_is_one_leaf(flat):
    rows, labels = problem(n=50)
    rows, labels = (rows * 0, labels) if flat == "descriptors" else (rows, labels * 0)
    assert not SoftLabelForest(2, 10).fit(rows, labels).apply(rows).any()


def test_a_pruned_tree_is_the_tree_that_stopped_earlier():
    rows, labels = problem()
    large, small = (SoftLabelForest(1, n).fit(rows, labels).forest_ for n in (30, 8))
    np.testing.assert_array_equal(
        large.pruned(1, 8).leaves_of_rows(rows), small.leaves_of_rows(rows)
    )


def test_bad_input_is_refused_by_name():
    rows, labels = problem(n=20)
    with pytest.raises(InputError, match="n_leaves"):
        SoftLabelForest(n_leaves=257).fit(rows, labels)
    with pytest.raises(InputError, match="not negative"):
        SoftLabelForest().fit(rows, -np.eye(4)[labels])
    with pytest.raises(ValueError, match="features"):
        SoftLabelForest().fit(rows, labels).apply(rows[:, :3])
