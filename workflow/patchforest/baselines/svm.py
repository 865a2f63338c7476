"""One-against-rest SVMs on encoded images, with a cross-validated penalty."""

from collections.abc import Callable

import numpy as np

from patchforest.baselines.task import Encoder, Fitted, Task, encode_all, in_batches
from patchforest.core import parallel
from patchforest.core.arrays import UNLABELED, Bools, Floats, Ints, one_hot, softmax
from patchforest.core.compiled import kernel
from patchforest.features.patches import Images, Subset
from patchforest.method.classify.folds import deal_folds
from patchforest.method.classify.ridge import project

Kernel = Callable[[Floats, Floats], Floats]

PENALTIES = (
    10.0,
    1.0,
    100.0,
)  # for a kernel whose centred diagonal is about 1; ties go to the first
FOLDS = 3
linear: Kernel = project


def intersection(rows: Floats, others: Floats) -> Floats:
    parts = parallel.slices(len(rows), 16)
    return np.vstack(list(parallel.each(lambda part: _intersection(rows[part], others), parts)))


@kernel
def _intersection(rows: Floats, others: Floats) -> Floats:
    out = np.empty((len(rows), len(others)), np.float32)
    for j in range(len(others)):
        for i in range(len(rows)):
            total = np.float32(0)
            for k in range(rows.shape[1]):
                total += min(rows[i, k], others[j, k])
            out[i, j] = total
    return out


def fit_svm(task: Task, encoder: Encoder, similarity: Kernel) -> Fitted:
    known = task.labeled()
    vectors = encode_all(encoder, known.images)
    gram = similarity(vectors, vectors)
    scale = 1 / max(np.diag(gram).mean() - gram.mean(), 1e-12)
    gram, members = gram.astype(np.float64) * scale, one_hot(known.labels) > 0
    fold = deal_folds(known.labels, known.groups, FOLDS)

    def cross_validate(penalty: float) -> Floats:
        scores = np.zeros(members.shape)
        for held in (fold == number for number in np.unique(fold)):
            duals, bias = solve(gram[np.ix_(~held, ~held)], members[~held], penalty)
            scores[held] = gram[np.ix_(held, ~held)] @ duals + bias
        return scores

    tried = [cross_validate(penalty) for penalty in PENALTIES]
    best = int(np.argmax([accuracy(scores, known.labels) for scores in tried]))
    duals, bias = solve(gram, members, PENALTIES[best])

    def classify(images: Images) -> Floats:
        return softmax(scale * similarity(encode_all(encoder, images), vectors) @ duals + bias)

    return complete(task, softmax(tried[best]), classify)


def solve(gram: Floats, members: Bools, penalty: float) -> tuple[Floats, Floats]:
    """Dual weights (images, classes) and biases."""
    from sklearn.svm import SVC

    def one_class(member: Bools) -> tuple[Floats, float]:
        duals = np.zeros(len(member))
        if member.all() or not member.any():
            return duals, 1.0 if member.any() else -1.0
        machine = SVC(C=penalty, kernel="precomputed", random_state=0).fit(gram, member)
        duals[machine.support_] = machine.dual_coef_[0]
        return duals, machine.intercept_[0]

    duals, bias = zip(*parallel.each(one_class, members.T), strict=True)
    return np.array(duals).T, np.array(bias)


def accuracy(scores: Floats, labels: Ints) -> float:
    return float((scores.argmax(axis=1) == labels).mean())


def complete(task: Task, held_out: Floats, classify: Callable[[Images], Floats]) -> Fitted:
    """Add the unlabelled training images' scores to the labelled ones' `held_out`."""
    classify, labeled = in_batches(classify, held_out.shape[1]), task.labels != UNLABELED
    training = np.empty((len(labeled), held_out.shape[1]), np.float32)
    training[labeled] = held_out
    training[~labeled] = classify(Subset(task.images, np.flatnonzero(~labeled)))
    return Fitted(training, classify)
