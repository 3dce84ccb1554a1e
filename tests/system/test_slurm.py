"""--executor slurm, against a real Slurm of two nodes."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cluster import Cluster
from harness import ENDLESS, PROGRAMS, Daemon, eventually, run

FLAGS = ["--executor", "slurm", "--backend", "cpu", "--slurm-poll", "0.2", "--checkpoint-interval", "0.1"]
EAGER = [*FLAGS, "--slurm-poll", "0.02"]  # for what takes many queries
SMALL = {"kind": "pi", "samples": 1e5, "seed": 1}

# After a whole number of laps of its torus, the glider is where it began.
LAP = 4 * 64
GLIDER = {"kind": "life", "pattern": "bo$2bo$3o!", "width": 64, "generations": 400 * LAP, "every": LAP}

# As Slurm 22.05 prints them, with slurmdbd.
FAILED = "sbatch: error: Batch job submission failed: "
OVER_POLICY = FAILED + "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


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


MINUTES = 'for word; do case $word in --time=*) minutes=${word#*=}; esac; done'


class Spy:
    """Stands in front of Slurm's programs, and notes their arguments."""

    def __init__(self, folder):
        self.folder = folder
        self.real = {name: shutil.which(name) for name in ("sbatch", "scancel", "squeue")}
        folder.mkdir()
        for name in self.real:
            self.replace(name)

    def replace(self, name, script='exec "$real" "$@"'):
        draft = self.folder / "draft"
        draft.write_text(f'#!/bin/sh\nreal={self.real[name]}\necho "$*" >>"$0.calls"\n{script}\n')
        draft.chmod(0o755)
        draft.rename(self.folder / name)

    def calls(self, name):
        """The daemon's, without the test's own."""
        log = self.folder / f"{name}.calls"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line for line in lines if "--me " in line or "--job-name" in line]

    def requests(self, option):
        return [re.search(f"--{option}=(\\S+)", call)[1] for call in self.calls("sbatch")]

    def await_queries(self, count):
        goal = len(self.calls("squeue")) + count
        eventually(lambda: len(self.calls("squeue")) >= goal)

    def await_none(self, states="pending,running"):
        eventually(lambda: run(self.real["squeue"], "-h", "-t", states) == "")

    def refuse(self, complaint, when="true"):
        self.replace("sbatch", f'{MINUTES}; if {when}; then echo "{complaint}" >&2; exit 1; fi; exec "$real" "$@"')

    def hold(self, reason, when="true"):
        """Has such jobs stay pending, and squeue give this reason for them."""
        self.replace("sbatch", f'{MINUTES}; if {when}; then set -- --hold "$@"; fi; exec "$real" "$@"')
        self.replace("squeue", f'listing=$("$real" "$@") && echo "$listing" | sed "s/JobHeldUser/{reason}/"')


@pytest.fixture
def spy(tmp_path, monkeypatch, cluster):
    made = Spy(tmp_path / "spy")
    monkeypatch.setenv("PATH", f"{made.folder}:{os.environ['PATH']}")
    yield made
    made.replace("scancel")  # with which the cluster is cleared


@pytest.fixture
def front(tmp_path, spy):
    with Daemon(tmp_path, *FLAGS) as started:
        yield started


@pytest.fixture
def eager_front(tmp_path, spy):
    with Daemon(tmp_path, *EAGER) as started:
        yield started


@pytest.fixture
def crawling_front(tmp_path, spy, monkeypatch):
    """Its jobs all but stand still, until they are resumed from a checkpoint."""
    monkeypatch.setenv("GPUSIM_CRAWL", "1")
    with Daemon(tmp_path, *FLAGS, "--worker", PROGRAMS / "gpusim-faulty-worker") as started:
        yield started


def job_of(daemon, job, wait=0):
    return daemon.ask("GET", f"/v1/jobs/{job['id']}?wait={wait}").json


def once(daemon, job, holds):
    return eventually(lambda: (found := job_of(daemon, job)) and holds(found) and found)


def once_sent(daemon, job):
    return once(daemon, job, lambda found: found["slurm"] and found["slurm"]["id"])


def once_under_way(daemon, job):
    return once(daemon, job, lambda found: found["state"] == "running" and found["progress"] > 0)


def once_waiting(daemon, job, words):
    found = once(daemon, job, lambda found: found["waiting"] and words in found["waiting"]["detail"])
    assert (found["state"], found["waiting"]["code"]) == ("queued", "slurm")
    return found


def once_saved(daemon, job):
    """Returns when the job has written a checkpoint since the call."""
    state = daemon.state / "jobs" / str(job["id"]) / "checkpoint/state"
    before = state.stat().st_mtime_ns if state.exists() else 0
    eventually(lambda: state.exists() and state.stat().st_mtime_ns > before)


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
    """Had it begun again, it would still be crawling."""
    ended = job_of(daemon, job, 50)
    assert (ended["state"], ended["warnings"]) == ("done", []), ended
    assert ended["attempts"] >= 2
    assert ended["result"]["bounding_box"] == [31, 31, 3, 3]
    laps = range(0, GLIDER["generations"] + 1, LAP)
    table = file_of(daemon, job, "population.csv").decode()
    assert table.split() == ["generation,population", *(f"{n},5" for n in laps)]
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
        assert job["waiting"] == {"code": "slurm", "detail": "it is pending in Slurm: JobHeldUser"}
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
    assert spy.requests("array") == ["0-5", "0-1"]
    assert len(spy.calls("squeue")) <= (time.monotonic() - began) / 0.2 + 1
    with Daemon(tmp_path) as local:
        assert [job_of(local, child)["result"] for child in children_of(local, local.submit(spec, 50))] == results


def test_a_cancelled_child_leaves_the_rest_of_its_task_running(tmp_path, spy):
    with Daemon(tmp_path, *FLAGS, "--slurm-pack", "1e13") as daemon:
        sweep = daemon.submit({"kind": "pi", "sweep": {"samples": [1e18, 1e18, 1000]}})
        first, second, third = children_of(daemon, sweep)
        once_under_way(daemon, first)
        assert job_of(daemon, sweep)["progress"] > 0
        once_waiting(daemon, third, "ahead of it in its Slurm task")
        assert daemon.ask("POST", f"/v1/jobs/{second['id']}/cancel").json["attempts"] == 0
        assert daemon.ask("POST", f"/v1/jobs/{first['id']}/cancel").json["state"] == "cancelled"
        assert job_of(daemon, sweep, 50)["children"] == {"count": 3, "done": 1, "failed": 0, "cancelled": 2}
        assert job_of(daemon, third)["slurm"]["id"] == job_of(daemon, first)["slurm"]["id"]


def test_a_cancel_or_a_timeout_on_either_side_reaches_the_other(front, cluster):
    ours, theirs = (once_under_way(front, job) for job in [front.submit(ENDLESS), front.submit(ENDLESS)])
    eventually(lambda: front.ask("GET", "/status").json["devices"][0]["streams_busy"] == 2)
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


def test_the_quota_bounds_what_jobs_write_on_the_nodes(tmp_path, spy):
    # Its final.rle takes 0.6 of the quota, several times its estimate.
    soup = {"kind": "life", "width": 900, "density": 0.5, "seed": 1, "generations": 0, "files": ["final.rle"]}
    with Daemon(tmp_path, *FLAGS, "--socket", tmp_path / "socket", "--disk-quota", "1M") as daemon:
        ada, bob = daemon.token_for("ada"), daemon.token_for("bob")
        jobs = [(daemon.submit(soup, token=token)["id"], token) for token in (ada, ada, bob)]
        *adas, bobs = [
            daemon.ask("GET", f"/v1/jobs/{number}?wait=200", headers={"Authorization": f"Bearer {token}"}).json
            for number, token in jobs
        ]
        assert bobs["state"] == "done" and bobs["files"][0]["bytes"] > 2**19
        failed = [job for job in adas if job["state"] != "done"]
        assert failed
        for job in failed:
            assert job["error"]["code"] == "storage" and "quota" in job["error"]["detail"]
            # The daemon may be deleting this folder, which os.walk tolerates and rglob does not.
            left = [name for _, _, names in os.walk(daemon.state / "jobs" / str(job["id"])) for name in names]
            assert not [name for name in left if name.startswith("final.rle")]


def test_a_preempted_job_goes_on_from_its_checkpoint(crawling_front, cluster):
    job = once_under_way(crawling_front, crawling_front.submit(GLIDER))
    urgent = cluster.fill("--partition=urgent")
    once(crawling_front, job, lambda found: found["state"] == "queued")
    run("scancel", urgent)
    assert_glider_resumed(crawling_front, job)
    assert job_of(crawling_front, job)["slurm"]["id"] == job["slurm"]["id"]


def test_a_job_whose_node_fails_goes_on_from_its_checkpoint_on_the_other(crawling_front, cluster):
    job = once_under_way(crawling_front, crawling_front.submit(GLIDER))
    once_saved(crawling_front, job)
    node, worker = job["slurm"]["node"], worker_of(crawling_front)
    step = int(Path(f"/proc/{worker}/stat").read_text().split()[3])
    cluster.servers[node].kill()
    for process in (step, worker):
        os.kill(process, signal.SIGKILL)
    run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    assert_glider_resumed(crawling_front, job)
    assert job_of(crawling_front, job)["slurm"]["node"] != node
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
    for attempt in (1, 2, 3):
        once(front, job, lambda found: found["attempts"] == attempt and found["state"] == "running")
        once_saved(front, job)
        os.kill(worker_of(front), signal.SIGKILL)
    assert once(front, job, lambda found: found["attempts"] == 4 or found["error"])["error"] is None


def test_a_checkpoint_that_a_node_cannot_write_is_reported(front):
    (front.state / "jobs/1/checkpoint/state.part/obstacle").mkdir(parents=True)
    job = once(front, front.submit(ENDLESS), lambda found: found["warnings"])
    assert (job["state"], job["warnings"][0]["code"]) == ("running", "checkpoint_failed")
    assert "job=1 warning=checkpoint_failed" in front.log.read_text()
    assert re.search(rb"^gpusim_checkpoint_failures_total [1-9]", front.ask("GET", "/metrics").body, re.M)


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
    with Daemon(tmp_path, *EAGER, "--slurm-pack", "0.01") as daemon:
        assert daemon.submit({**SMALL, "sweep": {"samples": [1, 2, 3, 4, 5, 6]}}, 50)["children"]["done"] == 6
        assert spy.requests("array") == ["0-5", "0-2", "0-2"]
        job = once_under_way(daemon, daemon.submit(ENDLESS))
        spy.await_queries(5)
        assert (job_of(daemon, job)["attempts"], len(spy.calls("sbatch"))) == (1, 4)


@pytest.mark.parametrize("denies", [False, True])
def test_a_job_keeps_within_a_limit_on_time_and_so_do_the_next(eager_front, spy, denies):
    if denies:
        spy.refuse(f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{OVER_POLICY}", when="[ $minutes -gt 12 ]")
    else:
        spy.hold("AssocMaxWallDurationPerJobLimit", when="[ $minutes -gt 12 ]")
    spec = {**ENDLESS, "timeout": 900}
    for _ in range(2):
        job = once(eager_front, eager_front.submit(spec), lambda found: found["state"] != "queued")
        assert (job["state"], job["attempts"]) == ("running", 1)
    assert spy.requests("time") == ["20", "15", "10", "10"]
    spy.await_none("pending")


@pytest.mark.parametrize(
    "reason, options, times",
    [
        ("QOSMaxMemoryPerJob", "--comment=x", ["6"]),
        ("QOSMaxWallDurationPerJobLimit", "--comment=x", ["6", "5", "2", "1"]),
        ("QOSMaxWallDurationPerJobLimit", "--time=99", ["6"]),
    ],
)
def test_a_limit_that_cannot_be_met_fails_the_job_and_leaves_nothing_in_slurm(tmp_path, spy, reason, options, times):
    spy.hold(reason)
    spy.replace("scancel", 'mkdir "$0.tried" && echo "Socket timed out" >&2 && exit 1; exec "$real" "$@"')
    with Daemon(tmp_path, *EAGER, "--slurm-options", options) as daemon:
        assert daemon.submit(SMALL, 50)["error"] == {"code": "invalid", "detail": f"Slurm refused it: {reason}"}
        assert spy.requests("time") == times
        spy.await_none()


def test_a_users_limit_fails_a_job_only_once_no_other_job_can_be_the_cause(tmp_path, cluster, spy):
    other = cluster.fill("-N1")
    eventually(lambda: cluster.field(other, "State") == "RUNNING")
    spy.hold("QOSMaxMemoryPerUser")
    with Daemon(tmp_path, *EAGER) as daemon:
        job = once_waiting(daemon, daemon.submit(SMALL), "QOSMaxMemoryPerUser")
        spy.await_queries(35)
        assert job_of(daemon, job)["state"] == "queued"
        run("scancel", other)
        assert job_of(daemon, job, 50)["error"]["detail"] == "Slurm refused it: QOSMaxMemoryPerUser"


def test_a_busy_controller_only_delays_a_job(eager_front, spy):
    spy.refuse(FAILED + "Unexpected message received")
    job = once_waiting(eager_front, eager_front.submit(SMALL), "Unexpected message received")
    eventually(lambda: len(spy.calls("sbatch")) > 10)
    spy.replace("sbatch")
    assert job_of(eager_front, job, 50)["state"] == "done"


@pytest.mark.parametrize(
    "script, words",
    [(f'echo "{FAILED}Unspecified error" >&2; exit 1', "Unspecified error"), ("echo 9999", "squeue did not list it")],
)
def test_a_job_is_not_sent_again_for_ever(eager_front, spy, script, words):
    spy.replace("sbatch", script)
    error = eager_front.submit(SMALL, 50)["error"]
    assert error["code"] == "device_fault" and words in error["detail"]
    assert len(spy.calls("sbatch")) == 10


def test_a_job_on_another_cluster_is_followed_and_cancelled_there(tmp_path, spy):
    """The real cluster plays `far`. Without the option, or as `near`, a command finds an empty one."""
    down = tmp_path / "down"
    strip = 'for word; do shift; case $word in --clusters=*) on=${word#*=};; *) set -- "$@" "$word"; esac; done\n'
    spy.replace("sbatch", strip + 'echo "$("$real" "$@");far"')
    spy.replace("scancel", strip + '[ "$on" != far ] || exec "$real" "$@"')
    listing = f'echo CLUSTER: near; [ -e {down} ] || {{ echo CLUSTER: far; exec "$real" "$@"; }}'
    spy.replace("squeue", strip + f'[ "$on" = near,far ] || exit 0; {listing}')
    with Daemon(tmp_path, *EAGER, "--slurm-options", "--clusters=near,far --hold") as daemon:
        job = once_waiting(daemon, daemon.submit(SMALL), "JobHeldUser")
        down.touch()
        once_waiting(daemon, job, "the cluster far is down")
        spy.await_queries(5)
        down.unlink()
        once_waiting(daemon, job, "JobHeldUser")
        assert len(spy.calls("sbatch")) == 1
        assert daemon.ask("POST", f"/v1/jobs/{job['id']}/cancel").json["state"] == "cancelled"
        spy.await_none()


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


def test_an_unreachable_controller_delays_jobs_and_loses_none(front, cluster, spy):
    running = once_under_way(front, front.submit(ENDLESS))
    impatient = cluster.impatient_configuration()
    for name in ("sbatch", "squeue"):
        spy.replace(name, f'SLURM_CONF={impatient} exec "$real" "$@"')
    spy.await_queries(2)
    cluster.stop("controller")
    waiting = once_waiting(front, front.submit(SMALL), "Unable to contact slurm controller")
    once(front, waiting, lambda job: [warning["code"] for warning in job["warnings"]] == ["waiting_for_slurm"])
    eventually(lambda: front.ask("GET", "/healthz").status == 503)
    progress = job_of(front, running)["progress"]
    once(front, running, lambda job: job["progress"] > progress)
    for name in ("sbatch", "squeue"):
        spy.replace(name)
    cluster.start("controller")
    assert job_of(front, waiting, 50)["state"] == "done"
    eventually(lambda: front.ask("GET", "/healthz").status == 200)
    assert (job_of(front, running)["state"], job_of(front, running)["attempts"]) == ("running", 1)
