"""Groups from the key `group`: a level of subfolders, or a pattern in the file name."""

import re
from dataclasses import replace
from pathlib import PurePath

from patchforest.core.errors import InputError
from patchforest.data.manifest import Manifest


def group_level(group: str | None) -> int | None:
    if group is None or not re.fullmatch(r"-?\d+", group.strip()):
        return None
    if int(group) < 1:
        raise InputError("Bad value for config key 'group': levels are counted from 1.")
    return int(group)


def with_groups(manifest: Manifest, group: str | None, root: str) -> Manifest:
    """A pattern's group is its parts in brackets, if it has any. A table's own `group` wins."""
    if group is None:
        return manifest
    level = group_level(group)
    try:
        pattern = re.compile(group)
    except re.error as error:
        raise InputError(
            f"Bad value for config key 'group': {group!r} is not a regular expression ({error})."
        ) from None

    def name(path: PurePath) -> str | None:
        if level:
            folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
            return folders[level - 1] if len(folders) >= level else None
        match = pattern.search(path.name)
        return match and " ".join(filter(None, match.groups() or [match[0]]))

    pictures = [
        replace(p, group=p.group or name(PurePath(p.path)) or None) for p in manifest.pictures
    ]
    found = {picture.group for picture in pictures} - {None}
    if len(found) < 2 and pictures:
        fault = (
            f"gives every picture the group {min(map(str, found))!r}"
            if found
            else "fits no picture"
        )
        raise InputError(
            f"Bad value for config key 'group': {group} {fault}, such as {pictures[0].path}. Give "
            f"a level of the subfolders of {root}, or a pattern such as '^[0-9]+' or '^(.+)_'."
        )
    loose = sum(picture.group is None for picture in pictures)
    note = f"'group' made {len(found):,} groups" + f"; it fits none for {loose:,} pictures" * bool(
        loose
    )
    return Manifest(pictures, manifest.skipped, [*manifest.notes, f"{note}."])
