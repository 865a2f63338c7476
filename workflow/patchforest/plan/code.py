"""What a stage's result depends on besides its data: its code, and the libraries that compute."""

import ast
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from patchforest.core.files import file_digest
from patchforest.core.paths import PACKAGE

# By the name under which it is imported, each library that can change a number.
_LIBRARIES = {"PIL": "pillow", "sklearn": "scikit-learn"}
_LIBRARIES |= {name: name for name in ("numpy", "numba", "scipy", "pandas", "pillow_heif")}
_LIBRARIES |= {name: name for name in ("tifffile", "pydicom", "imagecodecs", "onnxruntime")}


@cache
def imports_of(file: Path) -> tuple[list[Path], set[str]]:
    """The package's files that a module needs, its templates among them, and other libraries."""
    modules: set[str] = set()
    files: list[Path] = []
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            above = file.relative_to(PACKAGE.parent).parts[: -node.level] if node.level else ()
            modules |= {".".join(filter(None, (*above, node.module, a.name))) for a in node.names}
        elif isinstance(node, ast.Constant) and str(node.value).endswith(
            (".html", ".css", ".yaml")
        ):
            files += file.parent.glob(f"*.{str(node.value).rpartition('.')[2]}")
    for parts in (name.split(".")[1:] for name in modules if name.startswith("patchforest.")):
        for base in (PACKAGE.joinpath(*parts[:n]) for n in range(1, len(parts) + 1)):
            files += filter(Path.is_file, (base.with_suffix(".py"), base / "__init__.py"))
    return files, {name.partition(".")[0] for name in modules}


@cache
def code_of(*modules: str) -> dict[str, str]:
    """Each file's digest and each library's version, for modules such as "stages.forest".

    Settings are left out: a job's key holds their values, so a new default spares other stages.
    """
    found: dict[str, str] = {}
    waiting = [PACKAGE.joinpath(*module.split(".")).with_suffix(".py") for module in modules]
    while waiting:
        name = str((file := waiting.pop()).relative_to(PACKAGE))
        if name not in found and not name.startswith("settings/"):
            (needed, libraries), found[name] = imports_of(file), _digest(file)
            waiting += needed
            found |= {f"={lib}": _version(_LIBRARIES[lib]) for lib in libraries & _LIBRARIES.keys()}
    return dict(sorted(found.items()))


_digest = cache(file_digest)


@cache
def _version(distribution: str) -> str:
    with suppress(PackageNotFoundError):
        return version(distribution)
    return ""
