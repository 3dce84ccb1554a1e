"""The Python client finds the daemon, and copes with what goes wrong on the way to it."""

import os
import pickle
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpusim
import relay
from harness import ENDLESS, SOURCE, Daemon, eventually, reserved_port, run

SMALL = {"kind": "pi", "samples": 1e5, "seed": 42}


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("GPUSIM_URL", "GPUSIM_TOKEN", "GPUSIM_CACERT")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("gpusim._connection.RETRY_SECONDS", 0.01)


@pytest.fixture
def between(daemon):
    with relay.Relay(daemon.port) as started:
        yield started


def states(daemon):
    return [job["state"] for job in daemon.ask("GET", "/v1/jobs").json["jobs"]]


def test_the_server_is_found_as_gpusimctl_finds_it(monkeypatch, tmp_path):
    monkeypatch.setattr("gpusim._server.SYSTEM_SOCKET", str(tmp_path / "socket"))
    monkeypatch.setenv("GPUSIM_URL", "")
    assert gpusim.Client().url == "http://127.0.0.1:8750"
    (tmp_path / "socket").touch()
    assert gpusim.Client().url == f"unix:{tmp_path}/socket"
    monkeypatch.setenv("GPUSIM_URL", "http://one.invalid")
    assert gpusim.Client().url == "http://one.invalid"
    assert gpusim.Client("two.invalid:80").url == "two.invalid:80"
    for mistake in ("ftp://one.invalid", "http://", "unix:", "http://one.invalid:port"):
        with pytest.raises(ValueError, match="unix:PATH"):
            gpusim.Client(mistake)


def test_the_user_is_the_sockets_or_the_tokens(shared_daemon, monkeypatch, tmp_path):
    def user(url=f"{shared_daemon.url}/", **options):
        return gpusim.Client(url, **options).submit(SMALL).user

    assert user(f"unix:{shared_daemon.socket}") == run("id", "-un").strip()
    with pytest.raises(gpusim.Refused) as refusal:
        user()
    assert refusal.value.code == "unauthorized"

    token = shared_daemon.token_for("ada")
    (tmp_path / ".config/gpusim").mkdir(parents=True)
    (tmp_path / ".config/gpusim/token").write_text(f" {token}\r\n")
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login other password thing\n")
    assert user() == "ada"
    assert token.encode() not in pickle.dumps(gpusim.Client(shared_daemon.url))
    monkeypatch.setenv("GPUSIM_TOKEN", shared_daemon.token_for("bob"))
    assert user() == "bob"
    assert user(token=token) == "ada"

    anothers = gpusim.Client(shared_daemon.url).jobs(user="ada")[0]
    assert anothers.kind in anothers._repr_html_()
    with pytest.raises(gpusim.Refused, match="belongs to ada"):
        anothers.save(tmp_path)


def test_a_labs_own_certificate_is_trusted_only_when_named(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=lab", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert)
    with Daemon(tmp_path, "--tls-cert", cert, "--tls-key", key) as daemon:
        with pytest.raises(gpusim.Unreachable, match="GPUSIM_CACERT"):
            gpusim.Client(daemon.url).run(SMALL)
        with pytest.raises(ValueError, match="cannot read PEM"):
            gpusim.Client(daemon.url, cacert=key)
        assert gpusim.Client(daemon.url, cacert=cert).run(SMALL).state == "done"
        monkeypatch.setenv("GPUSIM_CACERT", str(cert))
        assert gpusim.Client(daemon.url).status()["state"] == "ok"


def test_a_proxy_is_used_for_other_machines_only(daemon, between, monkeypatch):
    monkeypatch.setenv("http_proxy", between.url)
    monkeypatch.setenv("ALL_PROXY", between.url.replace("http", "socks5"))
    for url in (daemon.url, f"localhost:{daemon.port}"):
        gpusim.Client(url).status()
    assert between.requests == []
    gpusim.Client("http://lab.invalid:8750").status()
    assert between.requests == ["GET http://lab.invalid:8750/status"]


def test_a_server_that_is_not_there_is_not_waited_for(between, tmp_path):
    for url in (f"http://127.0.0.1:{reserved_port()}", f"unix:{tmp_path}/none"):
        with pytest.raises(gpusim.Unreachable, match=f"cannot reach gpusimd at {url}") as error:
            gpusim.Client(url).run(SMALL)
        assert (error.value.code, error.value.field) == ("unreachable", None)
    for status in (200, 404):
        between.faults["POST"] = lambda exchange, _: exchange.answer(status, "text/html", b"<p>Hello", None)
        with pytest.raises(gpusim.Unreachable, match="is not gpusimd"):
            gpusim.Client(between.url).run(SMALL)


@pytest.mark.parametrize("fault", [relay.lose, relay.cut_short, relay.bad_gateway])
def test_a_lost_reply_makes_one_job(daemon, between, fault):
    between.faults = {"POST /v1/jobs": fault, "POST /v1/uploads": fault}
    job = gpusim.Client(between.url).run("relax", iterations=0, initial=np.eye(2))
    assert job.result["mean"] == 0.5
    assert not between.faults and states(daemon) == ["done"]


@pytest.mark.parametrize("fault", [relay.cut_short, relay.cut_short_unnoticed])
@pytest.mark.parametrize("dropped_headers", [set(), {"Range"}])
def test_a_download_goes_on_from_where_it_was_cut(between, fault, dropped_headers):
    array = np.random.default_rng(1).random((200, 200))
    job = gpusim.Client(between.url).run("relax", iterations=0, initial=array, files=["solution.npy"])
    between.faults["GET /v1/jobs/1/files"] = fault
    between.dropped_headers |= dropped_headers
    np.testing.assert_array_equal(job["solution.npy"], array)
    assert not between.faults


def test_a_download_that_fails_leaves_no_file(between, monkeypatch, tmp_path):
    job = gpusim.Client(between.url).run("life", width=8, generations=0)
    monkeypatch.setattr("gpusim._connection.MAX_OUTAGE_SECONDS", 0)
    between.faults["GET /v1/jobs/1/files"] = relay.cut_short_unnoticed
    with pytest.raises(gpusim.Unreachable, match="cut short"):
        job.save(tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_a_refusal_in_mid_upload_is_not_taken_for_an_outage(tmp_path, caplog):
    def refusal_of(url, megabytes):
        """The daemon reads a refused body of up to 64 MiB, and hangs up on a longer one."""
        with (tmp_path / "image").open("wb") as file:
            file.truncate(megabytes << 20)
        with pytest.raises(gpusim.Refused) as refusal:
            gpusim.Client(url).run("relax", image=tmp_path / "image")
        return refusal.value

    with Daemon(tmp_path, "--socket", tmp_path / "socket", "--max-upload", "100M", "--disk-quota", "1M") as daemon:
        assert refusal_of(daemon.url, 200).code == "unauthorized"
        assert refusal_of(f"unix:{daemon.socket}", 200).code == "too_large"
        assert "quota" in refusal_of(f"unix:{daemon.socket}", 70).detail
    assert not caplog.text


def test_a_body_whose_reply_is_always_lost_is_not_sent_for_ever(daemon, between):
    def lose_again(*_):
        between.faults["POST /v1/jobs"] = lose_again

    lose_again()
    with pytest.raises(gpusim.Unreachable):
        gpusim.Client(between.url).submit(ENDLESS)
    assert sum(request.startswith("POST") for request in between.requests) == 5
    assert len(states(daemon)) == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_run_outlasts_a_restart(daemon, caplog, stop):
    daemon.ask("POST", "/v1/pause")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(gpusim.Client(daemon.url).run, SMALL)
        eventually(lambda: "job 1 is queued" in caplog.text)
        daemon.process.send_signal(stop)
        daemon.process.wait()
        eventually(lambda: "has gone away" in caplog.text)
        daemon.start()
        daemon.ask("POST", "/v1/resume")
        assert running.result().result["inside"] == 78463
    assert states(daemon) == ["done"]


def test_a_wait_with_a_timeout_gives_up_on_a_daemon_that_stays_away(daemon):
    job = gpusim.Client(daemon.url).submit(ENDLESS)
    daemon.stop()
    with pytest.raises(gpusim.Unreachable):
        job.wait(0.05)
    daemon.start()


def start_script(url, line, **options):
    environment = {**os.environ, "GPUSIM_URL": url, "PYTHONPATH": str(SOURCE / "client/python")}
    script = f"import gpusim, signal; signal.signal(signal.SIGINT, signal.default_int_handler); {line}"
    return subprocess.Popen([sys.executable, "-c", script], env=environment, **options)


def test_a_terminal_shows_progress_and_ctrl_c_cancels_the_job(daemon):
    screen, terminal = pty.openpty()
    script = start_script(daemon.url, f"gpusim.run({ENDLESS})", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"job 1 [....." not in shown:
        shown += os.read(screen, 1000)
    script.send_signal(signal.SIGINT)
    assert script.wait() == -signal.SIGINT
    assert b"job 1 is cancelled" in os.read(screen, 4000)
    assert states(daemon) == ["cancelled"]
    os.close(screen)


def test_ctrl_c_cancels_a_job_whose_reply_has_not_come(daemon, between):
    def interrupt(*_):
        script.send_signal(signal.SIGINT)
        script.wait()

    between.faults["POST /v1/jobs"] = interrupt
    script = start_script(between.url, f"gpusim.run({ENDLESS})", stderr=subprocess.PIPE)
    assert script.communicate()[1].startswith(b"gpusim: job 1 is cancelled\nTraceback")
    assert states(daemon) == ["cancelled"]


def test_ctrl_c_in_wait_leaves_the_job(daemon):
    daemon.ask("POST", "/v1/pause")
    script = start_script(daemon.url, f"gpusim.submit({ENDLESS}).wait()", stderr=subprocess.PIPE)
    assert b"job 1 is queued" in script.stderr.readline()
    script.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in script.communicate()[1]
    assert states(daemon) == ["queued"]
