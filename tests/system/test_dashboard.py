"""The dashboard from end to end: a first job, every example, signing in and out, and a phone."""

import json
import os
import re
import struct

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import SOURCE, eventually, run

pytest_plugins = ["browser"]


def test_a_first_job_takes_only_the_keyboard_and_gives_a_picture(page, daemon):
    def tab_to(label):
        for _ in range(60):
            ActionChains(page.browser).send_keys(Keys.TAB).perform()
            if page.browser.switch_to.active_element.text == label:
                ActionChains(page.browser).send_keys(Keys.ENTER).perform()
                return
        pytest.fail(f"the keyboard does not reach {label}")

    page.open(daemon)
    tab_to("New job")
    page.find("#key-samples")
    tab_to("life")
    page.find("#key-pattern")
    page.photograph("form-empty")
    tab_to("The R-pentomino settles")
    page.photograph("form")
    tab_to("Run")
    assert page.picture_width() == struct.unpack(">I", daemon.file(1, "final.png")[16:20])[0]
    curve = page.plotted("population against generation")
    assert curve[0] == {"x": 0, "y": 5} and curve[-1] == {"x": 1103, "y": 116}
    page.photograph("life")


def test_every_example_reaches_the_daemon_as_it_is_and_is_shown(page, daemon):
    for kind in daemon.ask("GET", "/v1/kinds").json["kinds"]:
        for number, example in enumerate(kind["examples"]):
            page.open(daemon, f"new/{kind['kind']}")
            page.press(example["title"])
            job = page.run(daemon)
            assert job["state"] == "done", (example["title"], job["error"])
            page.open(daemon, f"jobs/{job['id']}")  # sooner than the page would next ask
            page.await_text("done", ".heading")
            expected = daemon.ask("POST", "/v1/validate", example["spec"]).json["spec"]
            drawn = {key: job["spec"][key] for key in ("seed", "sweep_seed") if key in job["spec"]}
            assert job["spec"] == {**expected, **drawn}

            page.await_views()
            formats = (".png", ".gif", ".csv", ".fs") if job["children"] is None else (".jsonl",)
            viewed = {file["name"] for file in job["files"] if file["name"].endswith(formats)}
            assert viewed <= set(page.texts(".card:has(.picture, .plot, table) > h2"))
            page.photograph(f"{kind['kind']}-{number}")


def test_a_name_stays_text_and_the_curl_command_repeats_the_job(page, daemon):
    name = "<img src=x onerror=alert(1)> it's $(false) \"so\""
    job = daemon.submit({"kind": "pi", "samples": 1000, "seed": 2**62 + 1, "name": name}, 60)
    page.open(daemon)
    page.await_text(name)
    page.press("Job 1")
    page.await_text(name, "h1")
    assert page.evaluate("document.querySelectorAll('main img').length") == 0
    again = json.loads(run("sh", "-c", page.find("#command").text, env={**os.environ, "no_proxy": "*"}))
    assert (again["id"], again["spec"], again["result"]) == (2, job["spec"], job["result"])


def test_with_a_token_a_file_goes_up_and_comes_down(page, shared_daemon, tmp_path):
    page.download_to(tmp_path)
    page.open(shared_daemon, "new/life")
    page.press("Enter a token")
    page.find("#token").send_keys("wrong", Keys.ENTER)
    page.await_text("token", "#token-error")
    page.find("#token").clear()
    page.find("#token").send_keys(shared_daemon.token_for("ada") + " ", Keys.ENTER)
    page.choose("pattern", SOURCE / "docs/examples/gun.rle")
    for key, text in {"generations": "30", "width": "640", "every": "5"}.items():
        page.type(key, text)
    page.press("Run")
    assert page.picture_width() == 640
    assert page.plotted("population against generation")[-1] == {"x": 30, "y": 41}
    page.press("final.rle")
    eventually((tmp_path / "final.rle").exists)
    assert (tmp_path / "final.rle").read_text() == shared_daemon.client("get", "1", "final.rle")


@pytest.mark.parametrize("remember", [True, False])
def test_signing_out_clears_every_tab_and_leaves_nothing_for_the_next_user(page, shared_daemon, remember):
    token = shared_daemon.token_for("ada")
    shared_daemon.submit({"kind": "pi", "samples": 1, "name": "unpublished"}, 60, token)
    tabs = []
    for place in ["jobs/1", ""]:
        tabs.append(page.new_tab())
        page.open(shared_daemon, place)
        page.sign_in(token, remember)
        page.await_text("unpublished")
    page.photograph("signed-in")
    page.press("Sign out")
    for tab in tabs:
        page.browser.switch_to.window(tab)
        page.await_text("Jobs need a token")
        assert "unpublished" not in page.browser.page_source
        assert token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
        page.press("Token")
        assert not page.find("#remember").is_selected() and page.find("#token").get_attribute("value") == ""


def test_a_revoked_token_clears_the_page_of_a_finished_job(page, shared_daemon):
    token = shared_daemon.token_for("ada")
    shared_daemon.submit({"kind": "pi", "samples": 1, "name": "unpublished"}, 60, token)
    page.open(shared_daemon, "jobs/1")
    page.sign_in(token, remember=True)
    page.await_text("unpublished")
    shared_daemon.client("token", "revoke", "1")
    page.await_text("no longer valid")
    assert "unpublished" not in page.browser.page_source
    assert token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_refusal_of_the_visitor_is_shown_in_the_daemons_words(page, daemon):
    proxied = {"X-Forwarded-For": "192.0.2.1"}
    refusal = daemon.ask("GET", "/v1/jobs", headers=proxied)
    assert refusal.status == 403
    page.open(daemon)
    page.await_text("No jobs.")
    page.browser.execute_cdp_cmd("Network.enable", {})
    page.browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": proxied})
    try:
        page.await_text(refusal.json["detail"])
        page.press("New job")
        page.await_text("This cannot be shown")
        page.await_text(refusal.json["detail"])
    finally:
        page.browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": {}})


def test_a_queued_job_says_why_it_waits(page, daemon):
    daemon.client("pause")
    held = daemon.submit({"kind": "pi", "samples": 1})
    page.open(daemon)
    page.await_text(held["waiting"]["detail"], "tbody:has(a)")
    if no_gpu := daemon.ask("GET", "/status").json["no_gpu"]:
        page.await_text(no_gpu)
    page.photograph("overview-paused")
    page.press("Job 1")
    page.await_text(held["waiting"]["detail"], "#waiting")
    page.photograph("job-paused")
    daemon.client("resume")
    page.await_text("done", ".heading")


def test_each_page_fits_a_phone_in_the_dark(page, daemon):
    daemon.submit({"kind": "relax", "cells": 64, "rhs": "x - 0.5", "name": "w" * 200}, 60)
    page.pretend(360, "dark")
    film = {"fields": {"u": {"initial": "x", "rate": "laplace(u)"}}, "dt": 1e-4, "steps": 30, "every": 1}
    daemon.submit({"kind": "evolve", "cells": 16, **film, "files": ["default", "animation.gif"]}, 60)
    daemon.submit({"kind": "pi", "sweep": {"samples": [10, 20], "precision": ["fp32", "int32"]}}, 60)
    others = [("usage", "td"), *((f"jobs/{id}", ".plot") for id in (1, 2, 3))]
    for place, awaited in [("", "tbody a"), ("new/relax", "#key-rhs"), ("new/evolve?from=2", ".row"), *others]:
        page.open(daemon, place)
        page.find(awaited)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 26)"
        page.photograph("phone-" + re.sub(r"\W", "-", place))
