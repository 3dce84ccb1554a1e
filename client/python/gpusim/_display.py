"""A job as HTML, for a notebook. Every text is escaped, since users write names, keys and labels."""

from __future__ import annotations

import base64
import mimetypes
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

from ._connection import Document
from ._errors import Error
from ._progress import describe_children

MAX_ITEMS = 8  # of a list
MAX_ROWS = 100
MAX_PICTURE_BYTES = 8 << 20  # which the notebook's file then holds
PICTURE_TYPES = ("image/png", "image/gif")


def job_as_html(job: Document, read_file: Callable[[str], bytes]) -> str:
    parts = [_heading(job)]
    remarks = [job["waiting"], job["error"], *job["warnings"]]
    parts.extend(_paragraph(f"{remark['code']}: {remark['detail']}") for remark in remarks if remark)
    if job.get("result"):
        parts.append(_table(job["result"]))
    parts.extend(_picture(file, read_file) for file in job["files"])
    if job["files"]:
        parts.append(_paragraph("Files: " + ", ".join(file["name"] for file in job["files"])))
    # These classes keep MathJax from typesetting what stands between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _heading(job: Document) -> str:
    label = ", ".join(filter(None, [job["kind"], job["name"]]))
    summary = f"({label}): {job['state']}"
    if job["children"]:
        summary += f", {describe_children(job['children'])}"
    elif job["state"] == "running":
        summary += f", {job['progress']:.1%}"
    return f"<p><b>Job {job['id']:d}</b> {escape(summary)}</p>"


def _flatten(result: Document, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in result.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _brief(value: Any) -> str:
    if isinstance(value, list):
        rest = [f"and {len(value) - MAX_ITEMS} more"] if len(value) > MAX_ITEMS else []
        return f"[{', '.join([*map(_brief, value[:MAX_ITEMS]), *rest])}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _table(result: Document) -> str:
    entries = list(_flatten(result))
    if len(entries) > MAX_ROWS:
        entries[MAX_ROWS:] = [("", f"and {len(entries) - MAX_ROWS} more")]
    rows = (f'<tr><th>{escape(key)}</th><td style="text-align: left">{escape(_brief(value))}</td></tr>'
            for key, value in entries)
    return f"<table>{''.join(rows)}</table>"


def _picture(file: Document, read_file: Callable[[str], bytes]) -> str:
    name = file["name"]
    media_type, _ = mimetypes.guess_type(name)
    if media_type not in PICTURE_TYPES:
        return ""
    if file["bytes"] > MAX_PICTURE_BYTES:
        return _paragraph(f"{name} is too large to show here; save(folder) writes it.")
    try:
        encoded = base64.b64encode(read_file(name)).decode()
    except Error as error:
        return _paragraph(f"{name}: {error}")
    return f'<img alt="{escape(name)}" style="max-width: 100%" src="data:{media_type};base64,{encoded}">'
