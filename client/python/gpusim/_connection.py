"""Requests to the daemon: their errors as exceptions, and their repetition while it restarts."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import time
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from ._bodies import Body
from ._errors import Refused, Unreachable
from ._server import Server

Document = dict[str, Any]

CONNECT_SECONDS = 10.0
READ_SECONDS = 60.0  # for a GET, beyond its wait. Other requests take as long as their work
RETRY_SECONDS = 0.25
MAX_OUTAGE_SECONDS = 600.0  # long enough for a reboot
MAX_SENDINGS = 5  # of one body, to a daemon that answers other requests
UPLOADS = "/v1/uploads"
OUTAGE_STATUSES = (502, 503, 504)  # the daemon is stopping, or a proxy misses it

log = logging.getLogger("gpusim")


class Outage(Unreachable):
    """Asking again may help."""


class NeverSent(Outage):
    """There was no connection, so the request had no effect."""


class Retries:
    """Paces the repeats of one request. A daemon that was not there to begin with is not waited for."""

    def __init__(self, *, has_answered: bool = False, deadline: float = math.inf) -> None:
        self._has_answered = has_answered
        self._deadline = deadline
        self._outage_began: float | None = None

    def note_progress(self) -> None:
        self._has_answered = True
        self._outage_began = None

    def sleep_or_raise(self, outage: Outage) -> None:
        now = time.monotonic()
        is_new = self._outage_began is None
        if self._outage_began is None:
            self._outage_began = now
        was_never_there = is_new and isinstance(outage, NeverSent) and not self._has_answered
        if was_never_there or now >= min(self._deadline, self._outage_began + MAX_OUTAGE_SECONDS):
            raise Unreachable(outage.code, outage.detail) from None
        if is_new:
            log.warning("gpusim: the daemon has gone away; waiting for it to come back")
        time.sleep(RETRY_SECONDS)


class Connection:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._open()

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.server,)

    def _open(self) -> None:
        self._http = self.server.open()
        self._process = os.getpid()
        self.close = weakref.finalize(self, self._http.close)

    @contextlib.contextmanager
    def stream(self, method: str, path: str, *, read_seconds: float | None, **options: Any) -> Iterator[httpx.Response]:
        """A successful reply, whose body is still to be read. `options` are those of httpx."""
        # A forked process that shared its parent's sockets would read the parent's replies.
        if self._process != os.getpid() or self._http.is_closed:
            self._open()
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS, read=read_seconds)
        try:
            with self._http.stream(method, path, timeout=timeout, **options) as response:
                if not response.is_success:
                    raise self._error_of(response)
                yield response
        except httpx.TransportError as error:
            raise self._outage_of(error) from None

    def ask(self, method: str, path: str, **options: Any) -> Document:
        """One attempt. A reply without a body gives an empty document."""
        options.setdefault("read_seconds", READ_SECONDS if method == "GET" else None)
        with self.stream(method, path, **options) as response:
            document = {} if response.status_code == httpx.codes.NO_CONTENT else _document_of(response)
        if document is None:
            raise Unreachable("unreachable", f"what answers at {self.server.url} is not gpusimd")
        return document

    def post(self, path: str, body: Body, retries: Retries, headers: Mapping[str, str] | None = None) -> Document:
        """Repeats the request until it is answered.

        The daemon refuses a long body by replying and closing at once, which httpx may report as a lost
        connection. So a repeat first checks the token and the size, and then declares no length: the daemon
        reads such a body before it answers.
        """
        all_headers = {**(headers or {}), "Content-Length": str(body.size)}
        for _ in range(MAX_SENDINGS):
            try:
                return self.ask("POST", path, content=body.chunks(), headers=all_headers)
            except NeverSent as outage:
                retries.sleep_or_raise(outage)
            except Outage:
                retries.note_progress()
            self._await_acceptable(path, body.size, retries)
            all_headers.pop("Content-Length", None)
        raise Unreachable("unreachable", f"{self.server.url} answers, but broke off POST {path} {MAX_SENDINGS} times")

    def _await_acceptable(self, path: str, size: int, retries: Retries) -> None:
        while True:
            try:
                return self._check_acceptable(path, size)
            except Outage as outage:
                retries.sleep_or_raise(outage)

    def _check_acceptable(self, path: str, size: int) -> None:
        self.ask("GET", "/v1/jobs?limit=1")  # which needs the token
        setting = "max_upload" if path == UPLOADS else "max_spec"
        limit = self.ask("GET", "/status")["limits"][setting]
        if size > limit:
            raise Refused("too_large", f"{size:,} bytes are more than the server's {setting}, which is {limit:,}")

    def _error_of(self, response: httpx.Response) -> Refused | Unreachable:
        problem = _document_of(response) or {}
        is_ours = "code" in problem and "detail" in problem
        if is_ours and response.status_code not in OUTAGE_STATUSES:
            return Refused(problem["code"], problem["detail"], problem.get("field"))
        if is_ours:
            return Outage(problem["code"], problem["detail"])
        detail = f"what answers at {self.server.url} is not gpusimd: HTTP status {response.status_code}"
        return (Outage if response.status_code in OUTAGE_STATUSES else Unreachable)("unreachable", detail)

    def _outage_of(self, error: httpx.TransportError) -> Outage:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            advice = ("If your lab made its certificate, get that file from the administrator, name it with "
                      "$GPUSIM_CACERT or Client(cacert=...), and use the host name that it was made for")
        else:
            advice = "Start it, or name another with $GPUSIM_URL or Client(url)"
        cause = str(error).rstrip(".") or type(error).__name__
        never_sent = isinstance(error, (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError))
        detail = f"cannot reach gpusimd at {self.server.url}: {cause}. {advice}"
        return (NeverSent if never_sent else Outage)("unreachable", detail)


def _document_of(response: httpx.Response) -> Document | None:
    response.read()
    try:
        document = response.json()
    except ValueError:
        return None
    return document if isinstance(document, dict) else None
