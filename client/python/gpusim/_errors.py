"""The package's exceptions and its warning."""

from __future__ import annotations

import inspect
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._job import Job


class Error(Exception):
    """`code` names the cause, `detail` explains it, and `field` is the spec's key at fault, or None."""

    __module__ = "gpusim"

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.field = field

    def __str__(self) -> str:
        return self.detail

    def __reduce__(self) -> tuple[Any, ...]:
        # A process pool pickles the exceptions of its workers.
        return type(self), (self.code, self.detail, self.field), vars(self)


class Refused(Error):
    """The request was turned down, and nothing came of it."""

    __module__ = "gpusim"


class NoSuchFile(Refused, KeyError):
    """The job has not written that file."""

    __module__ = "gpusim"


class Unreachable(Error):
    """No gpusimd answered."""

    __module__ = "gpusim"


class WaitTimeout(Error, TimeoutError):
    """The job had not ended in the time given to `wait`. It goes on."""

    __module__ = "gpusim"


class JobFailed(Error):
    """The `job` failed, or was cancelled, for which the code is "cancelled"."""

    __module__ = "gpusim"
    job: Job

    def __str__(self) -> str:
        return self.detail if self.code == "cancelled" else f"job {self.job.id} failed ({self.code}): {self.detail}"


class JobWarning(UserWarning):
    """One of a job's `warnings`, with its `code` and `detail`."""

    __module__ = "gpusim"
    code: str
    detail: str


def warn(job_id: int, code: str, detail: str) -> None:
    """Warns at the caller's own line, however deep in this package the job ended."""
    warning = JobWarning(f"job {job_id} ({code}): {detail}")
    warning.code, warning.detail = code, detail
    frame, depth = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(warning, stacklevel=depth)
