"""Checking a config as it was typed, for Snakemake and Python alike."""

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from patchforest.core.errors import InputError
from patchforest.settings import stages
from patchforest.settings.config import Config
from patchforest.settings.describing import DESCRIPTORS, Reading
from patchforest.settings.keys import keys_of

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@cache
def schema() -> dict[str, dict[str, Any]]:
    """Every config key's JSON schema."""
    kinds = (
        *(Config, Reading, *DESCRIPTORS.values(), stages.SampleSettings, stages.ForestSettings),
        *(stages.LoopSettings, stages.TopicSettings, stages.ReadoutSettings),
        *(stages.InspectionSettings, stages.BaselineSettings),
    )
    return {name: rule for kind in kinds for name, rule in keys_of(kind).items()}


def check(given: Mapping[str, Any]) -> Config:
    """Coerce each value to its key's type, and refuse bad ones by name."""
    from jsonschema import Draft202012Validator

    keys, checked = schema(), {}
    for key, typed in given.items():
        if key not in keys:
            close = difflib.get_close_matches(str(key).lower(), keys, 1)
            hint = f"Did you mean {close[0]!r}?" if close else "docs/config.md lists the keys."
            raise InputError(f"Unknown config key {key!r}. {hint}")
        if typed is None or (isinstance(typed, str) and not typed.strip()):
            continue
        value = _coerce(typed, keys[key])
        for error in Draft202012Validator(keys[key]).iter_errors(value):
            raise InputError(f"Bad value for config key {key!r}: {error.message}.")
        checked[key] = tuple(value) if isinstance(value, list) else value
    own: dict[str, Any] = {key: checked.pop(key) for key in keys_of(Config) if key in checked}
    return Config(**own, overrides=checked)


def as_typed(config: Mapping[str, Any], arguments: Sequence[str]) -> dict[str, Any]:
    """Text from `--config` as it was typed: Snakemake reads 2024_06 as 202406, and cuts at #."""
    typed: dict[str, str] = {}
    option = ""
    for argument in arguments:
        option = argument if argument.startswith("-") else option
        key, _, text = argument.partition("=")
        rule = schema().get(key, {})
        is_text = "string" in (rule.get("type"), rule.get("items", {}).get("type"))
        is_text |= rule.get("type") == "object"
        if option in ("--config", "-C") and is_text and not isinstance(config.get(key, []), list):
            typed[key] = added(typed, key, text)
    return {**config, **typed}


def _coerce(value: Any, rule: Mapping[str, Any]) -> Any:
    """The command line gives text for numbers, and numbers for text. What fits neither is kept."""
    kind = rule.get("type")
    value = value.tolist() if hasattr(value, "tolist") else value
    if kind == "array":
        if isinstance(value, str):
            value = _split(value, are_paths=rule["items"].get("type") == "string")
        items = value if isinstance(value, list | tuple) else [value]
        return [_coerce(item, rule["items"]) for item in items]
    if kind == "object" and isinstance(value, str | Mapping):
        pairs = _pairs(value) if isinstance(value, str) else value.items()
        return {str(name): _coerce(item, rule["additionalProperties"]) for name, item in pairs}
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


def _pairs(text: str) -> list[tuple[str, str]]:
    """Of `{a:1, b:2}`, with or without its braces."""
    items = (item.rpartition(":") for item in text.strip().strip("{}").split(",") if item.strip())
    return [(name.strip().strip("'\""), value) for name, _, value in items]


def added(settings: Mapping[str, Any], key: str, text: str) -> str:
    """A key's text after one more argument. A shell turns `key={a:1,b:2}` into two of those."""
    if schema().get(key, {}).get("type") == "object" and key in settings:
        return f"{settings[key].strip('{}')},{text.strip('{}')}"
    return text


def _split(text: str, are_paths: bool) -> list[str]:
    """`[a, b]` is a list, and so is `a, b` unless it could be one path."""
    bracketed = re.fullmatch(r"\s*\[(.*)\]\s*", text)
    if are_paths and not bracketed:
        return [text]
    items = (item.strip().strip("'\"") for item in (bracketed[1] if bracketed else text).split(","))
    return [item for item in items if item]
