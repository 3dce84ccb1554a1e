"""A line that shows a job's progress, on a terminal or in a notebook."""

from __future__ import annotations

import shutil
import sys
import time
from datetime import timedelta
from typing import Any

from ._connection import Document, log

BAR_WIDTH = 30
REDRAW_SECONDS = 0.25
LONG_POLL_SECONDS = 30.0
USUAL_WAITS = ("turn", "ending")


class Progress:
    def __init__(self) -> None:
        self._line = _find_line()
        self.poll_seconds = REDRAW_SECONDS if self._line else LONG_POLL_SECONDS
        self._explained_wait: str | None = None
        self._first_seen: tuple[float, float] | None = None  # the time and the progress, since it last started

    def update(self, job: Document) -> None:
        self._explain_wait(job)
        if self._line:
            self._line.show(self._describe(job))

    def erase(self) -> None:
        if self._line:
            self._line.show("")

    def _explain_wait(self, job: Document) -> None:
        waiting = job.get("waiting")
        if waiting and waiting["code"] not in (*USUAL_WAITS, self._explained_wait):
            self.erase()
            log.warning("gpusim: job %d is queued: %s", job["id"], waiting["detail"])
            self._explained_wait = waiting["code"]

    def _describe(self, job: Document) -> str:
        progress = job["progress"]
        bar = ("#" * int(progress * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
        parts = [f"{progress:.1%}" if job["state"] == "running" else job["state"]]
        if job["children"]:
            parts.append(describe_children(job["children"]))
        parts.extend(f"{name} {value:.9g}" for name, value in (job.get("interim") or {}).items() if value is not None)
        if seconds := self._seconds_left(job):
            parts.append(f"{timedelta(seconds=seconds)} left")
        return f"job {job['id']} [{bar}] {', '.join(parts)}"

    def _seconds_left(self, job: Document) -> int | None:
        now, progress = time.monotonic(), job["progress"]
        if job["state"] != "running" or self._first_seen is None or progress < self._first_seen[1]:
            self._first_seen = (now, progress)
        elapsed, gained = now - self._first_seen[0], progress - self._first_seen[1]
        if elapsed < 1 or gained <= 0:
            return None
        return int(min(elapsed * (1 - progress) / gained, timedelta.max.total_seconds() / 2))


def describe_children(counts: Document) -> str:
    others = "".join(f", {counts[state]} {state}" for state in ("failed", "cancelled") if counts[state])
    return f"{counts['done']} of {counts['count']} done{others}"


class TerminalLine:
    def __init__(self) -> None:
        self._text = ""

    def show(self, text: str) -> None:
        if text != self._text:
            fitting = text[:shutil.get_terminal_size().columns - 1]  # a line that wrapped could not be drawn over
            print(f"\r{fitting}\033[K\r", end="", file=sys.stderr, flush=True)
        self._text = text


class NotebookLine:
    def __init__(self, ipython: Any) -> None:
        self._ipython = ipython
        self._output: Any = None

    def show(self, text: str) -> None:
        if self._output is not None:
            self._output.update({"text/plain": text}, raw=True)
        elif text:
            self._output = self._ipython.display.display({"text/plain": text}, raw=True, display_id=True)


def _find_line() -> TerminalLine | NotebookLine | None:
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return NotebookLine(ipython)
    return TerminalLine() if sys.stderr is not None and sys.stderr.isatty() else None
