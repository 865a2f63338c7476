"""An extremely randomised clustering forest with saliency feedback (Moosmann, Nowak and Jurie).

A first forest and linear SVM give each leaf a weight for each class, and so each patch a saliency
for its image's class. The second forest is grown on patches drawn in favour of the salient ones.
"""

from typing import Any

import numpy as np

from patchforest.baselines.svm import PENALTIES, fit_svm, linear, solve
from patchforest.baselines.task import Fitted, Task, encode_all
from patchforest.core import parallel
from patchforest.core.arrays import Bytes, Floats, Ints, normalize, one_hot, unit_rows
from patchforest.features.patches import Patches
from patchforest.method.classify.ridge import gram
from patchforest.method.forest.sample import draw_sample

TREES, LEAVES = 5, 1000


class Codebook:
    def __init__(self, rows: Bytes, labels: Ints, seed: int) -> None:
        from sklearn.tree import ExtraTreeClassifier

        def grow(state: int) -> Any:
            tree = ExtraTreeClassifier(
                criterion="entropy", max_leaf_nodes=LEAVES, random_state=state
            )
            return tree.fit(rows, labels).tree_

        self._trees = list(
            parallel.each(grow, np.random.default_rng(seed).integers(2**31, size=TREES))
        )
        self._leaves = [np.cumsum(tree.children_left < 0) - 1 for tree in self._trees]

    def codewords(self, rows: Bytes) -> Ints:
        values = np.ascontiguousarray(rows, np.float32)
        pairs = enumerate(zip(self._trees, self._leaves, strict=True))
        return np.array([t * LEAVES + leaves[tree.apply(values)] for t, (tree, leaves) in pairs])

    def encode(self, patches: Patches) -> Floats:
        words = self.codewords(patches.descriptors.T).ravel()
        return unit_rows(np.sqrt(np.bincount(words, minlength=TREES * LEAVES)))


def fit(task: Task) -> Fitted:
    known = task.labeled()
    sample = draw_sample(known.images, known.labels, task.settings.n_patches, task.seed)
    labels, rng = known.labels[sample.image], np.random.default_rng(task.seed)
    half = rng.permutation(len(labels))[: (len(labels) + 1) // 2]
    first = Codebook(sample.rows[half], labels[half], task.seed)

    vectors = encode_all(first.encode, known.images)
    duals, _ = solve(gram(vectors).astype(np.float64), one_hot(known.labels) > 0, PENALTIES[0])
    saliency = (vectors.T @ duals)[first.codewords(sample.rows), labels].sum(axis=0)
    odds = normalize(np.argsort(np.argsort(saliency)) + 1.0)
    salient = rng.choice(len(labels), len(half), replace=False, p=odds)
    second = Codebook(sample.rows[salient], labels[salient], task.seed + 1)
    return fit_svm(task, second.encode, linear)
