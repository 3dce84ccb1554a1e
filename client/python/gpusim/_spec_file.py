"""Spec files, as gpusimctl reads them."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

JOB_FILE = re.compile(r"@job:(\d+)/(.+)")


def read_spec_file(path: Path) -> dict[str, Any]:
    """A string "@name" becomes the Path of a file beside it, and "@@" stands for a text's own "@"."""
    spec = json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=_without_repeats)
    if not isinstance(spec, dict):
        raise ValueError(f"{path} is JSON, but not one object in braces")
    return {key: _with_files(value, path.parent) for key, value in spec.items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the spec file repeats the key {key!r}")
        members[key] = value
    return members


def _with_files(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _with_files(inner, folder) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_files(inner, folder) for inner in value]
    if not isinstance(value, str) or not value.startswith("@"):
        return value
    if value.startswith("@@"):
        return value[1:]
    if job_file := JOB_FILE.fullmatch(value):
        return {"job": int(job_file[1]), "file": job_file[2]}
    return folder / Path(value[1:]).expanduser()
