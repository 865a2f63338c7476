"""Copying pictures into a folder for each class. No file is moved, changed or overwritten."""

import filecmp
import os
import re
import shutil
from itertools import count
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.core.files import PARTIAL

SURE = 0.8  # the least confidence at which a picture goes into its class's folder
UNSURE, UNFAMILIAR = "_unsure", "_unfamiliar"
_NAME_BYTES = 200


class Sorter:
    def __init__(self, folder: Path, classes: list[str]) -> None:
        self._folder, self._names = folder, dict[str, str]()
        taken = {UNSURE, UNFAMILIAR}
        for name in sorted(classes):
            # What any common file system refuses or hides, or would take for another folder.
            safe = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.|[. ]$', "_", name)
            safe = safe.encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore") or "_"
            options = (safe if n == 1 else f"{safe}-{n}" for n in count(1))
            self._names[name] = next(o for o in options if o.casefold() not in taken)
            taken.add(self._names[name].casefold())

    def place(self, path: str, label: str, confidence: float = 1, unfamiliar: bool = False) -> None:
        apart = UNFAMILIAR if unfamiliar else UNSURE if confidence < SURE else None
        folder, source = self._folder / (apart or self._names[label]), Path(path)
        temporary = folder / f".{os.getpid()}{PARTIAL}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for n in count(1):
                target = folder / (source.name if n == 1 else f"{source.stem}-{n}{source.suffix}")
                if not os.path.lexists(target):
                    shutil.copy2(source, temporary)
                    temporary.replace(target)
                    return
                if target.is_file() and filecmp.cmp(source, target, shallow=False):
                    return
        except OSError as error:
            raise InputError(f"{path} cannot be copied into {folder}: {error.strerror}.") from None
