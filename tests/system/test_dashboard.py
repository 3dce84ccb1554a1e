"""The dashboard in Chromium. With $GPUSIM_SCREENSHOTS naming a folder, it also takes pictures."""

import json
import os
import shutil
import struct

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import ENDLESS, SOURCE, eventually, run

QUIET = ["disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"]


@pytest.fixture(scope="module")
def chromium():
    if shutil.which("chromium") is None or shutil.which("chromedriver") is None:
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
            page.press("Run")
            page.await_text("done", ".heading")
            job = daemon.ask("GET", "/v1/jobs/" + page.browser.current_url.split("/")[-1]).json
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
    page.find("[aria-label='A file for pattern']").send_keys(str(SOURCE / "docs/examples/gun.rle"))
    page.type("generations", "30")
    page.press("Run")
    assert page.picture_width() == 640
    assert page.plotted("population against generation")[-1] == {"x": 30, "y": 41}
    page.press("final.rle")
    eventually((tmp_path / "final.rle").exists)
    assert (tmp_path / "final.rle").read_text() == shared_daemon.client("get", "1", "final.rle")


def test_each_page_fits_a_phone_in_the_dark(page, daemon):
    daemon.submit({"kind": "relax", "cells": 64, "rhs": "x - 0.5", "name": "w" * 200}, 60)
    page.pretend(360, "dark")
    for place, awaited in [("", "tbody a"), ("new/relax", "#key-rhs"), ("jobs/1", ".plot")]:
        page.open(daemon, place)
        page.find(awaited)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 26)"
        page.photograph("phone-" + place.split("/")[0])
