"""How the dashboard shows results."""

import csv
import io
import json
import re

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import eventually

pytest_plugins = ["browser"]

BOXES = "['.frame', '.picture'].map((name) => document.querySelector(name).getBoundingClientRect().toJSON())"


def example_of(daemon, name):
    (kind,) = (kind for kind in daemon.ask("GET", "/v1/kinds").json["kinds"] if kind["kind"] == name)
    return kind["example"]


def rows_of(daemon, job, name):
    return list(csv.reader(io.StringIO(daemon.file(job, name).decode())))


def test_a_picture_has_its_scale_its_values_and_a_zoom(page, daemon):
    walls = {"left": {"dirichlet": 1000}, "right": {"dirichlet": 1008}}
    daemon.submit({"kind": "relax", "cells": 4, "alpha": "y < 0.75", "boundary": walls}, 60)
    page.open(daemon, "jobs/1")
    page.await_views()
    assert page.texts(".marks span") == ["1001", "1004", "1007"] and page.texts(".swatch") == ["no value"]
    for across, down, reading in [(-0.48, 0.3, "u ≈ 1001"), (0.48, 0.3, "u ≈ 1007"), (0, -0.45, "u has no value")]:
        side = page.find(".picture").size["width"]
        offset = int(across * side), int(down * side)
        ActionChains(page.browser, 0).move_to_element_with_offset(page.find(".picture"), *offset).perform()
        assert page.texts(".readout") == [reading]

    frame, whole = page.evaluate(BOXES)
    page.press("Zoom in")
    _, enlarged = page.evaluate(BOXES)
    assert enlarged["width"] == pytest.approx(2 * whole["width"], abs=1)
    assert enlarged["top"] == pytest.approx(frame["top"] - whole["height"] / 2, abs=10)
    page.press("Whole")
    assert page.evaluate(BOXES)[1] == whole
    page.photograph("picture")


@pytest.mark.parametrize("name, cells", [("final.png", (130, 60, 3, 3)), ("animation.gif", (120, 50, 13, 13))])
def test_a_pattern_fills_its_picture_and_a_film_holds_all_its_frames(page, daemon, name, cells):
    glider = {"kind": "life", "pattern": "bo$2bo$3o!", "at": [120, 50], "width": 512, "generations": 40, "every": 20}
    daemon.submit({**glider, "files": [name]}, 60)
    page.open(daemon, "jobs/1")
    page.find(".frame.zoomed")
    frame, picture = page.evaluate(BOXES)
    left, top, width, height = (count * picture["width"] / 512 for count in cells)
    assert frame["left"] <= picture["left"] + left and picture["left"] + left + width <= frame["right"]
    assert frame["top"] <= picture["top"] + top and picture["top"] + top + height <= frame["bottom"]
    assert height > 0.8 * frame["height"]
    page.photograph("pattern-" + name[-3:])


def test_a_film_plays_and_goes_to_any_frame(page, daemon):
    rising = {"fields": {"heat": {"initial": 10, "next": "heat + 1"}}, "steps": 3, "every": 1}
    daemon.submit({"kind": "evolve", "cells": 4, **rising, "files": ["animation.gif"]}, 60)
    page.open(daemon, "jobs/1")
    seen = set()
    eventually(lambda: seen.update(page.texts(".counter:not(:empty)")) or len(seen) == 4)
    assert page.texts(".marks span") == ["10", "11.5", "13"]
    page.press("Pause")
    for keys, counter, reading in [(Keys.END, "4 of 4", "heat ≈ 13"), (Keys.HOME + Keys.RIGHT, "2 of 4", "heat ≈ 11")]:
        page.find("[aria-label=Frame]").send_keys(keys)
        page.await_text(counter, ".counter")
        page.find(".picture").click()
        assert page.texts(".readout") == [reading] and page.texts(".player button") == ["Play"]


def test_a_fit_shows_data_beside_model_and_estimates_beside_errors(page, daemon):
    result = daemon.submit({**example_of(daemon, "fit"), "starts": 2}, 60)["result"]
    page.open(daemon, "jobs/1")
    page.await_views()
    assert page.evaluate(BOXES)[1]["width"] > 1000
    headings, *rows = page.table("estimates and standard_errors")
    assert headings == ["name", "estimates", "standard_errors"]
    expected = {name: [value, result["standard_errors"][name]] for name, value in result["estimates"].items()}
    assert {name: [float(cell) for cell in cells] for name, *cells in rows} == expected
    assert page.table("starts.csv") == rows_of(daemon, 1, "starts.csv")
    page.press("Read it")
    eventually(lambda: page.texts(".files pre")[0] == daemon.file(1, "model.yaml").decode())


def test_a_running_job_shows_what_it_has_found_so_far(page, daemon):
    data = "2001 unfolded\n" + " ".join(str(10**6 // (copies or 1)) for copies in range(2001))
    daemon.submit({**example_of(daemon, "fit"), "data": data, "starts": 4096, "backend": "cpu"})
    eventually(lambda: daemon.ask("GET", "/v1/jobs/1").json["interim"])
    daemon.client("pause")
    page.open(daemon, "jobs/1")

    def is_shown():
        shown = dict(zip(page.texts("#interim dt"), map(float, page.texts("#interim dd"))))
        return "log_likelihood" in shown and shown == daemon.ask("GET", "/v1/jobs/1").json["interim"]

    eventually(is_shown)
    page.photograph("fit-running")


def test_a_table_of_text_has_each_cell_as_it_is(page, daemon):
    sites = 'site,a,b,d\n"<b>north, ""high""</b>",1,1,1\nsouth,0,1,0'
    daemon.submit({"kind": "tree", "tree": "((a:1,b:1):1,d:2);", "communities": sites, "replicas": 2}, 60)
    page.open(daemon, "jobs/1")
    shown = page.table("communities.csv")
    assert shown == rows_of(daemon, 1, "communities.csv") and shown[1][0] == '<b>north, "high"</b>'
    assert page.texts("main b, main canvas") == []


def test_a_long_table_comes_in_pages_to_sort_and_search(page, daemon):
    fields = {name: {"next": "random"} for name in "abcdfglmnopqrsuv"}
    daemon.submit({"kind": "evolve", "cells": 1, "fields": fields, "steps": 4999, "every": 1, "seed": 1,
                   "files": ["series.csv"]}, 60)
    headings, *rows = rows_of(daemon, 1, "series.csv")
    page.open(daemon, "jobs/1")
    page.await_text("only its first 4 MiB")
    page.find(".actions button").click()
    page.press("As a table")
    page.await_text("of 5,000 rows")
    assert page.table("series.csv") == [headings, *rows[:20]]
    page.press("Last")
    assert page.table("series.csv")[1:] == rows[-20:]
    page.find("[type=search]").send_keys("4999")
    found = [row for row in rows if any("4999" in cell for cell in row)]
    page.await_text(f"of {len(found)} rows")
    page.press("a.mean")
    page.press("a.mean ▲")
    assert page.table("series.csv")[1:] == sorted(found, key=lambda row: -float(row[2]))[:20]


def test_a_series_is_plotted_a_quantity_at_a_time(page, daemon):
    fields = {"u": {"initial": "x", "next": "2*u"}, "v": {"initial": 3}}
    daemon.submit({"kind": "evolve", "cells": 2, "fields": fields, "steps": 3, "every": 1}, 60)
    page.open(daemon, "jobs/1")
    assert [point["y"] for point in page.plotted("u against step")] == [0.5, 1, 2, 4]
    assert page.texts(".legend button") == ["● u.mean", "▲ u.min", "■ u.max"]
    page.select("Show", "v")
    assert [point["y"] for point in page.plotted("v against step")] == [3, 3, 3, 3]


def test_every_probe_can_be_read_beside_its_place(page, daemon):
    probes = [[(i + 0.5) / 31, 0.25] for i in range(30)]
    fields = {"u": {"initial": "x"}, "v": {"initial": "x*x"}}
    found = daemon.submit({"kind": "evolve", "cells": 8, "fields": fields, "steps": 0, "probes": probes}, 60)["result"]
    page.open(daemon, "jobs/1")
    headings, *rows = page.table("probes")
    page.press("Next")
    rows += page.table("probes")[1:]
    assert headings == ["index", "asked at", "fields.u.probes", "fields.v.probes"]
    expected = zip(range(30), probes, found["fields"]["u"]["probes"], found["fields"]["v"]["probes"])
    assert [tuple(map(json.loads, row)) for row in rows] == list(expected)
    assert [row[0] for row in page.table("fields")] == ["name", "u", "v"]
    page.photograph("probes")


def test_a_spectrum_of_two_demes_has_each_cell_in_its_place(page, daemon):
    (kind,) = (kind for kind in daemon.ask("GET", "/v1/kinds").json["kinds"] if kind["kind"] == "population")
    daemon.submit({**kind["examples"][1]["spec"], "sites": 1e7, "sample": {"east": 4, "west": 2}}, 60)
    sites = daemon.file(1, "spectrum.fs").decode().splitlines()[1].split()
    page.open(daemon, "jobs/1")
    cells = page.plotted("sites by copies in west and copies in east")
    assert len(cells) == 15 and all(cell["value"] == float(sites[3 * cell["y"] + cell["x"]]) for cell in cells)


def test_a_sweep_plots_only_the_jobs_that_are_done(page, daemon):
    daemon.submit({"kind": "relax", "cells": 8, "rhs": "x - 0.5", "sweep": {"max_iterations": [1, 100, 200]}}, 60)
    page.open(daemon, "jobs/1")
    page.await_text("Not plotted: 1 of 3 jobs")
    points = page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets[0].data")
    assert [point["x"] for point in points] == [100, 200]
    page.photograph("sweep-failed")


def test_a_sweeps_points_and_children_show_their_values(page, daemon):
    daemon.submit({"kind": "life", "pattern": "b2o$2o$bo!", "width": 64, "sweep": {"generations": [2, 0, 1]}}, 60)
    plot = "population against generations"
    page.open(daemon, "jobs/1")
    assert [point["y"] for point in page.plotted(plot)] == [5, 6, 7]
    table = page.table("results.jsonl")
    assert [row[:3] for row in table[:2]] == [["job", "state", "spec.generations"], ["Job 2", "done", "2"]]
    eventually(lambda: [row[4] for row in page.table("Its jobs")[1:]] == [f"generations = {n}" for n in (1, 0, 2)])

    middle = page.chart(plot, "chart.getDatasetMeta(0).data[1].getCenterPoint()")
    canvas = page.find("canvas")
    offset = int(middle["x"] - canvas.size["width"] / 2), int(middle["y"] - canvas.size["height"] / 2)
    ActionChains(page.browser, 0).move_to_element_with_offset(canvas, *offset).perform()
    tooltip = eventually(lambda: page.chart(plot, "chart.tooltip.body?.[0].lines"))
    assert tooltip == ["Job 4: population = 6", "generations = 1"]
    ActionChains(page.browser, 0).click().perform()
    page.await_text("Job 4: life")
    assert page.texts("#swept :is(dt, dd)") == ["generations", "1"]


def test_values_that_begin_alike_have_places_and_labels_of_their_own(page, daemon):
    formulas = ["0*x + " * 40 + str(number) + " + 0*y" * 40 for number in (1, 2, 3)]
    sweep = {"fields.u.initial": formulas, "constants.big": [10**9 + 1, 10**9 + 2]}
    daemon.submit({"kind": "evolve", "cells": 2, "steps": 0, "probes": [[0.5, 0.5]], "files": [], "sweep": sweep}, 60)
    page.open(daemon, "jobs/1")
    page.select("Show", "fields.u.probes.0")
    plot = "fields.u.probes.0 against fields.u.initial"
    assert [(point["x"], point["y"]) for point in page.plotted(plot)] == [(0, 1), (1, 2), (2, 3)]
    labels = "chart.scales.x.ticks.map((tick) => tick.label)"
    assert [re.findall("[123]", label) for label in page.chart(plot, labels)] == [["1"], ["2"], ["3"]]
    listed = ["3", "3", "2", "2", "1", "1"]
    eventually(lambda: re.findall(r"\+ (\d) \+", " ".join(page.texts("tr[data-key] [title]"))) == listed)
    page.photograph("sweep-formulas")
    page.select("against", "constants.big")
    page.browser.refresh()
    assert page.chart("fields.u.probes.0 against constants.big", labels) == ["1.000000001e9", "1.000000002e9"]


def test_the_axis_and_the_legend_serve_many_points_and_curves(page, daemon):
    spread = [100 + round(1.12**i) + i for i in range(110)]
    daemon.submit({"kind": "pi", "sweep": {"samples": spread}}, 60)
    page.open(daemon, "jobs/1")
    assert page.chart("pi against samples", "chart.scales.x.type") == "logarithmic"

    sweep = {"samples": {"from": 100, "to": 1000, "step": 100}, "lanes": {"from": 1, "to": 9}}
    page.go(f"jobs/{daemon.submit({'kind': 'pi', 'generator': 'kiss', 'sweep': sweep}, 60)['id']}")
    eventually(lambda: [label[2:] for label in page.texts(".legend button")] == [f"lanes = {n}" for n in range(1, 10)])
    assert len(set(page.chart("pi against samples", "chart.data.datasets.map((set) => set.borderColor)"))) == 9
    page.photograph("sweep-curves")
    page.select("lanes", "3")
    assert page.chart("pi against samples", "chart.data.datasets.map((set) => set.data.length)") == [10]
