"""The dashboard in Chromium. With $GPUSIM_SCREENSHOTS naming a folder, it also takes pictures."""

import json
import os
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import ENDLESS, SOURCE, eventually, is_required, run

QUIET = ["disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"]


@pytest.fixture(scope="module")
def chromium():
    if shutil.which("chromium") is None or shutil.which("chromedriver") is None:
        assert not is_required("GPUSIM_REQUIRE_TOOLS"), "chromium and chromedriver are not on the PATH"
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ["headless", "no-first-run", "disable-dev-shm-usage", *QUIET] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
        yield browser


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.pretend(1200, "light")

    def pretend(self, width, scheme):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def open(self, daemon, place=""):
        self.browser.get(f"{daemon.url}/#/{place}")

    def find(self, selector):
        return eventually(lambda: self.browser.find_elements(By.CSS_SELECTOR, selector))[0]

    def press(self, label):
        def click():
            found = self.browser.find_elements(By.XPATH, f'//*[self::a or self::button][. = "{label}"]')
            try:
                return found and found[0].click() is None
            except StaleElementReferenceException:
                return False

        eventually(click)

    def type(self, key, text):
        self.find(f"#key-{key}").clear()
        self.find(f"#key-{key}").send_keys(text)

    def choose(self, key, path):
        self.find(f"[aria-label='A file for {key}']").send_keys(str(path))

    def values(self):
        """The text in each field that has any."""
        self.find("main form")
        controls = "[...document.querySelectorAll('main :is(input, select, textarea)[id]')]"
        pairs = self.evaluate(f"{controls}.map((control) => [control.id.slice(4), control.value])")
        return {key: text for key, text in pairs if text}

    def run(self, daemon):
        """The ended job that the form makes."""
        self.press("Run")
        eventually(lambda: "#/jobs/" in self.browser.current_url)
        path = "/v1/jobs/" + self.browser.current_url.split("/")[-1]
        while (job := daemon.ask("GET", f"{path}?wait=30").json)["finished_at"] is None:
            pass
        return job

    def sign_in(self, token, remember=False):
        self.press("Token")
        if remember:
            self.find("#remember").click()
        self.find("#token").send_keys(token, Keys.ENTER)

    def new_tab(self):
        self.browser.switch_to.new_window("tab")
        return self.browser.current_window_handle

    def evaluate(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def await_text(self, text, selector="main"):
        eventually(lambda: text in self.evaluate(f"document.querySelector('{selector}')?.innerText ?? ''"))

    def plotted(self, description):
        """The points of the first series of a plot."""
        self.find(f'canvas[aria-label="{description}"]')
        canvas = f"document.querySelector('[aria-label=\"{description}\"]')"
        return self.evaluate(f"Chart.getChart({canvas}).data.datasets[0].data")

    def picture_width(self):
        return eventually(lambda: self.evaluate("document.querySelector('img.picture')?.naturalWidth"))

    def photograph(self, name):
        if folder := os.environ.get("GPUSIM_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture
def page(chromium):
    yield Page(chromium)
    first, *others = chromium.window_handles
    for tab in others:
        chromium.switch_to.window(tab)
        chromium.close()
    chromium.switch_to.window(first)
    chromium.get("about:blank")
    # A refusal is logged as trouble with the network; a script's error or a breach of policy is not.
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []


def file_of(daemon, job, name):
    return daemon.ask("GET", f"/v1/jobs/{job}/files/{name}").body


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
    assert page.picture_width() == struct.unpack(">I", file_of(daemon, 1, "final.png")[16:20])[0]
    curve = page.plotted("population against generation")
    assert curve[0] == {"x": 0, "y": 5} and curve[-1] == {"x": 1103, "y": 116}
    page.photograph("life")


def test_every_example_reaches_the_daemon_as_it_is_and_is_shown(page, daemon):
    for kind in daemon.ask("GET", "/v1/kinds").json["kinds"]:
        for number, example in enumerate(kind["examples"]):
            page.open(daemon, f"new/{kind['kind']}")
            page.press(example["title"])
            job = page.run(daemon)
            page.await_text("done", ".heading")
            expected = daemon.ask("POST", "/v1/validate", example["spec"]).json["spec"]
            drawn = {key: job["spec"][key] for key in ("seed", "sweep_seed") if key in job["spec"]}
            assert job["spec"] == {**expected, **drawn}

            shown = [file for file in job["files"] if file["name"].endswith((".png", ".csv", ".fs"))]
            eventually(lambda: page.evaluate("document.querySelectorAll('.picture, .plot').length") == len(shown))
            page.photograph(f"{kind['kind']}-{number}")


def test_a_spectrum_of_two_demes_has_each_cell_in_its_place(page, daemon):
    (kind,) = (kind for kind in daemon.ask("GET", "/v1/kinds").json["kinds"] if kind["kind"] == "population")
    daemon.submit({**kind["examples"][1]["spec"], "sites": 1e7, "sample": {"east": 4, "west": 2}}, 60)
    sites = file_of(daemon, 1, "spectrum.fs").decode().splitlines()[1].split()
    page.open(daemon, "jobs/1")
    cells = page.plotted("sites by copies in east and copies in west")
    assert len(cells) == 15 and all(cell["value"] == float(sites[3 * cell["x"] + cell["y"]]) for cell in cells)


def test_a_sweep_is_plotted_against_its_key(page, daemon):
    daemon.submit({"kind": "life", "pattern": "b2o$2o$bo!", "width": 64, "sweep": {"generations": [0, 1, 2]}}, 60)
    page.open(daemon, "jobs/1")
    assert [point["y"] for point in page.plotted("population against generations")] == [5, 6, 7]
    page.press("Job 4")
    page.await_text("Job 4: life")


def test_a_sweep_plots_only_the_jobs_that_are_done(page, daemon):
    daemon.submit({"kind": "relax", "cells": 8, "rhs": "x - 0.5", "sweep": {"max_iterations": [1, 100, 200]}}, 60)
    page.open(daemon, "jobs/1")
    page.await_text("Not shown: 1 of 3 jobs")
    points = page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets[0].data")
    assert [point["x"] for point in points] == [100, 200]
    page.photograph("sweep-failed")


def test_going_on_from_a_final_pattern_carries_nothing_derived(page, daemon):
    start = {"kind": "life", "pattern": "b2o$2o$bo!", "width": 64, "generations": 50}
    daemon.submit(start, 60)
    unbroken = daemon.submit({**start, "generations": 100}, 60)
    page.open(daemon, "jobs/1")
    page.press("Change and run again")
    assert page.values() == {"pattern": "b2o$2o$bo!", "width": "64", "generations": "50"}
    page.type("pattern", '{"job": 1, "file": "final.rle"}')
    assert page.run(daemon)["result"]["checksum"] == unbroken["result"]["checksum"]


def test_a_job_that_is_not_changed_runs_again_as_it_was(page, daemon):
    upload = daemon.ask("POST", "/v1/uploads", b"b2o$2o$bo!").json
    pattern = {"upload": upload["upload"], "sha256": upload["sha256"]}
    for spec in [
        {"kind": "PI", "samples": 100, "precision": "FP32", "seed": 2**63 - 1, "name": "two\nlines", "files": None},
        {"kind": "pi", "samples": 100, "sweep": {"seed": [2**53 + 1, str(2**64 - 1)]}, "priority": None, "name": ""},
        {"kind": "life", "pattern": pattern, "width": 8, "generations": 1, "files": [], "exclusive": True},
    ]:
        first = daemon.submit(spec, 60)
        page.open(daemon, f"new/tree?from={first['id']}")
        assert page.find("details").get_attribute("open")
        again = page.run(daemon)
        if "sweep" in spec:  # its children come next, and spell their seeds in one way
            first, again = (daemon.ask("GET", f"/v1/jobs/{job['id'] + 1}").json for job in (first, again))
        assert (again["spec"], again["result"]) == (first["spec"], first["result"])


def test_a_job_with_no_record_of_what_was_typed_fills_in_nothing(page, daemon):
    daemon.submit({"kind": "life", "pattern": "b2o$2o$bo!", "width": 64, "generations": 5}, 60)
    daemon.stop()
    with closing(sqlite3.connect(daemon.state / "jobs.db")) as store, store:
        store.execute("UPDATE contents SET base = NULL")  # as release 0.1.0 left it
    daemon.start()
    page.open(daemon, "new/life?from=1")
    page.await_text("no record of which values were typed")
    assert page.values() == {}
    page.press("Use pattern")
    assert page.values() == {"pattern": "b2o$2o$bo!"}
    page.photograph("form-old-job")


@pytest.mark.parametrize("is_pasted", [True, False])
def test_an_example_is_never_mixed_with_the_users_file(page, daemon, tmp_path, is_pasted):
    model = "time_units: generations\ndemes: [{name: a, epochs: [{start_size: 50}]}]"
    page.open(daemon, "new/population")
    assert page.values() == {}
    page.press("Selection in a growing population")
    page.type("sites", "1000")
    if is_pasted:
        page.find("#key-demes").send_keys(model)
    else:
        (tmp_path / "model.yaml").write_text(model)
        page.choose("demes", tmp_path / "model.yaml")
    page.await_text("cleared: mutation_rate, size")
    page.photograph("form-own-file")
    page.type("mutation_rate", "1e-8")
    page.type("sample", "4")
    assert set(page.run(daemon)["submitted"]) == {"kind", "sites", "mutation_rate", "demes", "sample", "seed"}


def test_an_edited_file_never_runs_as_its_old_copy(page, daemon, tmp_path):
    pattern = tmp_path / "pattern.rle"
    pattern.write_text("2o$2o!")
    os.utime(pattern, (1e9, 1e9))
    page.open(daemon, "new/life")
    page.type("generations", "0")
    page.choose("pattern", pattern)
    page.press("Check")
    page.await_text("Valid")
    eventually(lambda: daemon.ask("GET", "/v1/uploads").json["uploads"] == [])
    pattern.write_text("b2o$2o$bo!")
    page.press("Run")
    page.await_text("Choose it again", "#error-pattern")
    page.choose("pattern", pattern)
    assert page.run(daemon)["result"]["population"] == 5


def test_what_is_typed_arrives_exactly_or_is_refused(page, daemon):
    page.open(daemon, "new/pi")
    page.find("summary").click()
    page.type("samples", "10")
    for key, text, place, complaint in [
        ("seed", "9007199254740993.0", "#error-seed", "whole number"),
        ("timeout", "1e999", "#error-timeout", "too large"),
        ("sweep", '{"lanes": [1], "lanes": [2]}', "#error-sweep", "each key once"),
        ("sweep", '{"samples": [1, 2]}', "#error-samples", "swept too"),
    ]:
        page.type(key, text)
        page.press("Run")
        page.await_text(complaint, place)
        page.find(f"#key-{key}").clear()
    page.type("sweep", f'{{"seed": [{2**53 + 1}, {2**64 - 1}]}}')
    assert page.run(daemon)["spec"]["sweep"] == {"seed": [2**53 + 1, str(2**64 - 1)]}


def test_an_error_stands_beside_its_field(page, daemon):
    page.open(daemon, "new/life")
    for key, text, complaint in [("rule", "B9", "B9"), ("priority", "11", "10"), ("sweep", "{seed", "not JSON")]:
        page.press("The R-pentomino settles")
        page.evaluate("document.querySelector('details').open = true")
        page.type(key, text)
        page.press("Run")
        page.await_text(complaint, f"#error-{key}")
        assert page.browser.switch_to.active_element == page.find("[aria-invalid=true]") == page.find(f"#key-{key}")
    assert daemon.ask("GET", "/v1/jobs").json["jobs"] == []


def test_a_name_stays_text_and_the_curl_command_repeats_the_job(page, daemon):
    name = "<img src=x onerror=alert(1)> it's $(false) \"so\""
    job = daemon.submit({"kind": "pi", "samples": 1000, "seed": 2**62 + 1, "name": name}, 60)
    page.open(daemon)
    page.await_text(name)
    page.press("Job 1")
    page.await_text(name, "h1")
    assert page.evaluate("document.querySelectorAll('main img').length") == 0
    again = json.loads(run("sh", "-c", page.find("pre").text, env={**os.environ, "no_proxy": "*"}))
    assert (again["id"], again["spec"], again["result"]) == (2, job["spec"], job["result"])


def test_a_running_job_is_followed_across_a_restart_and_cancelled(page, daemon):
    daemon.submit({**ENDLESS, "samples": 1e16})
    page.open(daemon)
    page.await_text("local\t1\t0")
    page.photograph("overview")
    page.press("Job 1")
    page.await_text("running", ".heading")
    daemon.stop()
    page.await_text("cannot be reached")
    daemon.start()
    before = page.evaluate("document.querySelector('progress').value")
    eventually(lambda: page.evaluate("document.querySelector('progress').value") > before)
    page.press("Cancel")
    page.await_text("cancelled", ".heading")
    page.press("Delete")
    page.browser.switch_to.alert.accept()
    page.await_text("No jobs.")


def test_with_a_token_a_file_goes_up_and_comes_down(page, shared_daemon, tmp_path):
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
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
    for place, awaited in [("", "tbody a"), ("new/relax", "#key-rhs"), ("jobs/1", ".plot")]:
        page.open(daemon, place)
        page.find(awaited)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 26)"
        page.photograph("phone-" + place.split("/")[0])
