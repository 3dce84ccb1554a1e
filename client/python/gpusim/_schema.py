"""Looks up the keys of a kind's spec or result in the JSON Schema that the server gives for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ._connection import Connection, Document

Step = str | int  # a key of an object, or an index of a list


def describe_kind(connection: Connection, name: object) -> Document:
    """Its entry in /v1/kinds, or an empty one."""
    kinds: list[Document] = connection.ask("GET", "/v1/kinds")["kinds"]
    return next((kind for kind in kinds if kind["kind"] == str(name).lower()), {})


def _alternatives(schema: Any) -> Iterator[Document]:
    if isinstance(schema, dict):
        yield schema
        for alternative in schema.get("anyOf", ()):
            yield from _alternatives(alternative)


def _inner(schema: Document, step: Step) -> Any:
    if isinstance(step, int):
        return schema.get("items")
    return schema.get("properties", {}).get(step, schema.get("additionalProperties"))


def forms_at(schema: Document | None, path: Iterable[Step]) -> list[Document]:
    """The schema of each form that the value at `path` may take. None of them, for an unknown key."""
    forms = list(_alternatives(schema))
    for step in path:
        forms = [inner for form in forms for inner in _alternatives(_inner(form, step))]
    return forms


def takes_file(forms: list[Document]) -> bool:
    return any(form.get("format") == "file" for form in forms)


def is_text(forms: list[Document]) -> bool:
    return bool(forms) and all(form.get("type") in ("string", ["string", "null"]) for form in forms)
