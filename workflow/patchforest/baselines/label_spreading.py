"""Label spreading (Zhou and others) on the default method's kernel.

The graph joins training images only. Another image takes the mean of its nearest ones' labels.
"""

from typing import Any

import numpy as np

from patchforest.baselines.svm import FOLDS, accuracy
from patchforest.baselines.task import Fitted, Task, encode_all, in_batches
from patchforest.core.arrays import UNLABELED, Floats, normalize
from patchforest.features.patches import Images
from patchforest.method.classify.folds import deal_folds
from patchforest.method.classify.linear import standardize
from patchforest.method.classify.readout import choose_pooling
from patchforest.method.classify.ridge import gram, project
from patchforest.method.classify.weigh import choose_scale
from patchforest.method.forest.codebook import grow_codebook
from patchforest.method.forest.sample import draw_sample

NEIGHBOURS = 10
ALPHAS = (0.5, 0.2, 0.8)


def fit(task: Task) -> Fitted:
    from sklearn.semi_supervised import LabelSpreading

    labels, settings = task.labels, task.settings
    sample = draw_sample(task.images, labels, settings.n_patches, task.seed)
    forest = grow_codebook(sample, labels, None, settings.forest, task.seed, 0)
    pooling = choose_pooling(forest, sample, task.images, labels, task.groups, settings.readout)
    vectors = encode_all(pooling.vector, task.images)
    scale = choose_scale(pooling, vectors, labels, task.groups, settings.readout)
    mean = vectors.mean(axis=0) * scale
    for vector in vectors:
        standardize(vector, scale, mean)
    graph = _nearest(gram(vectors) - 2 * np.eye(len(labels)))
    graph, n_classes = np.maximum(graph, graph.T), labels.max() + 1

    def spread(known: Any, alpha: float) -> Floats:
        model = LabelSpreading(lambda *_: graph, alpha=alpha, max_iter=200)
        scores = np.zeros((len(known), n_classes))
        if (known != UNLABELED).any():
            model.fit(np.zeros((len(known), 1)), known)
            scores[:, model.classes_] = model.label_distributions_
        return scores

    labeled = labels != UNLABELED
    fold = np.full(len(labels), -1)
    fold[labeled] = deal_folds(labels[labeled], task.groups[labeled], FOLDS)

    def cross_validate(alpha: float) -> Floats:
        trials = [spread(np.where(fold == k, UNLABELED, labels), alpha) for k in range(FOLDS)]
        return np.array(trials)[fold[labeled], np.flatnonzero(labeled)]

    tried = [cross_validate(alpha) for alpha in ALPHAS]
    best = int(np.argmax([accuracy(scores, labels[labeled]) for scores in tried]))
    reached = spread(labels, ALPHAS[best])
    training = reached.copy()
    training[labeled] = tried[best]

    def classify(images: Images) -> Floats:
        new = encode_all(lambda p: standardize(pooling.vector(p), scale, mean), images)
        return normalize(_nearest(project(new, vectors)) @ reached)

    return Fitted(normalize(training), in_batches(classify, n_classes))


def _nearest(cosines: Floats) -> Floats:
    """Keep each row's greatest values, cubed."""
    least = np.sort(cosines, axis=1)[:, -min(NEIGHBOURS, cosines.shape[1]), None]
    return np.where(cosines >= least, cosines.clip(1e-3) ** 3, 0)
