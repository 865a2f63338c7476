"""`settings.yaml`: what was asked for, and what ran it."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import yaml

_PACKAGES = (
    *("patchforest", "snakemake", "numpy", "numba", "scipy", "scikit-learn", "h5py", "pillow"),
    "onnxruntime",
)


def write_settings(folder: Path, config: str) -> None:
    """`config` is YAML."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    text = config + yaml.safe_dump({"versions": versions}, sort_keys=False)
    (folder / "settings.yaml").write_text(text, encoding="utf-8")
