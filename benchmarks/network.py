"""The network's forward pass beside torch's, on one core, by CPU time. Needs the group `oracle`."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from common import parser, show
from patchforest.core.arrays import unit_rows
from patchforest.features.network.session import Network
from patchforest.features.network.weights import DEFAULT, weights_folder

EDGE, ROUNDS = 224, 3


def pictures(data_dir: Path) -> np.ndarray:
    paths = []
    for name in ("beans", "blood_cells", "tiles", "msrc"):
        found = sorted((data_dir / name / "images").glob("*/*"))
        paths += found[:: len(found) // 8][:8]
    return np.stack([Image.open(path).convert("RGB").resize((EDGE, EDGE)) for path in paths])


def with_torch(dtype: torch.dtype, batch: int) -> Callable[[np.ndarray], np.ndarray]:
    network = transformers.AutoModel.from_pretrained(weights_folder(DEFAULT), dtype=dtype).eval()

    def run(pixels: np.ndarray) -> np.ndarray:
        values = (pixels / np.float32(255) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        batches = torch.from_numpy(values).permute(0, 3, 1, 2).to(dtype).split(batch)
        with torch.inference_mode():
            return torch.cat([network(b).last_hidden_state for b in batches]).float().numpy()

    return run


def with_ours(network: Network, pixels: np.ndarray) -> np.ndarray:
    found = [network.tokens(picture, (EDGE // network.patch_size,) * 2) for picture in pixels]
    return np.stack([np.vstack([t.classes[-1], *t.patches[-1]]) for t in found])


def main() -> None:
    pixels = pictures(parser(__doc__).parse_args().data_dir)
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    folder = weights_folder(DEFAULT)
    runners = {
        "torch, float32, batches of 4": with_torch(torch.float32, 4),
        **{f"torch, bfloat16, batches of {n}": with_torch(torch.bfloat16, n) for n in (1, 4, 16)},
        "ours, float32": partial(with_ours, Network(folder, eight_bit=False)),
        "ours, 8-bit": partial(with_ours, Network(folder)),
    }
    seconds, tokens = dict.fromkeys(runners, np.inf), {}
    for _ in range(ROUNDS):  # in turn, so that a busy spell slows all alike
        for name, run in runners.items():
            start = time.process_time()
            tokens[name] = run(pixels)
            seconds[name] = min(seconds[name], time.process_time() - start)

    best = min(value for name, value in seconds.items() if name.startswith("torch"))
    exact = unit_rows(next(iter(tokens.values())))
    rows = []
    for name in runners:
        cosines = (unit_rows(tokens[name]) * exact).sum(axis=-1)
        agreement = (cosines[:, 0].mean(), cosines[:, 0].min(), cosines[:, 1:].mean())
        speed = (1000 * seconds[name] / len(pixels), best / seconds[name])
        rows.append([name, *speed, *(f"{cosine:.3f}" for cosine in agreement)])
    cosines = ["Class token's cosine, mean", "Least", "Patches' cosine, mean"]
    show([f"{EDGE} x {EDGE} px", "ms", "Speed against torch's best", *cosines], rows)


if __name__ == "__main__":
    main()
