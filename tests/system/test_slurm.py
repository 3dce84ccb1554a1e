"""--executor slurm, against a real Slurm of two nodes."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cluster import Cluster
from harness import ENDLESS, PROGRAMS, Daemon, eventually, run

FLAGS = ["--executor", "slurm", "--backend", "cpu", "--slurm-poll", "0.4", "--checkpoint-interval", "0.1"]
SMALL = {"kind": "pi", "samples": 1e5, "seed": 1}

# Some seconds on one core. After a whole number of laps of its torus, the glider is where it began.
LAP = 4 * 1024
GLIDER = {"kind": "life", "pattern": "bo$2bo$3o!", "width": 1024, "generations": 40 * LAP, "every": LAP}


@pytest.fixture(scope="module")
def whole_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        made = Cluster(folder)
        try:
            made.open()
            yield made
        finally:
            made.close()


@pytest.fixture
def cluster(whole_cluster):
    yield whole_cluster
    whole_cluster.clear()


class Spy:
    """Stands in front of Slurm's programs, and notes their arguments."""

    def __init__(self, folder):
        self.folder = folder
        self.real = {name: shutil.which(name) for name in ("sbatch", "squeue")}
        folder.mkdir()
        for name in self.real:
            self.replace(name)

    def replace(self, name, script='exec "$real" "$@"'):
        draft = self.folder / "draft"
        draft.write_text(f'#!/bin/sh\nreal={self.real[name]}\necho "$*" >>"$0.calls"\n{script}\n')
        draft.chmod(0o755)
        draft.rename(self.folder / name)

    def calls(self, name):
        log = self.folder / f"{name}.calls"
        return [line for line in log.read_text().splitlines() if "--me " in line or "--job-name" in line]


@pytest.fixture
def spy(tmp_path, monkeypatch, cluster):
    made = Spy(tmp_path / "spy")
    monkeypatch.setenv("PATH", f"{made.folder}:{os.environ['PATH']}")
    return made


@pytest.fixture
def front(tmp_path, spy):
    with Daemon(tmp_path, *FLAGS) as started:
        yield started


def job_of(daemon, job, wait=0):
    return daemon.ask("GET", f"/v1/jobs/{job['id']}?wait={wait}").json


def once(daemon, job, holds):
    return eventually(lambda: (found := job_of(daemon, job)) and holds(found) and found)


def once_sent(daemon, job):
    return once(daemon, job, lambda found: found["slurm"] and found["slurm"]["id"])


def once_under_way(daemon, job):
    return once(daemon, job, lambda found: found["state"] == "running" and found["progress"] > 0)


def file_of(daemon, job, name):
    return daemon.ask("GET", f"/v1/jobs/{job['id']}/files/{name}").body


def children_of(daemon, sweep):
    return daemon.ask("GET", f"/v1/jobs?parent={sweep['id']}&limit=1000").json["jobs"][::-1]


def worker_of(daemon):
    """The process on a node that works for this daemon."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if words[1:2] == [b"task"] and words[2].startswith(bytes(daemon.state)):
            return int(process.name)
    return None


def assert_glider_resumed(daemon, job):
    ended = job_of(daemon, job, 50)
    assert (ended["state"], ended["warnings"]) == ("done", []), ended
    assert ended["attempts"] >= 2
    assert ended["result"]["bounding_box"] == [511, 511, 3, 3]
    laps = range(0, GLIDER["generations"] + 1, LAP)
    table = file_of(daemon, job, "population.csv").decode()
    assert table.split() == ["generation,population", *(f"{n},5" for n in laps)]
    timings = ended["timings"]
    assert timings["compute_ms"] > timings["total_ms"] - timings["queued_ms"] - 300, "it began again"
    eventually(lambda: os.listdir(daemon.state / "jobs" / str(job["id"])) == [str(ended["attempts"])])


def test_each_kind_gives_what_it_gives_on_this_machine(front, tmp_path):
    (tmp_path / "local").mkdir()
    with Daemon(tmp_path / "local", "--backend", "cpu") as local:
        specs = [
            SMALL,
            {"kind": "life", "pattern": {"upload": 1}, "generations": 30, "every": 7},
            {"kind": "life", "pattern": {"job": 2, "file": "final.rle"}, "generations": 5},
            {"kind": "population", "size": 100, "mutation_rate": 1e-6, "sites": 1e5, "generations": 50, "seed": 2},
            {"kind": "relax", "cells": 32, "rhs": "x - 0.5"},
            {"kind": "tree", "tree": "((A:1,B:1)G:1,C:2);", "species": "X G", "replicas": 9, "seed": 3},
        ]
        for daemon in (front, local):
            daemon.ask("POST", "/v1/uploads", "b2o$2o$bo!")
        for far, near in [(front.submit(spec), local.submit(spec)) for spec in specs]:
            far, near = job_of(front, far, 50), job_of(local, near, 50)
            assert far["state"] == "done", far
            for key in ("spec", "result", "files", "warnings", "attempts"):
                assert far[key] == near[key]
            for file in far["files"]:
                assert file_of(front, far, file["name"]) == file_of(local, near, file["name"])
            assert far["slurm"]["id"].isdigit() and far["slurm"]["node"] in ("n1", "n2")
            assert far["timings"]["compute_ms"] > 0 and near["slurm"] is None
    assert f"Slurm job {far['slurm']['id']} on {far['slurm']['node']}" in front.client("show", str(far["id"]))
    eventually(lambda: sorted(os.listdir(front.state / "slurm")) == ["begun", "run.sh"])


def test_the_request_comes_from_the_settings_and_the_spec_and_holds_no_users_text(tmp_path, cluster, spy):
    flags = ["--slurm-partition", "urgent", "--slurm-account", "lab", "--slurm-options", "--comment=ours --hold"]
    with Daemon(tmp_path, *FLAGS, *flags) as daemon:
        name = f"$(touch {tmp_path}/hit)\n#SBATCH --mail-user=x"
        spec = {"kind": "life", "width": 65536, "generations": 1e9, "timeout": 600, "name": name}
        job = once(daemon, daemon.submit(spec), lambda found: found["slurm"] and found["slurm"]["reason"])
        assert (job["state"], job["slurm"]["reason"]) == ("queued", "JobHeldUser")
        asked = [cluster.field(job["slurm"]["id"], key) for key in ("Partition", "Account", "Comment", "TimeLimit")]
        assert asked == ["urgent", "lab", "ours", "15:00"]
        assert 1024 < int(cluster.field(job["slurm"]["id"], "MinMemory").rstrip("M")) < 2048
        script = run("scontrol", "write", "batch_script", job["slurm"]["id"], "-")
        assert not any(word in script + spy.calls("sbatch")[0] for word in ("touch", "SBATCH", "life"))

        assert daemon.ask("POST", f"/v1/jobs/{job['id']}/cancel").json["state"] == "cancelled"
        eventually(lambda: cluster.field(job["slurm"]["id"], "State") == "CANCELLED")


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--slurm-partition", "nowhere"], "invalid partition specified: nowhere"),
        (["--backend", "auto"], "Slurm refused it: BadConstraints"),
        (["--slurm-options", "--no-such"], "unrecognized option '--no-such'"),
    ],
)
def test_a_refusal_comes_in_slurms_words(tmp_path, spy, flags, words):
    with Daemon(tmp_path, *FLAGS, *flags) as daemon:
        error = daemon.submit(SMALL, 50)["error"]
        assert error["code"] == "invalid" and words in error["detail"]
        assert ["--gres=gpu:1" in call for call in spy.calls("sbatch")] == ["auto" in flags]


def test_a_sweep_is_packed_into_arrays_that_slurm_allows_and_is_asked_about_as_one(tmp_path, spy):
    spec = {"kind": "pi", "samples": 1000, "sweep": {"seed": {"from": 1, "to": 80, "step": 1}}}
    began = time.monotonic()
    with Daemon(tmp_path, *FLAGS, "--slurm-pack", "0.52") as daemon:
        sweep = daemon.submit(spec, 50)
        assert sweep["children"]["done"] == 80
        children = children_of(daemon, sweep)
        results = [job_of(daemon, child)["result"] for child in children]
    assert len({child["slurm"]["id"] for child in children}) == 8
    assert {child["slurm"]["node"] for child in children} == {"n1", "n2"}
    assert [call.split("--array=")[1].split()[0] for call in spy.calls("sbatch")] == ["0-5", "0-1"]
    assert len(spy.calls("squeue")) <= (time.monotonic() - began) / 0.4 + 1
    with Daemon(tmp_path) as local:
        assert [job_of(local, child)["result"] for child in children_of(local, local.submit(spec, 50))] == results


def test_a_cancelled_child_leaves_the_rest_of_its_task_running(tmp_path, spy):
    with Daemon(tmp_path, *FLAGS, "--slurm-pack", "1e13") as daemon:
        sweep = daemon.submit({"kind": "pi", "sweep": {"samples": [1e18, 1e18, 1000]}})
        first, second, third = children_of(daemon, sweep)
        once_under_way(daemon, first)
        assert job_of(daemon, sweep)["progress"] > 0
        assert daemon.ask("POST", f"/v1/jobs/{second['id']}/cancel").json["attempts"] == 0
        assert daemon.ask("POST", f"/v1/jobs/{first['id']}/cancel").json["state"] == "cancelled"
        assert job_of(daemon, sweep, 50)["children"] == {"count": 3, "done": 1, "failed": 0, "cancelled": 2}
        assert job_of(daemon, third)["slurm"]["id"] == job_of(daemon, first)["slurm"]["id"]


def test_a_cancel_or_a_timeout_on_either_side_reaches_the_other(front, cluster):
    ours, theirs = (once_under_way(front, job) for job in [front.submit(ENDLESS), front.submit(ENDLESS)])
    assert front.ask("GET", "/status").json["devices"][0]["streams_busy"] == 2
    assert front.ask("POST", f"/v1/jobs/{ours['id']}/cancel").json["state"] == "cancelled"
    run("scancel", theirs["slurm"]["id"])
    assert job_of(front, theirs, 50)["state"] == "cancelled"
    assert front.submit({**ENDLESS, "timeout": 0.3}, 50)["error"]["code"] == "timeout"
    cluster.await_idle()


def test_a_job_goes_on_after_slurms_time_limit(front, cluster):
    job = once_under_way(front, front.submit(ENDLESS))
    run("scontrol", "update", f"JobId={job['slurm']['id']}", "EndTime=now")
    stopped = once(front, job, lambda found: found["state"] == "queued" or found["attempts"] == 2)
    later = once(front, job, lambda found: found["attempts"] == 2 and found["progress"] != stopped["progress"])
    assert cluster.field(job["slurm"]["id"], "State") == "TIMEOUT"
    assert later["slurm"]["id"] != job["slurm"]["id"] and later["progress"] > stopped["progress"]


def test_a_preempted_job_goes_on_from_its_checkpoint(front, cluster):
    job = once_under_way(front, front.submit(GLIDER))
    urgent = cluster.fill("--partition=urgent")
    once(front, job, lambda found: found["state"] == "queued")
    run("scancel", urgent)
    assert_glider_resumed(front, job)
    assert job_of(front, job)["slurm"]["id"] == job["slurm"]["id"]


def test_a_job_whose_node_fails_goes_on_from_its_checkpoint_on_the_other(front, cluster):
    job = once_under_way(front, front.submit(GLIDER))
    node, worker = job["slurm"]["node"], worker_of(front)
    step = int(Path(f"/proc/{worker}/stat").read_text().split()[3])
    cluster.servers[node].kill()
    for process in (step, worker):
        os.kill(process, signal.SIGKILL)
    run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    assert_glider_resumed(front, job)
    assert job_of(front, job)["slurm"]["node"] != node
    cluster.stop(node)
    cluster.start(node)
    run("scontrol", "update", f"NodeName={node}", "State=RESUME")


def test_a_worker_that_keeps_dying_fails_its_job_with_its_last_words(tmp_path, spy):
    worker = tmp_path / "worker"
    worker.write_text("#!/bin/sh\necho the card is on fire >&2\nexit 7\n")
    worker.chmod(0o755)
    with Daemon(tmp_path, *FLAGS, "--worker", worker) as daemon:
        error = daemon.submit(SMALL, 50)["error"]
    assert error["code"] == "device_fault" and "FAILED" in error["detail"] and "on fire" in error["detail"]
    assert len(spy.calls("sbatch")) == 3


def test_a_job_that_gets_further_between_deaths_goes_on(front):
    job = front.submit(ENDLESS)
    reached = 0
    for attempt in (1, 2, 3):
        once(front, job, lambda found: found["attempts"] == attempt and found["state"] == "running")
        checkpoint = front.state / "jobs/1/checkpoint/state"
        reached = eventually(lambda: checkpoint.exists() and (now := checkpoint.stat().st_mtime_ns) > reached and now)
        os.kill(worker_of(front), signal.SIGKILL)
    assert once(front, job, lambda found: found["attempts"] == 4 or found["error"])["error"] is None


def test_scancel_of_one_pending_task_cancels_its_children(tmp_path, cluster, spy):
    cluster.fill()
    with Daemon(tmp_path, *FLAGS, "--slurm-pack", "0.01") as daemon:
        first, second = children_of(daemon, daemon.submit({**SMALL, "sweep": {"samples": [10, 20]}}))
        run("scancel", once_sent(daemon, second)["slurm"]["id"])
        assert job_of(daemon, second, 50)["state"] == "cancelled"
        assert job_of(daemon, first)["state"] == "queued"


def test_a_cancel_that_was_under_way_at_a_crash_holds(front, cluster, spy):
    blocker = cluster.fill()
    sweep = front.submit({**SMALL, "sweep": {"samples": [10, 20, 30]}})
    once_sent(front, children_of(front, sweep)[0])
    front.stop()
    (next(front.state.glob("slurm/gpusim-*")) / "2.cancel").touch()
    run("scancel", blocker)
    front.start()
    assert job_of(front, sweep, 50)["children"] == {"count": 3, "done": 2, "failed": 0, "cancelled": 1}
    assert len(spy.calls("sbatch")) == 1


def test_an_array_over_a_limit_on_submitted_jobs_is_sent_in_parts(tmp_path, spy, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "urgent")  # as in someone's .bashrc, which must not matter
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "7")
    refusal = 'case "$*" in *--array=0-[3-9]*) echo QOSMaxSubmitJobPerUserLimit >&2; exit 1; esac\n'
    spy.replace("sbatch", refusal + 'exec "$real" "$@"')
    with Daemon(tmp_path, *FLAGS, "--slurm-pack", "0.01") as daemon:
        assert daemon.submit({**SMALL, "sweep": {"samples": [1, 2, 3, 4, 5, 6]}}, 50)["children"]["done"] == 6
        assert [call.split("--array=")[1].split()[0] for call in spy.calls("sbatch")] == ["0-5", "0-2", "0-2"]
        assert daemon.submit({**ENDLESS, "timeout": 1.5}, 50)["error"]["code"] == "timeout"
        assert len(spy.calls("sbatch")) == 4


def test_jobs_go_on_while_the_daemon_is_down_and_are_found_again(front, cluster, spy):
    running = once_under_way(front, front.submit(ENDLESS))
    blocker = cluster.fill("-N1")
    waiting = once_sent(front, front.submit(SMALL))
    front.process.kill()
    front.process.wait()
    run("scancel", blocker)
    eventually(lambda: cluster.field(waiting["slurm"]["id"], "State") == "COMPLETED")

    local = [PROGRAMS / "gpusimd", "--state-dir", front.state, "--listen", "127.0.0.1:0"]
    refused = subprocess.run(local, capture_output=True, timeout=30)
    assert refused.returncode == 1 and b"start with --executor slurm" in refused.stderr
    front.start()
    ended = job_of(front, waiting, 50)
    assert (ended["state"], ended["attempts"], ended["slurm"]["id"]) == ("done", 1, waiting["slurm"]["id"])
    found = once(front, running, lambda job: job["progress"] > running["progress"] and job["slurm"]["id"])
    assert (found["state"], found["attempts"], found["slurm"]) == ("running", 1, running["slurm"])
    assert len(spy.calls("sbatch")) == 2


@pytest.mark.parametrize("moment", ["before", "after", "late"])
def test_a_crash_around_sbatch_runs_the_job_once(front, cluster, spy, tmp_path, moment):
    go = tmp_path / "go"
    late = f'(until [ -e {go} ]; do sleep 0.1; done; "$real" "$@" >{go}.id) >/dev/null 2>&1 &\n'
    scripts = {"before": "", "after": '"$real" "$@"\n', "late": late}
    front.client("pause")
    job = front.submit(ENDLESS)
    spy.replace("sbatch", scripts[moment] + "kill -9 $PPID")
    subprocess.run([PROGRAMS / "gpusimctl", "--url", front.url, "resume"], capture_output=True)
    front.process.wait(30)
    spy.replace("sbatch")
    front.start()
    job = once(front, job, lambda found: found["progress"] > 0 and found["slurm"]["id"])
    if moment == "late":
        go.touch()
        stray = eventually(lambda: (path := Path(f"{go}.id")).exists() and path.read_text().strip())
        eventually(lambda: cluster.field(stray, "State") == "FAILED")
    assert len(spy.calls("sbatch")) == (1 if moment == "after" else 2)
    assert run("squeue", "-h", "-t", "running,pending", "-o", "%i").split() == [job["slurm"]["id"]]
    assert job_of(front, job)["attempts"] == 1


def test_an_unreachable_controller_delays_jobs_and_loses_none(front, cluster):
    running = once_under_way(front, front.submit(ENDLESS))
    cluster.stop("controller")
    waiting = once(front, front.submit(SMALL), lambda job: job["warnings"])
    assert waiting["warnings"][0]["code"] == "waiting_for_slurm"
    assert "Unable to contact slurm controller" in waiting["warnings"][0]["detail"]
    eventually(lambda: front.ask("GET", "/healthz").status == 503)
    assert job_of(front, running)["progress"] > running["progress"]
    cluster.start("controller")
    assert job_of(front, waiting, 50)["state"] == "done"
    assert front.ask("GET", "/healthz").status == 200
    assert (job_of(front, running)["state"], job_of(front, running)["attempts"]) == ("running", 1)
