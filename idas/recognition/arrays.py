"""Dataclasses of arrays to and from `.npz` files. Nothing is ever pickled."""

import hashlib
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from idas.cache import digest, replacing

Record = TypeVar("Record")


def _flattened(record: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= _flattened(value, f"{prefix}{field.name}.")
        elif value is not None:
            arrays[prefix + field.name] = np.asarray(value)
    return arrays


def fingerprint(record: object) -> str:
    """Changes with any value."""
    values = (np.ascontiguousarray(array).data for array in _flattened(record).values())
    return digest([hashlib.sha256(value).digest() for value in values])


def _halved(array: NDArray[Any]) -> NDArray[Any]:
    """Half the size, for the arrays that were rounded so that this loses nothing."""
    if array.dtype != np.float32 or np.abs(array).max(initial=0) > np.finfo(np.float16).max:
        return array
    half = array.astype(np.float16)
    return half if np.array_equal(half, array) else array


def save_arrays(record: object, path: Path) -> None:
    arrays: dict[str, Any] = {name: _halved(array) for name, array in _flattened(record).items()}
    with replacing(path) as file:
        np.savez(file, **arrays)


def _built(kind: type[Record], arrays: dict[str, NDArray[Any]], prefix: str = "") -> Record:
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        inner = f"{prefix}{name}."
        if prefix + name in arrays:
            array = arrays[prefix + name]
            values[name] = array.astype(np.float32) if array.dtype == np.float16 else array
        elif any(key.startswith(inner) for key in arrays):
            values[name] = _built((get_args(hint) or [hint])[0], arrays, inner)
    return kind(**values)


def load_arrays(kind: type[Record], path: Path) -> Record:
    with np.load(path, allow_pickle=False) as stored:
        return _built(kind, dict(stored))


def checkpoint(kind: type[Record], path: Path, make: Callable[[], Record]) -> Record:
    """Made once. It is always read back, so that a resumed run sees what a whole one does."""
    if not path.exists():
        save_arrays(make(), path)
    return load_arrays(kind, path)
