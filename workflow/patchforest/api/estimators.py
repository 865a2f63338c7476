"""The three kernels, in scikit-learn's conventions."""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from patchforest.core import parallel
from patchforest.core.arrays import Bytes, Floats, Ints, one_hot
from patchforest.core.errors import InputError
from patchforest.data.pictures.images import read_image
from patchforest.features.dense.describe import sift_centres, sift_patches
from patchforest.method.forest.grow import grow_forest
from patchforest.method.topics.plsa import fit_plsa, fold_in, likeness_start
from patchforest.settings.check import check


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def number_labels(labels: Any) -> tuple[np.ndarray, Ints]:
    """The classes, and each label's number, which is -1 for what has no label."""
    given = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if any(isinstance(label, list | tuple | np.ndarray) for label in given):
        raise InputError("Give one label for each sample, in a flat sequence.")
    known = np.array([_is_label(x) for x in given], bool)
    classes, numbers = np.unique(
        [x for x, k in zip(given, known, strict=True) if k], return_inverse=True
    )
    result = np.full(len(given), -1)
    result[known] = numbers
    return classes, result


def _is_label(value: Any) -> bool:
    """Not -1, None, NaN or pandas' NA, nor the text that NumPy makes of them beside other text."""
    return str(value) not in ("-1", "-1.0", "nan", "<NA>") and value is not None


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one, unless joblib is set otherwise; -2 is all cores but one."""
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0. Give a number of cores, or -1 for all.")
    return effective_n_jobs(n_jobs)


class DenseSIFT(TransformerMixin, BaseEstimator):
    """SIFT on a regular grid, at one or more scales. A patch is four bins wide.

    `root` gives RootSIFT. `colour` adds eight dimensions of brightness, contrast and colour.
    """

    def __init__(
        self,
        bin_sizes: Sequence[int] = (2,),
        steps: Sequence[int] = (4,),
        root: bool = False,
        colour: bool = False,
    ) -> None:
        self.bin_sizes = bin_sizes
        self.steps = steps
        self.root = root
        self.colour = colour

    def describe(self, image: ArrayLike) -> tuple[Bytes, Floats]:
        """Descriptors (patches, dimensions), and centres (patches, 2) as x, y.

        The centre of the top left pixel is (0, 0). Each dimension is contiguous in memory.
        """
        sizes, steps = np.ravel(self.bin_sizes), np.ravel(self.steps)
        pairs = len(sizes) and len(steps) in (1, len(sizes))
        if not pairs or any(a.dtype.kind not in "iu" or a.min() < 1 for a in (sizes, steps)):
            raise InputError("Give whole bin_sizes above 0, and one step for each or for all.")
        pixels = np.asarray(image)
        if pixels.dtype != np.uint8 or pixels.ndim != 2 or not pixels.size:
            pixels = read_image(pixels, max_edge=max(pixels.shape, default=1))
        geometry = sizes.tolist(), np.broadcast_to(steps, sizes.shape).tolist()
        patches = sift_patches(pixels, *geometry, bool(self.root), bool(self.colour))
        return patches.descriptors.T, sift_centres(patches)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Sequence[ArrayLike]) -> list[Bytes]:
        """Each image's descriptors."""
        return [self.describe(image)[0] for image in X]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class SoftLabelForest(TransformerMixin, BaseEstimator):
    """A random-forest codebook, grown by entropy on hard or soft labels.

    Descriptors are bytes. Any other numbers are cut into 256 levels over their training range.
    """

    def __init__(
        self,
        n_trees: int = 10,
        n_leaves: int = 100,
        split_rows: int = 2000,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_trees = n_trees
        self.n_leaves = n_leaves
        self.split_rows = split_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` is (patches,) labels, with -1 or None for none, or (patches, classes) soft labels."""
        shape = {key: getattr(self, key) for key in ("n_trees", "n_leaves", "split_rows")}
        shape = dict(check(shape).overrides)
        if y is None:
            raise InputError("SoftLabelForest requires y to be passed, but the target y is None.")
        values, y = validate_data(self, X), np.asarray(y)
        if len(y) != len(values):
            raise InputError(f"There are {len(values)} descriptors but {len(y)} labels.")
        if y.ndim == 2 and y.shape[1] > 1:
            soft = np.asarray(y, np.float32)
            if not np.isfinite(soft).all() or soft.min() < 0:
                raise InputError("Soft labels must be finite and not negative.")
        else:
            classes, numbers = number_labels(y.ravel())
            soft = one_hot(numbers, max(len(classes), 1))
        if not soft.any():
            raise InputError("No descriptor has a label.")
        self.range_ = None
        if values.dtype != np.uint8:
            self.range_ = np.array([values.min(axis=0), values.max(axis=0)], np.float64)
        with parallel.threads(thread_count(self.n_jobs)):
            self.forest_ = grow_forest(
                self._bytes(values), soft, seed=seed_of(self.random_state), **shape
            )
        return self

    def apply(self, X: ArrayLike) -> Bytes:
        """The leaf that each descriptor reaches in each tree: (patches, trees)."""
        check_is_fitted(self)
        rows = self._bytes(validate_data(self, X, reset=False))
        with parallel.threads(thread_count(self.n_jobs)):
            return self.forest_.leaves_of_rows(rows).T

    def transform(self, X: ArrayLike) -> Any:
        """The codewords as a sparse (patches, trees * leaves) indicator."""
        from scipy.sparse import csr_array

        leaves = self.apply(X)
        words, (n, trees) = self.forest_.codewords(leaves.T).T.ravel(), leaves.shape
        shape = n, trees * self.forest_.n_leaves
        return csr_array(
            (np.ones(len(words)), words, np.arange(n + 1, dtype=np.int32) * trees), shape
        )

    def _bytes(self, values: np.ndarray) -> Bytes:
        if self.range_ is not None:
            low, high = self.range_
            values = (values - low) * (255 / np.where(high > low, high - low, 1))
        return values if values.dtype == np.uint8 else np.rint(values).clip(0, 255).astype(np.uint8)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class PLSA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Probabilistic latent semantic analysis of (images, codewords) counts.

    After fitting, `components_` is p(w|z), and `log_likelihood_` the mean over counts at each step.
    """

    def __init__(
        self,
        n_topics: int = 20,
        max_iter: int = 200,
        tol: float = 1e-6,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_topics = n_topics
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        n_topics = cast(int, check({"n_topics": self.n_topics}).overrides["n_topics"])
        counts = self._counts(X, reset=True)
        start = likeness_start(counts, n_topics, seed_of(self.random_state))
        with parallel.threads(thread_count(self.n_jobs)):
            fit = fit_plsa(counts, start, self.max_iter, tolerance=self.tol)
        self.components_, self.log_likelihood_ = fit.p_w_given_z, fit.log_likelihood
        self.n_iter_, self._n_features_out = len(fit.log_likelihood), n_topics
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """p(z|d) by fold-in. An image's row does not depend on the other images."""
        check_is_fitted(self)
        with parallel.threads(thread_count(self.n_jobs)):
            return fold_in(self._counts(X, reset=False), self.components_)

    def _counts(self, X: ArrayLike, reset: bool) -> Floats:
        counts = validate_data(self, X, reset=reset, dtype=np.float32, accept_sparse="csr")
        check_non_negative(counts, "PLSA")
        return counts if isinstance(counts, np.ndarray) else counts.toarray()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
