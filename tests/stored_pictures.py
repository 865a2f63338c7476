"""The pictures whose probabilities lie beside the stored models. They must never change."""

import numpy as np
import tifffile
from PIL import Image
from skimage import data

from support import ROOT


def deep_files(folder):
    """One picture above 8 bits, in each form that format 1 read in a way of its own."""
    grey = np.asarray(Image.open(ROOT / "tests/stored/stripes.png")).astype(np.uint16)
    hot, holed = grey * 4, grey / np.float32(4) + 300
    hot[5, 5], holed[:9, :9] = 65535, 250
    forms = [
        (grey * 16, {}),
        (grey * 3, {}),
        (hot, {}),
        (grey / np.float32(255), {}),
        (grey.astype(np.int16) * 8 - 1000, {}),
        (holed, {"extratags": [(42113, "s", 0, "250")]}),
        (grey * 100, {"photometric": "miniswhite"}),
        (np.stack([grey, grey.T]) * 16, {"imagej": True, "metadata": {"axes": "ZYX"}}),
        (np.stack([grey, grey.T]) * 16, {"imagej": True, "metadata": {"axes": "CYX"}}),
        (np.dstack([grey, grey.T, grey // 2]) * 64, {"photometric": "rgb"}),
    ]
    for i, (samples, options) in enumerate(forms):
        tifffile.imwrite(folder / f"{i}.tif", samples, **options)
    return [folder / f"{i}.tif" for i in range(len(forms))]


def photo_crops(per_class, seed):
    """Oblong crops of three photographs, labelled by photograph."""
    rng = np.random.RandomState(seed)  # its stream is frozen, unlike a generator's
    crops, labels = [], []
    for name in ("astronaut", "chelsea", "coffee"):
        photo = getattr(data, name)()
        for top, left, height, width in rng.randint(
            [0, 0, 60, 60], [140, 290, 160, 160], (per_class, 4)
        ):
            crops.append(photo[top : top + height, left : left + width])
            labels.append(name)
    return crops, labels
