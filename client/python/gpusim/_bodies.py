"""The bodies of requests, which are sent a piece at a time and can be sent again."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Body:
    size: int
    chunks: Callable[[], Iterator[bytes]]


def body_of_bytes(content: bytes) -> Body:
    def chunks() -> Iterator[bytes]:
        for start in range(0, len(content), CHUNK_BYTES):
            yield content[start:start + CHUNK_BYTES]

    return Body(len(content), chunks)


def body_of_file(path: Path) -> Body:
    if not path.is_file():  # a pipe can be read only once, and anything else raises the fitting error
        return body_of_bytes(path.read_bytes())

    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    return Body(path.stat().st_size, chunks)


def body_of_array(array: NDArray[Any]) -> Body:
    """As .npy in C order, whatever the array's strides, without a copy of the whole."""
    header = io.BytesIO()
    description = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(header, description)

    def chunks() -> Iterator[bytes]:
        yield header.getvalue()
        pieces: Any = np.nditer(array, ["external_loop", "buffered", "zerosize_ok"], order="C",
                                buffersize=CHUNK_BYTES // array.itemsize)
        for piece in pieces:
            yield piece.tobytes()

    return Body(header.tell() + array.nbytes, chunks)
