"""Chromium, and a user's ways with the dashboard. With $GPUSIM_SCREENSHOTS naming a folder, it takes pictures."""

import base64
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import eventually, is_required

QUIET = ["disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"]


@pytest.fixture(scope="session")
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

    def go(self, place):
        """Within the page that is loaded, as a link does."""
        self.browser.execute_script("location.hash = arguments[0]", f"#/{place}")

    def find(self, selector):
        return eventually(lambda: self.browser.find_elements(By.CSS_SELECTOR, selector))[0]

    def press(self, label, within="body"):
        def click():
            labelled = f'.//*[self::a or self::button or self::summary][. = "{label}" or @aria-label = "{label}"]'
            try:
                found = self.find(within).find_elements(By.XPATH, labelled)
                return found and found[0].is_enabled() and found[0].click() is None
            except StaleElementReferenceException:
                return False

        eventually(click)

    def type(self, key, text):
        self.find(f"#key-{key}").clear()
        self.find(f"#key-{key}").send_keys(text)

    def select(self, label, option):
        control = f'//label[text() = "{label}"]/select'
        Select(eventually(lambda: self.browser.find_elements(By.XPATH, control))[0]).select_by_visible_text(option)

    def choose(self, key, path):
        self.find(f"[aria-label='A file for {key}']").send_keys(str(path))

    def values(self):
        """The text in each field that has any."""
        self.find("main form .fields")
        controls = "[...document.querySelectorAll('main :is(input, select, textarea)[id]')]"
        pairs = self.evaluate(f"{controls}.map((control) => [control.id.slice(4), control.value])")
        return {key: text for key, text in pairs if text}

    def run(self, daemon):
        """The ended job that the form makes."""
        self.press("Run")
        errors = "main form .error:not(:empty)"
        eventually(lambda: "#/jobs/" in self.browser.current_url or self.texts(errors))
        assert self.texts(errors) == []
        path = "/v1/jobs/" + self.browser.current_url.split("/")[-1]
        while (job := daemon.ask("GET", f"{path}?wait=30").json)["finished_at"] is None:
            pass
        return job

    def sign_in(self, token, remember=False):
        self.press("Token")
        if remember:
            self.find("#remember").click()
        self.find("#token").send_keys(token, Keys.ENTER)
        eventually(lambda: not self.evaluate("document.querySelector('#token-dialog').open"))

    def new_tab(self):
        self.browser.switch_to.new_window("tab")
        return self.browser.current_window_handle

    def evaluate(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def await_text(self, text, selector="main"):
        eventually(lambda: text in self.evaluate(f"document.querySelector('{selector}')?.innerText ?? ''"))

    def await_views(self):
        """Until an ended job's page has shown each of its files."""
        self.find("[data-key=delete]")
        eventually(lambda: "Loading…" not in self.evaluate("document.querySelector('main').innerText"))

    def await_requests(self, part, count):
        """Until this many more have been answered whose address has `part`."""
        self.evaluate("performance.clearResourceTimings()")
        names = "performance.getEntriesByType('resource').map((entry) => entry.name)"
        eventually(lambda: sum(part in name for name in self.evaluate(names)) >= count)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.browser.execute_script(script, selector)

    def table(self, title):
        """The text of each cell in the card with this title, headings first."""
        script = """
            const cards = [...document.querySelectorAll('.card')];
            const table = cards.find((card) => card.firstChild.textContent === arguments[0])?.querySelector('table');
            return table && [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
        """
        return eventually(lambda: self.browser.execute_script(script, title))

    def await_listed(self, ids):
        eventually(lambda: self.texts("tr[data-key] td:nth-child(2):not([colspan])") == [f"Job {id}" for id in ids])

    def chart(self, description, expression):
        """What an expression says of the Chart.js `chart` of a plot."""
        canvas = self.find(f'canvas[aria-label="{description}"]')
        return self.browser.execute_script(f"const chart = Chart.getChart(arguments[0]); return {expression}", canvas)

    def plotted(self, description):
        """The points of the first series of a plot."""
        return self.chart(description, "chart.data.datasets[0].data")

    def picture_width(self):
        return eventually(lambda: self.evaluate("document.querySelector('img.picture')?.naturalWidth"))

    def download_to(self, folder):
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})

    def confirm(self):
        """Agrees to the browser's question, and gives it."""
        question = self.browser.switch_to.alert.text
        self.browser.switch_to.alert.accept()
        return question

    def photograph(self, name):
        if folder := os.environ.get("GPUSIM_SCREENSHOTS"):
            size = self.evaluate("({width: innerWidth, height: document.body.scrollHeight})")
            whole = {"captureBeyondViewport": True, "clip": {"x": 0, "y": 0, "scale": 1, **size}}
            picture = self.browser.execute_cdp_cmd("Page.captureScreenshot", whole)["data"]
            Path(folder, f"{name}.png").write_bytes(base64.b64decode(picture))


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
