"""/metrics, the alert rules and the Grafana dashboard, against Prometheus itself."""

import json
import re
import shutil
import subprocess
from urllib.parse import urlencode

from harness import ENDLESS, SOURCE, ask, eventually, reserved_port, is_required, run

MONITORING = SOURCE / "deploy/monitoring"
USER = "ada@lab"


def test_the_alerts_fire_for_a_sick_daemon_alone():
    run("promtool", "check", "config", MONITORING / "prometheus.yml")
    run("promtool", "test", "rules", SOURCE / "tests/system/alerts_test.yml")


def test_the_manual_the_alerts_and_the_dashboard_name_real_metrics(daemon):
    real = set(re.findall(r"^# TYPE (\w+)", daemon.ask("GET", "/metrics").body.decode(), re.M))
    for path in MONITORING.iterdir():
        assert set(re.findall(r"(gpusim_\w+?)(?:_bucket|_count)?\b", path.read_text())) <= real
    assert set(re.findall(r"`(gpusim_\w+)`", (SOURCE / "docs/monitoring.md").read_text())) == real


class Prometheus:
    def __init__(self, folder, target):
        shutil.copy(MONITORING / "alerts.yml", folder)
        settings = (MONITORING / "prometheus.yml").read_text()
        (folder / "prometheus.yml").write_text(settings.replace("127.0.0.1:8750", target).replace("15s", "1s"))
        self.port = reserved_port()
        self.log = folder / "prometheus.log"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with self.log.open("w") as log:
            command = ["prometheus", *flags, f"--web.listen-address=127.0.0.1:{self.port}"]
            self.process = subprocess.Popen(command, cwd=folder, stderr=log)

    def values(self, query):
        eventually(lambda: "ready to receive" in self.log.read_text())
        reply = ask(self.port, "GET", "/api/v1/query?" + urlencode({"query": query})).json
        assert reply["status"] == "success", reply
        return [float(series["value"][1]) for series in reply["data"]["result"]]

    def await_values(self, query):
        """After a scrape that timed out, every series is stale until the next."""
        return eventually(lambda: self.values(query))


def test_prometheus_scrapes_what_happened(shared_daemon, tmp_path):
    token = shared_daemon.token_for(USER)
    sweep = shared_daemon.submit({"kind": "pi", "samples": 1e6, "sweep": {"seed": [1, 2, 3]}}, 60, token)
    shared_daemon.submit({**ENDLESS, "timeout": 0.01}, 60, shared_daemon.token_for("bob"))
    run("promtool", "check", "metrics", input=shared_daemon.ask("GET", "/metrics").body.decode())

    prometheus = Prometheus(tmp_path, f"127.0.0.1:{shared_daemon.port}")
    try:
        prometheus.await_values("rate(gpusim_uptime_seconds[1m])")
        assert prometheus.await_values('gpusim_jobs_accepted_total{kind="pi"}') == [4]
        assert prometheus.await_values('gpusim_jobs_ended_total{kind="pi", state="done"}') == [3]
        assert prometheus.await_values('gpusim_jobs_ended_total{kind="pi", state="failed"}') == [1]
        assert prometheus.await_values('gpusim_job_wait_seconds_bucket{le="600"}') == [4]
        (seconds,) = prometheus.await_values(f"gpusim_user_device_seconds_total{{user={json.dumps(USER)}}}")
        assert abs(seconds - sweep["timings"]["compute_ms"] / 1e3) < 1e-5

        has_gpu = shared_daemon.ask("GET", "/status").json["no_gpu"] is None
        assert has_gpu or not is_required("GPUSIM_REQUIRE_GPU")
        for panel in json.loads((MONITORING / "grafana.json").read_text())["panels"]:
            for target in panel["targets"]:
                query = target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
                may_be_empty = not has_gpu and "GPU" in target["legendFormat"]
                assert prometheus.values(query) or may_be_empty or prometheus.await_values(query), query
    finally:
        prometheus.process.terminate()
        prometheus.process.wait()
