"""The real daemon on loopback, and a way to ask it things."""

import atexit
import json
import os
import re
import signal
import socket
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUSIM_BUILD", SOURCE / "build"))
PROGRAMS = BUILD / "bin"
ENDLESS = {"kind": "pi", "samples": 1e18}


def eventually(look, seconds=60):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def run(*words, **options):
    """The output of a command that must succeed."""
    ended = subprocess.run(words, capture_output=True, text=True, **options)
    assert ended.returncode == 0, f"{words}:\n{ended.stdout}{ended.stderr}"
    return ended.stdout


def is_required(variable):
    """Whether GPUSIM_REQUIRE_GPU or GPUSIM_REQUIRE_TOOLS is set; see tests/support/skipping.h."""
    return os.environ.get(variable, "") not in ("", "0")


def reserved_port():
    """A port that Linux gives to nobody else while the tests run. A server that sets SO_REUSEADDR can listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    atexit.register(holder.close)
    return holder.getsockname()[1]


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.media_type = response.headers.get_content_type()
        self.body = response.read()

    @property
    def json(self):
        return json.loads(self.body)


def ask(port, method, path, body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
    reply = Reply(connection.getresponse())
    connection.close()
    return reply


class Daemon:
    def __init__(self, folder, *flags, programs=PROGRAMS):
        self.programs = programs
        self.log = folder / "log"
        self.socket = folder / "socket"
        self.state = folder / "state"
        self.command = [programs / "gpusimd", "--state-dir", self.state, *flags]
        self.port = reserved_port()
        self.start()

    def start(self):
        with self.log.open("w") as log:
            command = [*self.command, "--listen", f"127.0.0.1:{self.port}"]
            self.process = subprocess.Popen(command, stderr=log, cwd=self.log.parent)
        self.url = eventually(self.banner)[1]

    def banner(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"listening on (https?://127.0.0.1:\d+)\n", self.log.read_text())

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0, self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def ask(self, method, path, body=None, headers=None):
        return ask(self.port, method, path, body, headers)

    def submit(self, spec, wait=0, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else None
        reply = self.ask("POST", f"/v1/jobs?wait={wait}", spec, headers)
        assert reply.status == (200 if wait else 202), reply.body
        return reply.json

    def file(self, job, name):
        return self.ask("GET", f"/v1/jobs/{job}/files/{name}").body

    def client(self, *words):
        url = f"unix:{self.socket}" if self.socket.exists() else self.url
        return run(self.programs / "gpusimctl", "--url", url, *words)

    def token_for(self, user):
        return self.client("token", "create", "--user", user).strip()
