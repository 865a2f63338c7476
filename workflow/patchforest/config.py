"""Checking a config, and resolving a method's settings, for Snakemake and Python alike."""

import difflib
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from patchforest.data.reading import Reading
from patchforest.errors import InputError
from patchforest.paths import SCHEMAS

Settings = dict[str, Any]

LOOP_METHODS = ("enhanced", "fast", "paper")
PROBES = ("linear_probe", "self_trained_probe")
MAX_PATCHES = 2_000_000  # in one image
MAX_BLOCK_VALUES = 2_000_000_000  # in the read-out's vectors at one time: 8 GB
_DESCRIBING = {
    "sift": ("max_edge", "min_edge", "bin_sizes", "steps", "root_sift", "colour"),
    "dinov2": ("max_edge", "min_edge", "weights"),
}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@cache
def _document(name: str) -> dict[str, Any]:
    return yaml.load((SCHEMAS / name).read_text(encoding="utf-8"), yaml.CSafeLoader)


def schema() -> dict[str, dict[str, Any]]:
    return _document("config.schema.yaml")["properties"]


def check(config: Mapping[str, Any]) -> Settings:
    """Coerce each value to its key's type, refuse bad ones by name, and fill in the defaults."""
    from jsonschema import Draft202012Validator

    keys = schema()
    checked = {key: rule["default"] for key, rule in keys.items() if "default" in rule}
    for key, given in config.items():
        if key not in keys:
            close = difflib.get_close_matches(str(key).lower(), keys, 1)
            hint = f"Did you mean {close[0]!r}?" if close else "docs/config.md lists the keys."
            raise InputError(f"Unknown config key {key!r}. {hint}")
        if given is None or (isinstance(given, str) and not given.strip()):
            continue
        checked[key] = _coerce(given, keys[key])
        for error in Draft202012Validator(keys[key]).iter_errors(checked[key]):
            raise InputError(f"Bad value for config key {key!r}: {error.message}.")
    return checked


def _coerce(value: Any, rule: Mapping[str, Any]) -> Any:
    """The command line gives text for numbers, and numbers for text. What fits neither is kept."""
    kind = rule.get("type")
    value = value.tolist() if hasattr(value, "tolist") else value
    if kind == "array":
        if isinstance(value, str):
            value = _split(value, are_paths=rule["items"].get("type") == "string")
        items = value if isinstance(value, list | tuple) else [value]
        return [_coerce(item, rule["items"]) for item in items]
    if isinstance(value, list | dict | bool):
        return value
    text = str(value)
    if kind == "boolean":
        return _TRUTH.get(text.strip().lower(), value)
    if kind in ("integer", "number"):
        try:
            number = float(text)
        except ValueError:
            return value
        return int(number) if number.is_integer() else number if abs(number) < 1e300 else text
    return text if kind == "string" else text.strip().lower()


def _split(text: str, are_paths: bool) -> list[str]:
    """`[a, b]` is a list, and so is `a, b` unless it could be one path."""
    bracketed = re.fullmatch(r"\s*\[(.*)\]\s*", text)
    if are_paths and not bracketed:
        return [text]
    items = (item.strip().strip("'\"") for item in (bracketed[1] if bracketed else text).split(","))
    return [item for item in items if item]


def resolve(method: str, config: Mapping[str, Any]) -> Settings:
    """A method's preset, then its descriptor's, then the keys of a checked config."""
    presets = _document("presets.yaml")
    descriptor = config["descriptor"]
    if method in PROBES and descriptor != "dinov2":
        raise InputError(f"method={method} needs descriptor=dinov2.")
    if method not in (*LOOP_METHODS, *PROBES, "label_spreading") and descriptor != "sift":
        raise InputError(
            f"method={method} is defined on SIFT, and refuses descriptor={descriptor}."
        )
    preset = presets["methods"][method] | presets["descriptors"][descriptor]
    settings = {key: config.get(key, value) for key, value in preset.items()}
    settings |= {"method": method, "descriptor": descriptor}
    if "steps" not in config and len(settings["steps"]) != len(settings["bin_sizes"]):
        settings["steps"] = [min(max(size, 4), 8) for size in settings["bin_sizes"]]
    if len(settings["steps"]) == 1:
        settings["steps"] = settings["steps"] * len(settings["bin_sizes"])
    _check_together(settings)
    return settings


def most_iterations(config: Mapping[str, Any]) -> int:
    """No method under this config runs more feedback iterations."""
    presets = (p for kind in _document("presets.yaml").values() for p in kind.values())
    return config.get("iterations", max(preset.get("iterations", 0) for preset in presets))


def describing(settings: Mapping[str, Any]) -> Settings:
    """The settings that an image's descriptors depend on."""
    keys = "descriptor", *_DESCRIBING[settings["descriptor"]]
    return {key: settings[key] for key in keys} | vars(Reading.of(settings))


def vector_size(settings: Mapping[str, Any]) -> int:
    """About how many numbers the read-out pools for an image."""
    trees = min(settings["pooled_trees"], settings["n_trees"])
    leaves = min(settings["pooled_leaves"], settings["n_leaves"])
    return trees * leaves * (6 * settings["n_components"] + 16) + 2000


def _check_together(settings: Settings) -> None:
    if len(settings["steps"]) != len(settings["bin_sizes"]):
        raise InputError(
            f"'steps' has {len(settings['steps'])} values and 'bin_sizes' "
            f"{len(settings['bin_sizes'])}. Give one step for each bin size, or one for all."
        )
    levels = settings["levels"]
    if len(levels) % 2 or any(a >= b for a, b in zip(levels[::2], levels[1::2], strict=True)):
        raise InputError("'levels' must be black and then a higher white, as in [0,4095].")
    if settings["descriptor"] == "dinov2":
        for key, fixed in (("symmetry", "none"), ("colour", False)):
            if settings[key] != fixed:
                raise InputError(f"{key!r} applies to SIFT only. Leave it out with dinov2.")
    elif sum((settings["max_edge"] // step) ** 2 for step in settings["steps"]) > MAX_PATCHES:
        raise InputError(
            f"'max_edge' and 'steps' give more than the limit of {MAX_PATCHES:,} patches in an "
            "image. Lower 'max_edge' or raise 'steps'."
        )
    if vector_size(settings) * settings["block_size"] > MAX_BLOCK_VALUES:
        raise InputError(
            "The read-out's vectors would pass the limit of 8 GB. Lower 'block_size', "
            "'pooled_trees', 'pooled_leaves' or 'n_components'."
        )
    if not any(value for key, value in settings.items() if key.endswith("_weight")):
        raise InputError("Every block's weight is 0. Raise one, such as 'count_weight'.")
