"""Drawn photographs, edited copies of them, and parts under a fixed camera."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


def photograph(rng, shape=(72, 96)):
    """Clouds with detail at every scale, as a photograph has."""
    layers = sum(sigma * gaussian_filter(rng.normal(size=shape), sigma) for sigma in (1, 2, 4, 8))
    return (120 + 35 * layers / layers.std()).clip(0, 255).astype(np.uint8)


def burst(pixels):
    """A picture, and a mirrored, a cropped and a brightened copy."""
    brighter = (pixels * 1.15).clip(0, 255).astype(np.uint8)
    return [pixels, pixels[:, ::-1].copy(), pixels[2:-2, 3:-1].copy(), brighter]


def shot_again(rng, pixels):
    """From a hand that shakes, at another exposure."""
    turned = np.asarray(Image.fromarray(pixels).rotate(rng.normal(0, 1.5), Image.BILINEAR))
    top, bottom, left, right = rng.integers(1, 6, 4)
    frame = turned[top:-bottom, left:-right] * rng.uniform(0.8, 1.2)
    return (frame + rng.normal(0, 3, frame.shape)).clip(0, 255).astype(np.uint8)


def washer(rng, background, kind, jitter):
    """A ring whose size `kind` decides, with a grain of its own."""
    y, x = np.indices(background.shape) - rng.normal(48, jitter, (2, 1, 1))
    radius = np.hypot(y, x)
    cover = np.minimum(22 + kind - radius, radius - 8).clip(0, 1)
    metal = 190 + 40 * gaussian_filter(rng.normal(size=background.shape), 1.5)
    pixels = cover * metal + (1 - cover) * background + rng.normal(0, 3, background.shape)
    return pixels.clip(0, 255).astype(np.uint8)


def plate(rng, flawed, shape=(96, 128)):
    """A grainy plate, and the mask of a dark speck that it may have anywhere."""
    pixels = rng.uniform(130, 170) + 30 * gaussian_filter(rng.normal(size=shape), 1)
    y, x = np.indices(shape) - rng.uniform(4, np.subtract(shape, 4))[:, None, None]
    speck = (np.hypot(y, x) < 3) & flawed
    return (pixels - 70 * speck).clip(0, 255).astype(np.uint8), speck
