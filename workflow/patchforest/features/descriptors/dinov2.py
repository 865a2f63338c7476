"""DINOv2's patch tokens as descriptors.

An image is stretched to a square of about `max_edge` px. Each token is scaled to unit length and
stored as bytes at a fixed scale, so nothing here is fitted to data. The vector for the whole image
is the class token and the mean token, each of unit length.
"""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from patchforest.core.arrays import Bytes, unit_rows
from patchforest.core.errors import InputError
from patchforest.data.pictures.bands import composite
from patchforest.data.pictures.samples import Size
from patchforest.features.patches import Grid, Patches
from patchforest.features.weights import require_extra, weights_digest, weights_folder
from patchforest.settings.describing import Description

# ImageNet's, as in the network's training.
_MEAN, _DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)
_LEVELS = 28  # for a token's typical value, so that a byte spans 4.5 times that on either side


@lru_cache(maxsize=1)
def _load(folder: Path, digest: str) -> Any:
    """`digest` keeps the cache from outliving the weights."""
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    network = transformers.AutoModel.from_pretrained(folder, use_safetensors=True)
    if not network.config.model_type.startswith("dinov2"):
        raise InputError(f"'weights': {folder} does not hold a DINOv2 model.")
    if torch.cuda.is_available():
        device, fast = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, fast = "cpu", torch.cpu._is_avx512_bf16_supported()
    return network.eval().to(device, torch.bfloat16 if fast else torch.float32)


class Describer:
    dimensions, seconds, megabytes = 384, 0.6, 1500

    def __init__(self, description: Description) -> None:
        assert description.dinov2
        require_extra()
        self.description, self._own = description, description.dinov2
        self.max_edge = 2 * self._own.max_edge  # the shorter edge is stretched to `max_edge` too
        self.min_area = self._own.min_edge**2

    def n_patches(self, size: Size) -> int:
        return (self._own.max_edge // 14) ** 2

    def prepare(self, weights: Path | None) -> None:
        own = self._own
        folder = weights or weights_folder(own.weights)
        digest = weights_digest(folder)
        if own.weights_digest not in ("", digest):
            raise InputError(
                f"The model was trained with other weights ({own.weights}, digest "
                f"{own.weights_digest}) than those in {folder}. Name a folder that holds the right "
                "ones, or train again."
            )
        self.description = replace(self.description, dinov2=replace(own, weights_digest=digest))
        self._network = _load(folder, digest)
        size = self._network.config.patch_size
        side = max(round(own.max_edge / size), 1)
        self._grid = Grid(side, side, size, size)

    def describe(self, batch: list[Bytes]) -> list[Patches]:
        import torch

        network = self._network
        edge, n = self._grid.rows * self._grid.size, self._grid.rows**2
        squares = [
            Image.fromarray(composite(pixels))
            .convert("RGB")
            .resize((edge, edge), Image.Resampling.BICUBIC)
            for pixels in batch
        ]
        values = (np.array(squares, np.float32) / 255 - _MEAN) / _DEVIATION
        torch.set_num_threads(1)  # the caller runs batches side by side
        with torch.inference_mode():
            inputs = torch.from_numpy(values).permute(0, 3, 1, 2).to(network.device, network.dtype)
            outputs = network(pixel_values=inputs).last_hidden_state.float().cpu().numpy()
        described = []
        for tokens in outputs:  # the class token, any registers, and then the patches
            scaled = unit_rows(tokens[-n:]) * (_LEVELS * tokens.shape[1] ** 0.5) + 128.5
            descriptors = np.ascontiguousarray(scaled.clip(0, 255).astype(np.uint8).T)
            whole = unit_rows(np.stack([tokens[0], tokens[-n:].mean(axis=0)])).ravel()
            described.append(Patches(descriptors, (edge, edge), (self._grid,), whole))
        return described
