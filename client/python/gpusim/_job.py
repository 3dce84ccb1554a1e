"""A job, and lists of jobs."""

from __future__ import annotations

import contextlib
import json
import math
import os
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from ._connection import READ_SECONDS, Connection, Document, Outage, Retries
from ._display import job_as_html
from ._errors import Error, JobFailed, NoSuchFile, Refused, WaitTimeout, warn
from ._files import Download, save_json
from ._progress import Progress
from ._schema import describe_kind
from ._tables import read_table

if TYPE_CHECKING:
    import pandas

FRESH_SECONDS = 0.2  # for which an unfinished job is not read again
LATE_REPLY_SECONDS = 5.0  # by which a daemon that hangs may prolong a wait's timeout
LISTED_PER_PAGE = 1000
FIXED_KEYS = ("id", "kind", "name", "user", "parent", "submitted_at")
UNLISTED_KEYS = ("submitted", "spec", "result")
SWEEP_TABLE = "results.csv"
SUMMARY_TABLE = "summary.csv"

T = TypeVar("T")


class Key(Generic[T]):
    """A key of the job's document, as a typed attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, job: Job, owner: type) -> T:
        return cast(T, self if job is None else job._value_of(self._name))


class Job:
    """A job on the server. The keys of its document are attributes, and `job[NAME]` is one of its files.

    Until it ends, the attributes follow the server. A job from a list is as it was then, until `refresh`.
    """

    __module__ = "gpusim"

    id = Key[int]()
    kind = Key[str]()
    name = Key[str | None]()
    user = Key[str]()
    state = Key[str]()
    progress = Key[float]()
    parent = Key[int | None]()
    pinned = Key[bool | None]()
    files = Key[list[Document]]()
    warnings = Key[list[Document]]()
    spec = Key[Document]()
    # Each is a dict, or None until it has a value. A sweep has no result of its own.
    submitted = Key[Any]()
    result = Key[Any]()
    error = Key[Any]()
    timings = Key[Any]()

    def __init__(self, connection: Connection, document: Document) -> None:
        self._connection = connection
        self._has_warned = False
        self._take(document)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._document:
            raise AttributeError(f"a job has no attribute {key!r}")
        return self._value_of(key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and (self.id, self.submitted_at) == (other.id, other.submitted_at)

    def __hash__(self) -> int:
        return hash(self.id)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._document})

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<gpusim.Job {self.id}: {self.kind}{name}, {self._document['state']}>"

    def _repr_html_(self) -> str:
        with contextlib.suppress(Error):  # what is known is still worth showing
            self._value_of("result")
        return job_as_html(self._document, self._read_bytes)

    @property
    def document(self) -> Document:
        """All that the server says of the job. A sweep's counts are under "children"."""
        self._value_of("result")
        return self._document

    def refresh(self) -> Job:
        """Reads the job again, and returns it."""
        self._take(self._connection.ask("GET", self._route))
        return self

    def wait(self, timeout: float | None = None) -> Job:
        """Returns the job once it is done, outlasting a restart of the daemon. Ctrl-C leaves the job running.

        Raises `JobFailed`, or after `timeout` seconds `WaitTimeout`, which is a `TimeoutError`.
        """
        if not self._has_ended:
            self._await_end(math.inf if timeout is None else time.monotonic() + timeout)
        if not self._has_warned:
            self._has_warned = True
            for warning in self.warnings:
                warn(self.id, warning["code"], warning["detail"])
        if self.state != "done":
            raise self._failure()
        return self

    def cancel(self) -> Job:
        """Stops the job unless it has ended, and returns it."""
        self._take(self._connection.ask("POST", f"{self._route}/cancel"))
        return self

    def delete(self) -> None:
        """Removes an ended job and its files from the server, and a sweep's children too."""
        self._connection.ask("DELETE", self._route)

    def pin(self) -> Job:
        """Keeps the job and its inputs from being deleted, by `keep_days` too, and returns it."""
        self._take(self._connection.ask("POST", f"{self._route}/pin"))
        return self

    def unpin(self) -> Job:
        """Lets the job be deleted again, and returns it."""
        self._take(self._connection.ask("POST", f"{self._route}/unpin"))
        return self

    def children(self) -> list[Job]:
        """A sweep's children, in the order of its table."""
        return list_jobs(self._connection, {"parent": self.id})[::-1]

    def table(self) -> pandas.DataFrame:
        """An ended sweep's results, with a row for each child."""
        if not self._document["children"]:
            raise Refused("invalid", f"job {self.id} is not a sweep, so it has no table; see its result")
        return cast("pandas.DataFrame", self[SWEEP_TABLE])

    def summary(self) -> pandas.DataFrame:
        """For a job with `replicates`: each result's mean and standard error, with a row for each combination."""
        if self.spec.get("replicates") is None:
            raise Refused("invalid", f"job {self.id} has no summary; run it with replicates=N")
        return cast("pandas.DataFrame", self[SUMMARY_TABLE])

    def file(self, name: str) -> Document:
        """Names one of the job's files in another spec, without downloading it. The job need not have ended."""
        return {"job": self.id, "file": name}

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes all the job's files into the folder, replacing any of the same names, and returns their paths."""
        self._require_end()
        destination = Path(folder).expanduser()
        destination.mkdir(parents=True, exist_ok=True)
        paths = []
        for name in self:
            with self._download(name) as download:
                paths.append(download.save_in(destination))
        return paths

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the folder that `gpusimctl export` does, and returns the path of its spec, which `run` takes."""
        destination = Path(folder).expanduser()
        portable = self._connection.ask("GET", f"{self._route}/export")
        self._require_own_folder(destination)
        for file in portable["inputs"]:
            name = file["path"].removeprefix("inputs/")
            with Download(self._connection, file["url"], name) as download:
                download.save_in(destination / "inputs")
        self._save_with_document(destination)
        for child in self.children():
            child._save_with_document(destination / "children" / str(child.id))
        return save_json(portable["spec"], destination, "spec.json")  # last, so that a folder with a spec is whole

    def _require_own_folder(self, folder: Path) -> None:
        """Another job's files would stay beside this one's spec, and pass for its results."""
        if (folder / "job.json").exists():
            saved = json.loads((folder / "job.json").read_bytes())
            is_own = isinstance(saved, dict) and all(saved.get(k) == self._document[k] for k in ("id", "submitted_at"))
        else:
            is_own = not (folder / "spec.json").exists()
        if not is_own:
            raise FileExistsError(f"{folder} has the spec.json or job.json of another job; empty it, or choose another")

    def _save_with_document(self, folder: Path) -> None:
        self.save(folder)
        save_json(self._document, folder, "job.json")

    def __getitem__(self, name: str) -> Any:
        """The file: an array for .npy, a DataFrame for .csv, a string for text, and otherwise bytes."""
        with self._download(name) as download:
            if name.endswith(".npy"):
                return download.as_array()
            if name.endswith(".csv"):
                swept_kind = describe_kind(self._connection, self.kind) if self._document["children"] else None
                return read_table(download, swept_kind)
            return download.as_text_or_bytes()

    def __iter__(self) -> Iterator[str]:
        """The names of its files."""
        return (file["name"] for file in self.files)

    @property
    def _route(self) -> str:
        return f"/v1/jobs/{self.id}"

    @property
    def _has_ended(self) -> bool:
        return self._document["finished_at"] is not None

    def _take(self, document: Document) -> None:
        self._document = document
        self._read_at = time.monotonic()

    def _value_of(self, key: str) -> Any:
        if "result" not in self._document:  # it is from a list
            is_outdated = key in UNLISTED_KEYS
        else:
            is_outdated = not self._has_ended and time.monotonic() - self._read_at > FRESH_SECONDS
        if is_outdated and key not in FIXED_KEYS:
            self.refresh()
        return self._document[key]

    def _await_end(self, deadline: float) -> None:
        progress = Progress()
        retries = Retries(has_answered=True, deadline=deadline)
        wait_seconds = 0.0  # at first, since what is known of the job may be old
        try:
            while True:
                patience = min(wait_seconds + READ_SECONDS, max(deadline - time.monotonic(), 0) + LATE_REPLY_SECONDS)
                try:
                    route = f"{self._route}?wait={wait_seconds:.3f}"
                    self._take(self._connection.ask("GET", route, read_seconds=patience))
                except Outage as outage:
                    progress.erase()
                    retries.sleep_or_raise(outage)
                    wait_seconds = 0
                    continue
                if self._has_ended:
                    return
                retries.note_progress()
                progress.update(self._document)
                wait_seconds = min(progress.poll_seconds, deadline - time.monotonic())
                if wait_seconds <= 0:
                    raise WaitTimeout("timeout", f"job {self.id} is still {self._document['state']}, and goes on")
        finally:
            progress.erase()

    def _failure(self) -> JobFailed:
        error = self.error or {"code": "cancelled", "detail": f"job {self.id} was cancelled"}
        failure = JobFailed(error["code"], error["detail"], error.get("field"))
        failure.job = self
        return failure

    def _require_end(self) -> None:
        """Reads a listed job too, since a list hides the files of another user's, where this is refused."""
        if not self._has_ended or "result" not in self._document:
            self.refresh()
        if not self._has_ended:
            raise NoSuchFile("not_found", f"job {self.id} has no files yet: it is {self.state}; wait() for it")

    def _download(self, name: str) -> Download:
        self._require_end()
        for file in self.files:
            if file["name"] == name:
                route = f"{self._route}/files/{urllib.parse.quote(name, safe='')}"
                return Download(self._connection, route, name, file["bytes"])
        raise NoSuchFile("not_found", self._explain_missing(name))

    def _read_bytes(self, name: str) -> bytes:
        with self._download(name) as download:
            return download.as_bytes()

    def _explain_missing(self, name: str) -> str:
        written = f"it has {', '.join(self) or 'no files'}"
        if self._document["children"]:
            return f"job {self.id} is a sweep, and {written}; its children() have their own"
        if self.state != "done" and not self.files:
            return f"job {self.id} has no files: its state is {self.state}"
        if self.result and name in self.result:
            return f"job {self.id} has no file {name!r}; did you mean job.result[{name!r}]?"
        offered = {file["name"]: file for file in describe_kind(self._connection, self.kind)["files"]}
        if name in offered:
            return (f'job {self.id} did not write {name} ({offered[name]["description"]}); '
                    f'run it with files=["default", "{name}"]')
        return f"job {self.id} has no file {name!r}: {written}, and files=[...] can ask for {', '.join(offered)}"


def list_jobs(connection: Connection, filters: dict[str, Any]) -> list[Job]:
    query = {key: value.id if isinstance(value, Job) else value for key, value in filters.items() if value is not None}
    wanted = query.pop("limit", math.inf)
    found: list[Job] = []
    while len(found) < wanted:
        limit = int(min(wanted - len(found), LISTED_PER_PAGE))
        page = connection.ask("GET", "/v1/jobs", params={**query, "limit": limit})["jobs"]
        found.extend(Job(connection, document) for document in page)
        if len(page) < limit:
            break
        query["before"] = page[-1]["id"]
    return found
