"""The dashboard stays true when the daemon is away or hung, or a reply is lost."""

import signal
import threading

import pytest

from harness import ENDLESS, eventually
from relay import Relay, bad_gateway, cut_short, lose

pytest_plugins = ["browser"]


@pytest.fixture
def relay(daemon):
    with Relay(daemon.port) as started:
        started.dropped_headers.add("Origin")
        yield started


def job_ids(daemon):
    return [job["id"] for job in daemon.ask("GET", "/v1/jobs").json["jobs"]]


def test_a_running_job_is_followed_across_a_restart_and_cancelled(page, daemon):
    daemon.submit({**ENDLESS, "samples": 1e16})
    page.open(daemon)
    page.await_text("local\t1\t0")
    page.photograph("overview")
    page.press("Job 1")
    page.await_text("running", ".heading")
    daemon.stop()
    page.await_text("not answering", "body")
    daemon.start()
    before = page.evaluate("document.querySelector('progress').value")
    eventually(lambda: page.evaluate("document.querySelector('progress').value") > before)
    page.press("Cancel")
    page.await_text("cancelled", ".heading")
    page.press("Delete")
    page.confirm()
    page.await_text("No jobs.")


def test_more_tabs_on_unfinished_jobs_than_the_browser_has_connections(page, daemon):
    daemon.client("pause")
    daemon.submit({"kind": "pi", "samples": 1})
    for _ in range(7):
        page.new_tab()
        page.open(daemon, "jobs/1")
        page.await_text("queued", ".heading")
    page.press("Cancel")
    page.await_text("cancelled", ".heading")


def test_a_hung_daemon_is_not_shown_as_well(page, daemon):
    def colours():
        return page.evaluate("[...document.querySelectorAll('.state')].map((one) => getComputedStyle(one).color)")

    page.open(daemon)
    eventually(lambda: page.texts(".state")[:2] == ["ok", "ready"])
    green = colours()[0]
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        page.await_text("unreachable", ".heading")
        assert page.find("#no-contact").is_displayed() and green not in colours()
        page.photograph("overview-hung")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: page.texts(".heading .state") == ["ok"] and not page.find("#no-contact").is_displayed())


def test_a_page_that_is_opened_while_the_daemon_is_away_recovers(page, daemon):
    daemon.submit({"kind": "pi", "samples": 1}, 60)
    page.open(daemon)
    for place, awaited in [("jobs/1", "Job 1: pi"), ("new/pi", "Start from an example"), ("", "Job 1")]:
        daemon.stop()
        page.go(place)
        page.await_text("not answering", "body")
        daemon.start()
        page.await_text(awaited)


def test_a_file_that_is_cut_short_is_fetched_again(page, daemon, relay):
    daemon.submit({"kind": "life", "width": 8, "generations": 1, "image_size": 80}, 60)
    relay.faults["GET /v1/jobs/1/files/final.png"] = cut_short
    page.open(relay, "jobs/1")
    assert page.picture_width() == 80 and not relay.faults


@pytest.mark.parametrize("fault", [lose, bad_gateway])
def test_a_run_whose_reply_is_lost_makes_one_job(page, daemon, relay, fault):
    relay.faults["POST /v1/jobs"] = fault
    page.open(relay, "new/pi")
    page.type("samples", "10")
    assert page.run(daemon)["id"] == 1
    assert job_ids(daemon) == [1] and relay.requests.count("POST /v1/jobs") == 2


def test_running_again_after_giving_up_on_a_reply_finds_the_first_job(page, daemon, relay, tmp_path):
    (tmp_path / "block.rle").write_text("2o$2o!")
    given_up = threading.Event()
    relay.faults["POST /v1/jobs"] = lambda *_: given_up.wait()
    page.open(relay, "new/life")
    page.type("generations", "1")
    page.choose("pattern", tmp_path / "block.rle")
    page.press("Run")
    eventually(lambda: job_ids(daemon))
    page.browser.refresh()
    given_up.set()
    page.choose("pattern", tmp_path / "block.rle")
    assert page.run(daemon)["id"] == 1 and job_ids(daemon) == [1]

    # Now that it is answered, the same values are a new job.
    page.browser.back()
    assert page.run(daemon)["id"] == 2


def test_the_failure_of_an_action_is_still_shown_after_the_next_news(page, daemon, relay):
    daemon.submit(ENDLESS)
    relay.faults["POST /v1/jobs/1/cancel"] = bad_gateway
    page.open(relay, "jobs/1")
    page.press("Cancel")
    page.await_text("Cancel failed")
    page.await_text("cancelled", ".heading")
    page.await_requests("v1/jobs?", 1)
    assert "Cancel failed" in page.find("main").text


def test_deleting_a_sweep_says_that_its_children_go_too(page, daemon):
    daemon.submit({"kind": "pi", "sweep": {"samples": [1, 2, 3]}}, 60)
    page.open(daemon, "jobs/2")
    page.await_text("Job 2: pi")
    childs_tab = page.browser.current_window_handle
    page.new_tab()
    page.open(daemon, "jobs/1")
    page.press("Delete")
    assert "with its 3 jobs" in page.confirm()
    page.await_text("No jobs.")
    page.browser.switch_to.window(childs_tab)
    page.await_text("It has been deleted.")
