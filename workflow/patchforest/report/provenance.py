"""`settings.yaml`: what was asked for, and what ran it."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import yaml

_PACKAGES = (
    *("patchforest", "snakemake", "numpy", "numba", "scipy", "scikit-learn", "h5py", "pillow"),
    *("opencv-python-headless", "torch", "transformers"),
)


def write_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    with (folder / "settings.yaml").open("w", encoding="utf-8") as file:
        yaml.safe_dump(
            {**settings, "versions": versions}, file, allow_unicode=True, sort_keys=False
        )
