"""Finding a pretrained network's files, and telling one set of weights from another."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.core.files import bytes_digest, file_digest
from patchforest.settings.describing import Dinov2Settings

PATTERNS = ["config.json", "*.safetensors", "*.safetensors.index.json"]


def extra_is_installed() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def require_extra() -> None:
    if not extra_is_installed():
        raise InputError(
            "descriptor=dinov2 needs torch and transformers. In a checkout, start the command with "
            "`uv run --extra dinov2`, or run `pip install '.[dinov2]'`."
        )


def weights_folder(name: str) -> Path:
    """The local folder of that name, or else the hub's model, downloaded if need be."""
    require_extra()
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=PATTERNS))
    except Exception as error:  # the hub's client raises types of several libraries
        raise InputError(
            f"'weights': {name} is not a folder, and could not be fetched from the Hugging Face "
            f"hub ({type(error).__name__}). Check the name, or name a folder that holds the model."
        ) from error


def weights_digest(folder: Path) -> str:
    files = sorted(folder.glob("*.safetensors"))
    if not files or not (folder / "config.json").is_file():
        raise InputError(f"'weights': {folder} must hold config.json and a .safetensors file.")
    return bytes_digest("".join(map(file_digest, files)).encode())


@dataclass(frozen=True)
class Weights:
    name: str
    digest: str  # of a local folder's files, the network's config among them


def local_weights(settings: Dinov2Settings | None) -> Weights:
    assert settings
    require_extra()
    if not (folder := Path(settings.weights)).is_dir():
        return Weights(settings.weights, "")
    return Weights(settings.weights, weights_digest(folder) + file_digest(folder / "config.json"))
