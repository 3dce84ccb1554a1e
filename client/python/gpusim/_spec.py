"""From Python's values to a spec in JSON, and the files to upload for it."""

from __future__ import annotations

import contextlib
import functools
import json
import keyword
import math
import numbers
import os
from collections.abc import Callable, Collection, Mapping, Sequence, ValuesView
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bodies import Body, body_of_array, body_of_bytes, body_of_file
from ._connection import UPLOADS, Connection, Document, Retries
from ._errors import Error, Refused
from ._schema import Step, describe_kind, forms_at, takes_file
from ._spec_file import read_spec_file

KindOrSpec = str | Mapping[str, Any] | Path | None
KeyPath = tuple[Step, ...]

# What the server's JSON holds.
MAX_VALUES = 500_000
MAX_DEPTH = 200
INTEGERS = range(-(2**63), 2**63)


class Spec:
    """Making one checks every value, and uploads nothing yet."""

    def __init__(self, connection: Connection, spec: KindOrSpec, keys: Mapping[str, Any]) -> None:
        given = _merge(spec, keys)
        self._connection = connection
        self._kind = given.get("kind")
        # By the id of its value, which is kept so that the id stays its own: a file's body and its reference.
        self._files: dict[int, tuple[object, Body, Document]] = {}
        self._document = {
            key: self._encode_sweep(value, ()) if key == "sweep" else self._encode(value, (key,))
            for key, value in given.items()
        }

    def upload_files(self, retries: Retries) -> Body:
        """Returns the spec's text, with the ids of the uploads in it."""
        for _, body, reference in self._files.values():
            reference["upload"] = self._connection.post(UPLOADS, body, retries)["upload"]
            retries.note_progress()
        return body_of_bytes(json.dumps(self._document, separators=(",", ":")).encode())

    def discard_uploads(self) -> None:
        """For when no job has come of them. Any that cannot be deleted expire after a day."""
        with contextlib.suppress(Error):
            for _, _, reference in self._files.values():
                if reference:
                    self._connection.ask("DELETE", f"{UPLOADS}/{reference.pop('upload')}")

    @functools.cached_property
    def _schema(self) -> Document | None:
        return describe_kind(self._connection, self._kind).get("schema")

    def _encode(self, value: Any, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            raise _refusal("invalid", path[:1], f"is nested more than {MAX_DEPTH} deep")
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, np.bool_):
            return bool(value)
        if isinstance(value, numbers.Real):
            return _encode_number(value, path)
        if isinstance(value, os.PathLike):
            return self._reference(value, lambda: body_of_file(Path(value).expanduser()))
        if isinstance(value, (bytes, bytearray)):
            return self._reference(value, lambda: body_of_bytes(bytes(value)))
        if isinstance(value, Mapping):
            return {key: self._encode(item, (*path, key)) for key, item in _with_text_keys(value, path).items()}
        if _is_array(value):
            return self._encode_array(value, path)
        if isinstance(value, (Sequence, ValuesView)):
            _check_count(len(value), path)
            return [self._encode(item, (*path, index)) for index, item in enumerate(value)]
        raise TypeError(f"{_name(path)} is a {type(value).__name__}, but a spec takes numbers, strings, lists, "
                        "dicts, arrays, paths, bytes and job.file(NAME)")

    def _encode_array(self, value: object, path: KeyPath) -> Any:
        array = _as_array(value, path)
        if array.ndim == 0:
            return self._encode(array.item(), path)
        if not forms_at(self._schema, path[:1]):
            return []  # so that the server names the unknown key, and does not balk at the size
        if not takes_file(forms_at(self._schema, path)):
            _check_count(array.size, path)
            return self._encode(array.tolist(), path)
        if array.dtype.kind not in "biuf":
            raise _refusal("invalid", path, f"is an array of {array.dtype}; it must hold booleans, integers or reals")
        return self._reference(value, lambda: body_of_array(array))

    def _encode_sweep(self, values: object, path: KeyPath) -> Any:
        """`path` is the swept key, so that each of its values is encoded as it would be outside the sweep."""
        if len(path) <= MAX_DEPTH and isinstance(values, Mapping) and not {"from", "to"} & values.keys():
            inner = _with_text_keys(values, ("sweep", *path))
            return {key: self._encode_sweep(item, (*path, *key.split("."))) for key, item in inner.items()}
        if _is_array(values):
            values = _as_array(values, ("sweep", *path))
            values = values if values.ndim > 0 else values.item()
        if not path or not isinstance(values, Collection) or isinstance(values, (str, bytes, Mapping, set)):
            return self._encode(values, ("sweep", *path))
        _check_count(len(values), ("sweep", *path))
        return [self._encode(value, path) for value in values]

    def _reference(self, value: object, make_body: Callable[[], Body]) -> Document:
        """It is empty until upload_files. A value that is used twice is uploaded once."""
        if id(value) not in self._files:
            self._files[id(value)] = (value, make_body(), {})
        return self._files[id(value)][2]


def _merge(spec: object, keys: Mapping[str, Any]) -> Document:
    if isinstance(spec, str):
        merged: Document = {"kind": spec}
    elif isinstance(spec, Path):
        merged = read_spec_file(spec.expanduser())
    elif spec is None or isinstance(spec, Mapping):
        merged = dict(_with_text_keys(spec or {}, ()))
    else:
        raise TypeError(f"a spec is a kind's name, a dict or a file's Path, not a {type(spec).__name__}")
    if "seed" in keys:
        merged.pop("sweep_seed", None)  # which a sweep recorded, and beside which a seed would be refused
    for key, value in keys.items():
        is_reserved = key.endswith("_") and keyword.iskeyword(key[:-1])
        merged[key[:-1] if is_reserved else key] = value
    return merged


def _with_text_keys(mapping: Mapping[Any, Any], path: KeyPath) -> Mapping[str, Any]:
    for key in mapping:
        if not isinstance(key, str):
            raise TypeError(f"{_name(path)} has the key {key!r}, which is not a string")
    return mapping


def _encode_number(number: numbers.Real, path: KeyPath) -> int | float | str:
    if isinstance(number, numbers.Integral):
        return int(number) if int(number) in INTEGERS else str(int(number))
    if math.isnan(number):
        raise _refusal("invalid", path, "is NaN; give a number, or None to leave it out")
    if math.isinf(number):  # as a Demes model spells it
        return "Infinity" if float(number) > 0 else "-Infinity"
    return float(number)


def _is_array(value: object) -> bool:
    """NumPy's, or what converts to one, such as a pandas Series."""
    return hasattr(type(value), "__array__")


def _as_array(value: object, path: KeyPath) -> NDArray[Any]:
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise _refusal("invalid", path, "has masked values, and the mask would be lost; use its filled()")
    return np.asarray(value)


def _check_count(count: int, path: KeyPath) -> None:
    if count > MAX_VALUES:
        raise _refusal("too_large", path, f"takes no file, and its {count} values are too many for a spec, "
                                          f"which holds {MAX_VALUES}")


def _name(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "the spec"


def _refusal(code: str, path: KeyPath, complaint: str) -> Refused:
    return Refused(code, f"{_name(path)} {complaint}", str(path[0]))
