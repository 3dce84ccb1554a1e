"""Run simulations on a gpusimd server.

    job = gpusim.run("relax", image=volume, alpha="pixel == 0", through="x")
    job.result["tortuosity"], job["solution.npy"]

These functions use a default `Client`, made at first use. `kinds()` describes what the server can run.
"""

from __future__ import annotations

import datetime
import functools
from typing import Any

from ._client import Client
from ._errors import Error, JobFailed, JobWarning, NoSuchFile, Refused, Unreachable, WaitTimeout
from ._job import Job
from ._spec import KindOrSpec
from ._version import __version__

__all__ = [
    "Client", "Error", "Job", "JobFailed", "JobWarning", "NoSuchFile", "Refused", "Unreachable", "WaitTimeout",
    "__version__", "job", "jobs", "kinds", "run", "status", "submit", "usage", "validate",
]


@functools.cache
def _default_client() -> Client:
    return Client()


def run(spec: KindOrSpec = None, /, **keys: Any) -> Job:
    """Submits a kind or a spec with these keys, and returns the job once it is done. See `Client.run`."""
    return _default_client().run(spec, **keys)


def submit(spec: KindOrSpec = None, /, **keys: Any) -> Job:
    """The same as `run`, without waiting."""
    return _default_client().submit(spec, **keys)


def validate(spec: KindOrSpec = None, /, **keys: Any) -> dict[str, Any]:
    """Checks what `run` would submit. Gives its `spec` with the defaults, `memory_bytes` and `output_bytes`."""
    return _default_client().validate(spec, **keys)


def job(id: int) -> Job:
    """The job with this id."""
    return _default_client().job(id)


def jobs(**filters: Any) -> list[Job]:
    """The jobs that match, newest first. See `Client.jobs`."""
    return _default_client().jobs(**filters)


def kinds() -> list[dict[str, Any]]:
    """What the server can run: each one's `kind`, `description`, `schema`, `result`, `files` and `example`."""
    return _default_client().kinds()


def usage(since: datetime.date | str | None = None, until: datetime.date | str | None = None) -> list[dict[str, Any]]:
    """Jobs, device time and disk by user. See `Client.usage`."""
    return _default_client().usage(since, until)


def status() -> dict[str, Any]:
    """The server's state, queue, devices and limits."""
    return _default_client().status()
