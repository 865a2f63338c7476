"""Drawing the demo dataset: a region of one class's texture on a background that all share.

Only texture tells the classes apart. Position, outline, brightness and tint are drawn alike for
all of them, and the smallest, noisiest regions are meant to be too hard.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 128  # pixels
PER_CLASS = 40
# Public-domain and CC0 files in scikit-image's wheel, each with the part to cut from.
CLASSES = {
    "brick": ("brick.png", None),
    "fur": ("chelsea.png", (30, 0, 400, 300)),
    "galaxies": ("hubble_deep_field.jpg", None),
    "grass": ("grass.png", None),
    "gravel": ("gravel.png", None),
    "writing": ("text.png", None),
}
BACKGROUNDS = ("astronaut.png", "camera.png", "coffee.png", "rocket.jpg")
RADIUS = (26, 50)  # pixels: a region covers about 12% to 45% of the picture
TEXTURE_ZOOM = (0.6, 1.1)
BACKGROUND_ZOOM = (0.5, 1.2)
NOISE = (2, 9)  # standard deviation, in grey levels


def draw_demo(folder: Path) -> None:
    """Write `images/<class>/` and `masks/<class>/`: the same pictures every time."""
    backgrounds = [_photograph(name).convert("RGB") for name in BACKGROUNDS]
    for number, (label, (name, part)) in enumerate(CLASSES.items()):
        texture = _photograph(name).crop(part).convert("L")
        images, masks = folder / "images" / label, folder / "masks" / label
        images.mkdir(parents=True, exist_ok=True)
        masks.mkdir(parents=True, exist_ok=True)
        for i in range(PER_CLASS):
            rng = np.random.default_rng([number, i])
            pixels, region = _draw(texture, backgrounds[i % len(backgrounds)], rng)
            Image.fromarray(pixels).save(images / f"{label}_{i:02}.jpg", quality=92)
            Image.fromarray(region * np.uint8(255)).save(masks / f"{label}_{i:02}.png")


def _photograph(name: str) -> Image.Image:
    # Read as files, since `skimage.data`'s functions fall back on the network.
    with (files("skimage") / "data" / name).open("rb") as file:
        return Image.open(file).copy()


def _draw(
    texture: Image.Image, background: Image.Image, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give one picture's RGB pixels, and which of them belong to its class."""
    depth = _region(rng)
    region = depth > 0
    grain = _view(texture, rng.uniform(*TEXTURE_ZOOM), rng)
    # The floor keeps a nearly flat cut from being amplified into noise.
    grain = (grain - grain[region].mean()) / max(grain[region].std(), 8)
    grey = rng.uniform(80, 170) + rng.uniform(20, 40) * grain
    inside = grey[..., None] * rng.uniform(0.75, 1.2, 3)
    outside = _view(background, rng.uniform(*BACKGROUND_ZOOM), rng) * rng.uniform(0.7, 1.2)
    opacity = np.clip(0.5 + depth / 4, 0, 1)[..., None]  # a hard rim would give the region away
    pixels = opacity * inside + (1 - opacity) * outside
    pixels += rng.normal(0, rng.uniform(*NOISE), (SIDE, SIDE, 1))
    return pixels.clip(0, 255).round().astype(np.uint8), region


def _region(rng: np.random.Generator) -> np.ndarray:
    """How far each pixel lies inside a random wavy outline, in pixels; negative outside it."""
    radius = rng.uniform(*RADIUS)
    center = rng.uniform(0.7 * radius, SIDE - 0.7 * radius, 2)
    y, x = np.indices((SIDE, SIDE)) - center[:, None, None]
    angle = np.arctan2(y, x)
    waves = sum(
        rng.uniform(0.1, 0.45) / lobes * np.cos(lobes * angle + rng.uniform(0, 2 * np.pi))
        for lobes in range(2, 6)
    )
    return radius * (1 + waves) - np.hypot(y, x)


def _view(photograph: Image.Image, zoom: float, rng: np.random.Generator) -> np.ndarray:
    """Cut a square at a random place and angle, enlarged by `zoom` or as much more as it needs."""
    angle = rng.uniform(0, 2 * np.pi)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    extent = SIDE * np.abs(rotation[0]).sum()  # of the turned square, along either axis
    zoom = max(zoom, extent / (min(photograph.size) - 2))
    margin = extent / zoom / 2
    center = rng.uniform(margin, np.array(photograph.size) - margin)
    offset = center - rotation @ [SIDE / 2, SIDE / 2] / zoom
    matrix = np.column_stack([rotation / zoom, offset]).ravel().tolist()
    view = photograph.transform(
        (SIDE, SIDE), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )
    return np.asarray(view, np.float64)
