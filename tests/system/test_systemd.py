"""The protocols that systemd speaks with the daemon."""

import configparser
import os
import signal
import socket
import subprocess

import pytest

from harness import PROGRAMS, SOURCE, Daemon, ask, eventually, reserved_port, run


def test_the_daemon_says_ready_feeds_the_watchdog_and_says_stopping(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "300000")
        with Daemon(tmp_path) as daemon:
            assert manager.recv(4096) == b"READY=1\nSTATUS=0 running, 0 queued; ok"
            daemon.client("pause")
            eventually(lambda: manager.recv(4096) == b"WATCHDOG=1\nSTATUS=0 running, 0 queued; paused")
        eventually(lambda: manager.recv(4096) == b"STOPPING=1")


def test_a_connection_starts_the_daemon_on_systemds_sockets(tmp_path):
    port, path = reserved_port(), tmp_path / "socket"
    sockets = [f"--listen={path}", f"--listen=127.0.0.1:{port}"]
    flags = ["--state-dir", tmp_path / "state", "--listen", "none"]
    with (tmp_path / "log").open("w") as log:
        activator = subprocess.Popen(["systemd-socket-activate", *sockets, PROGRAMS / "gpusimd", *flags], stderr=log)
    try:
        eventually(lambda: (tmp_path / "log").read_text().count("Listening on") == 2)
        assert not (tmp_path / "state").exists()
        assert "done" in run(PROGRAMS / "gpusimctl", "--url", f"unix:{path}", "run", "pi", "samples=1000")
        assert ask(port, "GET", "/v1/jobs").status == 401
    finally:
        activator.terminate()
    assert activator.wait(30) == 0
    assert path.exists()


def start_on(listening, folder, *flags):
    """As systemd does, which keeps its own copy of the socket."""
    script = 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3<&0 </dev/null'
    command = ["sh", "-c", script, "sh", PROGRAMS / "gpusimd", "--state-dir", folder, *flags]
    return subprocess.Popen(command, stdin=listening, stderr=subprocess.PIPE, text=True)


def test_the_socket_outlasts_a_restart(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        for job in (1, 2):
            daemon = start_on(listening, tmp_path)
            try:
                reply = ask(listening.getsockname()[1], "POST", "/v1/jobs", {"kind": "pi", "samples": 9})
                assert reply.json["id"] == job
            finally:
                os.kill(daemon.pid, signal.SIGTERM)
            assert daemon.wait(30) == 0


@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_STREAM])
def test_a_socket_that_does_not_listen_is_refused(tmp_path, kind):
    with socket.socket(socket.AF_UNIX, kind) as unfit:
        daemon = start_on(unfit, tmp_path, "--listen", "none")
        assert "use ListenStream" in daemon.communicate(timeout=30)[1]
        assert daemon.returncode == 2


def read_unit(name):
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read_string((SOURCE / "systemd" / name).read_text())
    return unit


def test_a_bad_setting_is_not_retried_for_a_waiting_client(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listening, socket.create_connection(listening.getsockname()):
        daemon = start_on(listening, tmp_path, "--admin-group", "no-such-group")
        assert "no such group" in daemon.communicate(timeout=30)[1]
    assert str(daemon.returncode) == read_unit("gpusimd.service.in")["Service"]["RestartPreventExitStatus"]
    assert read_unit("gpusimd.socket")["Socket"].getboolean("FlushPending")


def test_the_manuals_state_directory_can_be_bound_into_the_sandbox():
    """By systemd.exec(5), BindPaths reaches under /home with ProtectHome=tmpfs, and not with "yes"."""
    assert "\nBindPaths=/home/" in (SOURCE / "docs/operating.md").read_text()
    assert read_unit("gpusimd.service.in")["Service"]["ProtectHome"] == "tmpfs"
