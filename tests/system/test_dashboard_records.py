"""Replicates, pins, export, usage and cleaning up, in the dashboard."""

import csv
import io
import json
import tarfile

import pytest

from harness import ENDLESS, eventually

pytest_plugins = ["browser"]

TINY = {"kind": "pi", "samples": 1}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_replicates_are_plotted_as_means_with_their_errors(page, daemon):
    page.open(daemon, "new/pi")
    page.find("summary").click()
    page.type("sweep", '{"samples": [100, 1000]}')
    page.type("replicates", "5")
    page.type("seed", "1")
    first = page.run(daemon)
    summary = list(csv.reader(io.StringIO(daemon.file(1, "summary.csv").decode())))
    rows = [dict(zip(summary[0], map(float, row))) for row in summary[1:]]
    points = page.plotted("pi against samples")
    expected = [row[name] for row in rows for name in ("spec.samples", "pi.mean", "pi.se")]
    assert [point[name] for point in points for name in ("x", "y", "error")] == pytest.approx(expected)
    lowest, highest = page.chart("pi against samples", "[chart.scales.y.min, chart.scales.y.max]")
    assert all(lowest <= point["y"] - point["error"] and point["y"] + point["error"] <= highest for point in points)
    assert page.table("summary.csv") == summary
    page.await_text("samples = 1000, replicate = 4")
    page.photograph("replicates")
    page.find(".actions [type=checkbox]").click()
    assert len(page.plotted("pi against samples")) == 10

    page.press("Change and run again")
    assert page.run(daemon)["spec"] == first["spec"]


def test_an_export_is_the_folder_that_the_client_writes(page, daemon, tmp_path):
    uploads = [daemon.ask("POST", "/v1/uploads", cells).json["upload"] for cells in ("b2o$2o$bo!", "3o!")]
    daemon.submit({"kind": "life", "pattern": {"upload": uploads[0]}, "width": 16, "generations": 3}, 60)
    patterns = [{"job": 1, "file": "final.rle"}, {"upload": uploads[1]}, "2o$2o!"]
    daemon.submit({"kind": "life", "generations": 2, "sweep": {"pattern": patterns}}, 60)
    assert daemon.ask("DELETE", "/v1/jobs/5").status == 204
    daemon.client("export", "2", "-o", tmp_path / "client")
    page.download_to(tmp_path)
    page.open(daemon, "jobs/2")
    page.press("Export")
    page.await_text("no folder for 1 deleted job")
    eventually((tmp_path / "job-2.tar").exists)
    with tarfile.open(tmp_path / "job-2.tar") as archive:
        ours = {member.name.removeprefix("job-2/"): archive.extractfile(member).read() for member in archive}
    theirs = files_in(tmp_path / "client")
    assert json.loads(ours.pop("spec.json")) == json.loads(theirs.pop("spec.json"))
    assert {name: data.strip() for name, data in ours.items()} == {name: data.strip() for name, data in theirs.items()}
    assert sum(name.startswith("inputs/") for name in ours) == 2 and "children/4/final.png" in ours


def test_a_selection_is_cancelled_and_deleted_but_for_a_pinned_job(page, daemon):
    daemon.submit({"kind": "life", "width": 8, "generations": 1}, 60)
    daemon.submit(TINY, 60)
    daemon.submit({"kind": "pi", "sweep": {"samples": [1, 2]}}, 60)
    daemon.client("pause")
    for _ in range(2):
        daemon.submit(ENDLESS)
    page.open(daemon, "jobs/2")
    page.press("Pin")
    page.await_text("pinned", ".heading")
    page.press("Overview")
    page.await_listed([7, 6, 3, 2, 1])
    assert page.table("Jobs")[-1][6] == f"{daemon.ask('GET', '/v1/jobs/1').json['bytes'] / 1024:.3g} KiB"

    page.find("[aria-label='Select all']").click()
    page.find("[aria-label='Select job 7']").click()
    page.await_requests("v1/jobs?", 1)
    page.photograph("selection")
    page.press("Cancel selected")
    eventually(lambda: [row[2] for row in page.table("Jobs")[1:3]] == ["queued", "cancelled"])
    page.press("Delete selected")
    assert "Delete 4 jobs, the 2 jobs in the sweeps" in page.confirm()
    page.await_listed([7, 2])
    page.await_text("job 2 is pinned")

    page.press("Job 2")
    page.press("Unpin")
    eventually(lambda: daemon.ask("GET", "/v1/jobs/2").json["pinned"] is False)


def test_usage_is_shown_for_the_days_that_are_chosen(page, shared_daemon):
    def jobs_by_user():
        return {row[0]: row[1] for row in page.table("By user")[1:] if row[1] != "0"}

    tokens = {user: shared_daemon.token_for(user) for user in ("ada", "bob", "root")}
    for user in ("ada", "ada", "bob"):
        shared_daemon.submit(TINY, 60, tokens[user])
    page.open(shared_daemon, "usage")
    page.sign_in(tokens["ada"])
    eventually(lambda: jobs_by_user() == {"ada": "2"})
    page.press("Overview")
    page.await_listed([3, 2, 1])
    assert page.evaluate("[...document.querySelectorAll('td input')].map((box) => box.value)") == ["2", "1"]

    page.sign_in(tokens["root"])
    page.await_text("root, administrator", "#caller")
    page.go("usage?since=2001-01-01&until=2001-12-31")
    assert jobs_by_user() == {}
    page.press("All time")
    eventually(lambda: jobs_by_user() == {"ada": "2", "bob": "1"})
    page.photograph("usage")
