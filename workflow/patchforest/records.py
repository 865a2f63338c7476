"""Saving and loading what is learnt: frozen dataclasses of arrays, as plain HDF5.

A dataclass is a group with a member for each field. Arrays are datasets, a field that is None is
left out, and anything else (numbers, text, lists, settings) is JSON in a string dataset.
"""

import json
import os
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_type_hints

import h5py
import numpy as np

from patchforest.files import atomic

T = TypeVar("T")
PathLike = str | os.PathLike[str]


def open_hdf5(path: PathLike) -> h5py.File:
    """Files have one writer and appear whole, so they need no lock, which NFS would refuse."""
    return h5py.File(path, "r", locking=False)


def create_hdf5(path: PathLike) -> h5py.File:
    """Unbuffered: when HDF5 empties a buffer onto a full disk, it drops the error, and crashes."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    access.set_file_locking(False, True)
    return h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_TRUNC, fapl=access))


def save(path: PathLike, record: Any, **attributes: Any) -> None:
    with atomic(path) as temporary, create_hdf5(temporary) as file:
        file.attrs.update(attributes)
        write(file, record)


def load(path: PathLike, kind: type[T], member: str = "/") -> T:
    with open_hdf5(path) as file:
        return read(file[member], kind)


def write(group: h5py.Group, record: Any) -> None:
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            write(group.create_group(field.name), value)
        elif isinstance(value, np.ndarray):
            group.create_dataset(field.name, data=value, fletcher32=value.size > 0)
        elif value is not None:
            group[field.name] = json.dumps(value)


def read(group: h5py.Group, kind: type[T]) -> T:
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        if name not in group and type(None) in get_args(hint):
            values[name] = None
        elif isinstance(member := group[name], h5py.Group):
            options: Any = (hint, *get_args(hint))
            values[name] = read(member, next(o for o in options if is_dataclass(o)))  # type: ignore[arg-type]
        else:
            values[name] = member[()] if member.ndim else json.loads(member[()])
    return kind(**values)
