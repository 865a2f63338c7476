"""A digest of a stage's code: its module, all that it imports from the package, and templates."""

import re
from functools import cache
from pathlib import Path

from patchforest.files import bytes_digest
from patchforest.paths import PACKAGE

_IMPORT = re.compile(r"^ *from patchforest([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ASSET = re.compile(r"\b\w+\.(?:html|css|yaml)\b")  # beside the file that names it


@cache
def _needs(file: Path) -> list[Path]:
    text = file.read_text(encoding="utf-8")
    candidates = [file.with_name(name) for name in _ASSET.findall(text)]
    for module, names in _IMPORT.findall(text):
        base = PACKAGE.joinpath(*module.split("."))
        candidates += [base.with_suffix(".py"), *([base / "__init__.py"] if module else [])]
        candidates += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
    return [path for path in candidates if path.is_file()]


def sources(module: str) -> list[Path]:
    found, waiting = set(), [PACKAGE.joinpath(*module.split(".")).with_suffix(".py")]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _needs(file)
    return sorted(found)


@cache
def code_digest(module: str) -> str:
    """`module` is relative to the package, as in "stages.forest"."""
    return bytes_digest(b"\0".join(file.read_bytes() for file in sources(module)))
