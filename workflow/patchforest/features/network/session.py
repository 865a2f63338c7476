"""Running the network on one picture at a time.

    network = Network(weights_folder("facebook/dinov2-small"))
    tokens = network.tokens(pixels, grid_of(pixels.shape, 256))
    tokens.patches[1]  # (rows, columns, width), halfway through the network

Activations are scaled to 8 bits by call, so a call holds one picture and uses one thread: a result
then depends on nothing but the picture. Several threads may call at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from patchforest.core.arrays import Bytes, Floats
from patchforest.core.errors import InputError
from patchforest.features.network.graph import Graph, leading_tokens
from patchforest.features.network.weights import Weights
from patchforest.features.tokens import DEPTHS

_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


@dataclass(frozen=True)
class Tokens:
    """Each chosen layer's tokens, after the network's final layer norm."""

    classes: Floats  # (layers, width)
    patches: Floats  # (layers, rows, columns, width)


class Network:
    """`depths` name the layers as shares of the network's depth, so that they suit any size."""

    def __init__(
        self, folder: Path, depths: Sequence[float] = DEPTHS, eight_bit: bool = True
    ) -> None:
        weights = Weights.read(folder)
        on_gpu = _GPU in onnxruntime.get_available_providers()
        layers = [max(round(depth * weights.depth), 1) for depth in depths]
        try:
            graph = Graph(weights, layers, eight_bit and not on_gpu)
        except KeyError as error:
            raise InputError(f"'weights': the model in {folder} lacks {error}.") from error
        self._outputs = [graph.outputs[layer] for layer in layers]
        self._session = _start(graph, [_GPU, _CPU] if on_gpu else [_CPU])

        self.patch_size = weights.tensors["embeddings.patch_embeddings.projection.weight"].shape[2]
        self._leading, self._antialias = leading_tokens(weights), weights.antialias
        positions = weights.tensors["embeddings.position_embeddings"][0, 1:]
        self._positions = positions.reshape(isqrt(len(positions)), -1, positions.shape[1])
        self._offsets = lru_cache(maxsize=32)(self._make_offsets)

    def tokens(self, pixels: Bytes, grid: tuple[int, int]) -> Tokens:
        """Resize a grey or RGB picture to `grid`, in rows and columns of patches, and run it."""
        (rows, columns), size = grid, self.patch_size
        picture = Image.fromarray(pixels).resize(
            (columns * size, rows * size), Image.Resampling.BICUBIC
        )
        cut = np.asarray(picture.convert("RGB")).reshape(rows, size, columns, -1).swapaxes(1, 2)
        inputs = {"patches": cut.reshape(1, rows * columns, -1), "offsets": self._offsets(*grid)}
        tokens = np.concatenate(self._session.run(self._outputs, inputs))
        patches = tokens[:, len(self._leading) :]
        return Tokens(tokens[:, 0], patches.reshape(len(tokens), rows, columns, -1))

    def _make_offsets(self, rows: int, columns: int) -> Floats:
        down, across = (_bicubic(len(self._positions), n, self._antialias) for n in (rows, columns))
        positions = across @ np.tensordot(down, self._positions, 1)
        return np.vstack([self._leading, positions.reshape(rows * columns, -1)])[None]


def _bicubic(old: int, new: int, antialias: bool) -> Floats:
    """torch's resizing, as a (new, old) matrix: Pillow's if it smooths, else Keys's at -3/4."""
    identity = np.eye(old, dtype=np.float32)
    if antialias:
        return np.asarray(Image.fromarray(identity).resize((old, new), Image.Resampling.BICUBIC))
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = abs(taps - centres)
    weights = np.where(d < 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2)
    return (weights[..., None] * identity[taps.clip(0, old - 1)]).sum(axis=1, dtype=np.float32)


def _start(graph: Graph, providers: list[str]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(a) for a in graph.constants.values()]
    options.add_external_initializers(list(graph.constants), values)  # the session copies them
    return onnxruntime.InferenceSession(graph.model(), options, providers)
