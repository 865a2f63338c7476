"""Finding a pretrained network's files, and telling one set of weights from another."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from patchforest.core.arrays import Floats
from patchforest.core.errors import InputError
from patchforest.core.files import bytes_digest, file_digest

DEFAULT = "facebook/dinov2-small"
_PINNED = {DEFAULT: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
PATTERNS = ["config.json", "*.safetensors"]
_WITH_REGISTERS = "dinov2_with_registers"


def weights_folder(name: str) -> Path:
    """The local folder of that name, or else the hub's `owner/model[@revision]`, fetched once."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    model, _, revision = name.partition("@")
    revision = revision or _PINNED.get(model, "main")
    try:
        held = [
            try_to_load_from_cache(model, file, revision=revision)
            for file in ("config.json", "model.safetensors")
        ]
        if all(isinstance(path, str) for path in held):
            return Path(str(held[0])).parent
        # The hub's own bars are silent in a log, which is where `patchforest run` reads them.
        return Path(
            snapshot_download(model, revision=revision, allow_patterns=PATTERNS, tqdm_class=tqdm)
        )
    except Exception as error:  # the hub's client raises types of several libraries
        raise InputError(
            f"'weights': {name} is not a folder, and could not be fetched from the Hugging Face "
            f"hub ({type(error).__name__}). Check the name and the connection. To work offline, "
            "set weights=FOLDER, a folder with the model's config.json and model.safetensors, or "
            "train with descriptor=sift, which needs no download."
        ) from error


def weights_digest(folder: Path) -> str:
    files = ((file, file.stat()) for file in _tensor_files(folder))
    digests = (_digest(file, stat.st_size, stat.st_ctime_ns) for file, stat in files)
    return bytes_digest("".join(digests).encode())


@lru_cache
def _digest(file: Path, size: int, changed: int) -> str:
    """Remembered, since a model checks its weights at every call."""
    return file_digest(file)


@dataclass(frozen=True)
class Origin:
    """What a job's key holds of the weights."""

    name: str
    digest: str  # of a local folder's files, the network's config among them

    @classmethod
    def of(cls, name: str) -> "Origin":
        if not (folder := Path(name)).is_dir():
            return cls(name, "")
        return cls(name, weights_digest(folder) + file_digest(folder / "config.json"))


def _tensor_files(folder: Path) -> list[Path]:
    files = sorted(folder.glob("*.safetensors"))
    if not files or not (folder / "config.json").is_file():
        raise InputError(f"'weights': {folder} must hold config.json and a .safetensors file.")
    return files


@dataclass(frozen=True)
class Weights:
    tensors: dict[str, Floats]  # by their names in transformers' checkpoints
    depth: int
    heads: int
    epsilon: float
    antialias: bool  # whether the position embedding is smoothed as it shrinks

    @classmethod
    def read(cls, folder: Path) -> "Weights":
        import ml_dtypes  # noqa: F401  teaches NumPy bfloat16
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        files = _tensor_files(folder)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            tensors = {
                name.removeprefix(f"{config.get('model_type')}."): np.asarray(tensor, np.float32)
                for file in files
                for name, tensor in load_file(file).items()
            }
        except (ValueError, SafetensorError) as error:
            raise InputError(f"'weights': a file in {folder} is damaged ({error}).") from error
        if config.get("model_type") not in ("dinov2", _WITH_REGISTERS):
            raise InputError(f"'weights': {folder} does not hold a DINOv2 model.")
        return cls(
            tensors,
            config["num_hidden_layers"],
            config["num_attention_heads"],
            config["layer_norm_eps"],
            config["model_type"] == _WITH_REGISTERS,
        )
