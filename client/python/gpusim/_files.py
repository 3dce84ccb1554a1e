"""Downloads files, to memory or to disk."""

from __future__ import annotations

import io
import json
import os
import uuid
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from numpy.typing import NDArray

from ._connection import READ_SECONDS, Connection, Outage, Retries

TEXT_SUBTYPES = ("json", "jsonl", "xml", "yaml")


def save_whole(chunks: Iterable[bytes], folder: Path, name: str) -> Path:
    """The file takes its name only when it is whole and on disk."""
    if Path(name).name != name or name.startswith("."):
        raise ValueError(f"{name!r} is not the name of an output file")
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{name}.{uuid.uuid4().hex[:8]}.part"
    try:
        with partial.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        return partial.replace(folder / name)
    finally:
        partial.unlink(missing_ok=True)


def save_json(document: Any, folder: Path, name: str) -> Path:
    return save_whole([json.dumps(document, indent=2, ensure_ascii=False).encode(), b"\n"], folder, name)


class Download(io.RawIOBase):
    """A file as a stream, which goes on from where it was after a restart of the daemon."""

    def __init__(self, connection: Connection, route: str, name: str, size: int = 0) -> None:
        self.name = name
        self._connection = connection
        self._route = route
        self._size = size
        self._media_type = ""
        self._chunks = self._fetch()
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            self._unread = memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._unread))
        buffer[:count] = self._unread[:count]
        self._unread = self._unread[count:]
        return count

    def close(self) -> None:
        self._chunks.close()
        super().close()

    def as_array(self) -> NDArray[Any]:
        array: NDArray[Any] = np.lib.format.read_array(self, allow_pickle=False)
        self.readall()  # to the reply's end, so that the connection can be used again
        return array

    def as_bytes(self) -> bytes:
        content = io.BytesIO()
        content.writelines(self._chunks)
        return content.getvalue()

    def as_text_or_bytes(self) -> str | bytes:
        content = self.as_bytes()
        is_text = self._media_type.startswith("text/") or self._media_type.endswith(TEXT_SUBTYPES)
        return content.decode() if is_text else content

    def save_in(self, folder: Path) -> Path:
        return save_whole(self._chunks, folder, self.name)

    def _fetch(self) -> Generator[bytes, None, None]:
        retries = Retries()
        received = 0
        while True:
            try:
                for chunk in self._fetch_from(received):
                    received += len(chunk)
                    retries.note_progress()
                    yield chunk
                # A proxy may drop Content-Length, and then a transfer that was cut short looks complete.
                if received < self._size:
                    raise Outage("unreachable", f"the download of {self.name} was cut short after {received} bytes")
                return
            except Outage as outage:
                retries.sleep_or_raise(outage)

    def _fetch_from(self, start: int) -> Generator[bytes, None, None]:
        if 0 < start == self._size:
            return
        headers = {"Range": f"bytes={start}-"} if start > 0 else {}
        with self._connection.stream("GET", self._route, read_seconds=READ_SECONDS, headers=headers) as response:
            self._media_type = response.headers.get("Content-Type", "").partition(";")[0]
            to_skip = 0 if response.status_code == httpx.codes.PARTIAL_CONTENT else start  # a proxy may ignore Range
            for chunk in response.iter_bytes():
                if len(chunk) > to_skip:
                    yield chunk[to_skip:]
                to_skip = max(to_skip - len(chunk), 0)
