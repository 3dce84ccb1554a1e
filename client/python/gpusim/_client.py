"""A client of one server."""

from __future__ import annotations

import datetime
import operator
import os
import uuid
from typing import Any

from ._bodies import Body
from ._connection import Connection, Document, Retries, log
from ._errors import Error, Refused
from ._job import Job, list_jobs
from ._server import Server
from ._spec import KindOrSpec, Spec

FIRST_WAIT_SECONDS = 0.2  # a quick job is then over in one request, before any progress is shown


class Client:
    """A connection to a gpusimd server, which threads and forked processes may share.

    url: http://, https:// or unix:PATH; else $GPUSIM_URL, else this machine's daemon.
    token: else $GPUSIM_TOKEN, else the content of ~/.config/gpusim/token.
    cacert: a PEM certificate to trust for https://; else $GPUSIM_CACERT, else the system's.
    """

    __module__ = "gpusim"

    def __init__(self, url: str | None = None, token: str | None = None,
                 cacert: str | os.PathLike[str] | None = None) -> None:
        self._connection = Connection(Server(url, token, cacert))

    @property
    def url(self) -> str:
        return self._connection.server.url

    def __repr__(self) -> str:
        return f"gpusim.Client({self.url!r})"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes its sockets. A later request opens another."""
        self._connection.close()

    def run(self, spec: KindOrSpec = None, /, **keys: Any) -> Job:
        """Submits a job, and returns it once it is done. Ctrl-C cancels it.

        `spec` is a kind's name, a dict or a spec file's Path, and `keys` are added to it, with `lambda_` for `lambda`.
        At any depth, a Path or bytes are uploaded, and an array is too where the kind takes a file. A string is always
        a string. Raises `Refused`, `JobFailed` or `Unreachable`.
        """
        submission = Submission(self._connection, spec, keys)
        try:
            return submission.send(FIRST_WAIT_SECONDS).wait()
        except KeyboardInterrupt:
            submission.cancel()
            raise

    def submit(self, spec: KindOrSpec = None, /, **keys: Any) -> Job:
        """The same as `run`, without waiting."""
        return Submission(self._connection, spec, keys).send(0)

    def validate(self, spec: KindOrSpec = None, /, **keys: Any) -> Document:
        """Checks what `run` would submit. Gives its `spec` with the defaults, `memory_bytes` and `output_bytes`."""
        prepared = Spec(self._connection, spec, keys)
        retries = Retries()
        try:
            return self._connection.post("/v1/validate", prepared.upload_files(retries), retries)
        finally:
            prepared.discard_uploads()

    def job(self, id: int) -> Job:
        """The job with this id."""
        return Job(self._connection, self._connection.ask("GET", f"/v1/jobs/{operator.index(id)}"))

    def jobs(self, **filters: Any) -> list[Job]:
        """All the jobs that match, newest first, or the first `limit` of them.

        The filters are `state`, `kind`, `user`, `name` (any part of it), `before` (an id) and `parent`: a sweep or
        its id, or "none" to leave out sweeps' children.
        """
        return list_jobs(self._connection, filters)

    def kinds(self) -> list[Document]:
        """What the server can run: each one's `kind`, `description`, `schema`, `result`, `files` and `example`."""
        kinds: list[Document] = self._connection.ask("GET", "/v1/kinds")["kinds"]
        return kinds

    def usage(self, since: datetime.date | str | None = None,
              until: datetime.date | str | None = None) -> list[Document]:
        """`user`, `jobs`, `device_seconds` and `disk_bytes`: the caller's, or everyone's for an administrator.

        The dates are in UTC, and both days are included.
        """
        dates = {key: str(day) for key, day in {"since": since, "until": until}.items() if day is not None}
        users: list[Document] = self._connection.ask("GET", "/v1/usage", params=dates)["users"]
        return users

    def status(self) -> Document:
        """The server's state, queue, devices and limits."""
        return self._connection.ask("GET", "/status")


class Submission:
    """Makes one job however often it is sent, by its idempotency key."""

    def __init__(self, connection: Connection, spec: KindOrSpec, keys: dict[str, Any]) -> None:
        self._connection = connection
        self._spec = Spec(connection, spec, keys)
        self._headers = {"Content-Type": "application/json", "Idempotency-Key": uuid.uuid4().hex}
        self._body: Body | None = None  # once its files are uploaded
        self._job: Job | None = None

    def send(self, wait_seconds: float) -> Job:
        retries = Retries()
        try:
            self._body = self._spec.upload_files(retries)
            document = self._connection.post(f"/v1/jobs?wait={wait_seconds}", self._body, retries, self._headers)
        except BaseException as error:
            if self._body is None or isinstance(error, Refused):
                self._spec.discard_uploads()
            raise
        self._job = Job(self._connection, document)
        return self._job

    def cancel(self) -> None:
        """Cancels the job, if there may be one. Where its reply had not come, sending it again gives its id."""
        if self._body is None:
            return
        try:
            if self._job is None:
                document = self._connection.post("/v1/jobs", self._body, Retries(deadline=0), self._headers)
                self._job = Job(self._connection, document)
            log.warning("gpusim: job %d is %s", self._job.id, self._job.cancel().state)
        except Error as error:
            if self._job is not None:
                log.warning("gpusim: job %d could not be cancelled, and may go on: %s", self._job.id, error)
            elif not isinstance(error, Refused):
                log.warning("gpusim: the job may have been submitted, and could not be cancelled: %s", error)
