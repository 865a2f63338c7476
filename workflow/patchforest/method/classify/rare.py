"""The mean of an image's rarest tokens, in which a small flaw or spot is not averaged away.

Each layer's tokens are whitened, so that a token's squared length says how rare it is among the
training images' tokens. No label is used.
"""

from dataclasses import dataclass

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import TINY, Bytes, Floats
from patchforest.features.patches import Images, Patches

LAYERS = 2  # the first of those that a patch holds: the last layer adds nothing
POWER = 8  # of a token's rarity: one that is a tenth rarer counts twice
SHRINKAGE = 0.1  # of the mean variance, added to each direction's
_ROUNDING = 1 / 12  # the variance that rounding to bytes adds
_TOKENS, _IMAGES = 20_000, 400  # that the whitening is fitted to


@dataclass(frozen=True)
class Rarity:
    mean: Floats  # (layers, width, 1)
    whitener: Floats  # (layers, width, width), from the left

    def vector(self, patches: Patches) -> Floats:
        """(layers * width,)"""
        whitened = (self.whitener @ (_layers(patches) - self.mean)).reshape(self.mean.size, -1)
        rarity = np.einsum("dp,dp->p", whitened, whitened)
        return whitened @ (rarity / max(rarity.max(), TINY)) ** POWER


def fit_rarity(images: Images) -> Rarity:
    chosen = range(0, len(images), -(-len(images) // _IMAGES))

    def draw(i: int) -> Bytes:
        tokens = _layers(images[i])
        order = np.random.default_rng(i).permutation(tokens.shape[2])
        return tokens[..., order[: _TOKENS // len(chosen)]]

    layers = np.concatenate(list(parallel.each(draw, chosen)), axis=2, dtype=np.float32)
    mean = layers.mean(axis=2, keepdims=True)
    layers -= mean
    variances, directions = np.linalg.eigh((layers @ layers.mT).astype(float) / layers.shape[2])
    variances += SHRINKAGE * variances.mean(axis=1, keepdims=True) + _ROUNDING
    whitener = directions.mT / np.sqrt(variances)[..., None]
    return Rarity(mean, np.ascontiguousarray(whitener, np.float32))


def _layers(patches: Patches) -> Bytes:
    """(layers, width, tokens)"""
    tokens, width = patches.tokens, np.shape(patches.whole)[-1]  # type: ignore[arg-type]
    assert tokens
    return tokens.descriptors.reshape(-1, width, len(tokens))[:LAYERS]
