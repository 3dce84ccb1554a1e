"""The dashboard's form."""

import io
import json
import os
import sqlite3
from contextlib import closing

import numpy
import pytest

from harness import eventually

pytest_plugins = ["browser"]


def test_a_job_that_is_not_changed_runs_again_as_it_was(page, daemon):
    upload = daemon.ask("POST", "/v1/uploads", b"b2o$2o$bo!").json
    pattern = {"upload": upload["upload"], "sha256": upload["sha256"]}
    for spec in [
        {"kind": "PI", "samples": 100, "precision": "FP32", "seed": 2**63 - 1, "name": "two\nlines", "files": None},
        {"kind": "pi", "samples": 100, "sweep": {"seed": [2**53 + 1, str(2**64 - 1)]}, "priority": None, "name": ""},
        {"kind": "life", "pattern": pattern, "width": 8, "generations": 1, "files": [], "exclusive": True},
        {"kind": "relax", "cells": 8, "name": '{"1": 0}',
         "fixed": {"2": {"where": "x < 0.7", "value": 1}, "1": {"where": "x > 0.3", "value": 0}}},
    ]:
        first = daemon.submit(spec, 60)
        page.open(daemon, f"new/tree?from={first['id']}")
        assert page.find("details").get_attribute("open")
        again = page.run(daemon)
        if "sweep" in spec:  # its children come next, and spell their seeds in one way
            first, again = (daemon.ask("GET", f"/v1/jobs/{job['id'] + 1}").json for job in (first, again))
        assert (again["spec"], again["result"]) == (first["spec"], first["result"])
        assert list(again["spec"].get("fixed", {})) == list(spec.get("fixed", {}))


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


def typed_into_focus(page, *texts):
    page.browser.switch_to.active_element.send_keys("\t".join(texts))


def test_nested_values_are_built_key_by_key_with_a_file_among_them(page, daemon, tmp_path):
    with (tmp_path / "start.npy").open("wb") as file:
        numpy.save(file, numpy.full((4, 4), 3.0))
    page.open(daemon, "new/evolve")
    page.type("steps", "2")
    page.press("+ name", "#field-fields")
    typed_into_focus(page, "u")
    page.press("Run")
    page.await_text("u has no value", "#error-fields")
    page.press("+ next", "#field-fields")
    typed_into_focus(page, "k*u")
    page.press("+ initial", "#field-fields")
    page.choose("initial", tmp_path / "start.npy")
    page.type("constants", '{"unused": 1}')
    page.press("+ name", "#field-constants")
    typed_into_focus(page, "k", "2")
    page.press("Remove this key", "#field-constants")
    page.press("+ left", "#field-boundary")
    page.press("+ dirichlet", "#field-boundary")
    typed_into_focus(page, "0")
    page.photograph("form-nested")
    page.press("as JSON", "#field-constants")
    assert page.values()["constants"] == '{"k":2}'
    job = page.run(daemon)
    assert job["submitted"]["boundary"] == {"left": {"dirichlet": 0}} and job["submitted"]["constants"] == {"k": 2}
    assert job["result"]["fields"]["u"]["mean"] == 12


def test_typed_work_outlasts_leaving_reloading_and_a_new_token_but_not_signing_out(page, shared_daemon, tmp_path):
    def is_as_typed():
        return page.values() == {"generations": "7", "rule": "B36/S2"} and rows() == ["width", "[8, 9"]

    def rows():
        return page.evaluate("[...document.querySelectorAll('.row input')].map((input) => input.value)")

    (tmp_path / "mine.rle").write_text("2o$2o!")
    page.open(shared_daemon, "new/life")
    page.sign_in(shared_daemon.token_for("ada"))
    page.type("generations", "7")
    page.type("rule", "B36/S2")
    page.choose("pattern", tmp_path / "mine.rle")
    page.press("Name, files, priority, sweeps and replicates")
    page.press("+ name", "#field-sweep")
    typed_into_focus(page, "width", "[8, 9")

    page.press("Overview")
    page.await_text("No jobs.")
    page.browser.back()
    assert is_as_typed()
    page.press("pi")
    page.find("#key-samples")
    page.press("life")
    page.await_text("what you typed earlier")
    assert is_as_typed()
    page.sign_in(shared_daemon.token_for("lab"))
    page.await_text("lab", "#caller")
    assert is_as_typed() and page.find("[type=file]").get_attribute("value").endswith("mine.rle")

    page.browser.refresh()
    assert is_as_typed()
    page.press("Run")  # which, without its pattern, would be a soup
    page.await_text("Choose mine.rle again", "#error-pattern")

    page.press("Sign out")
    page.await_text("Jobs need a token")
    assert "B36" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.sign_in(shared_daemon.token_for("bob"))
    assert page.values() == {}


def test_values_that_were_run_are_there_on_going_back_but_not_in_a_new_form(page, daemon):
    page.open(daemon, "new/pi")
    page.type("samples", "10")
    page.run(daemon)
    page.browser.back()
    assert page.values() == {"samples": "10"}
    page.press("Overview")
    page.press("New job")
    assert page.values() == {}


SOUP = {"kind": "life", "width": 32, "density": 0.4, "seed": 1, "generations": 20}
WAVE = {"kind": "evolve", "cells": 8, "dt": 1e-3, "steps": 5,
        "fields": {"u": {"initial": "x*y", "rate": "flow"}, "flow": {"value": "laplace(u)"}}}


def final_state(daemon, job):
    if job["kind"] == "life":
        return job["result"]["checksum"]
    return numpy.load(io.BytesIO(daemon.file(job["id"], "final.npy"))).tolist()


@pytest.mark.parametrize(
    "start, longer, offer",
    [(SOUP, {"generations": 40}, "Go on from the last generation"), (WAVE, {"steps": 10}, "Go on from the last step")],
)
def test_going_on_from_a_jobs_files_is_as_one_unbroken_run(page, daemon, start, longer, offer):
    daemon.submit(start, 60)
    unbroken = daemon.submit({**start, **longer}, 60)
    page.open(daemon, "jobs/1")
    page.press(offer)
    page.await_text("of Job 1")
    page.photograph(f"form-sequel-{start['kind']}")
    assert final_state(daemon, page.run(daemon)) == final_state(daemon, unbroken)


def test_every_offer_to_go_on_gives_a_spec_that_the_daemon_takes(page, daemon):
    model = {"sites": 1e5, "mutation_rate": 1e-6, "sample": 4}
    demes = {"time_units": "generations", "demes": [{"name": "a", "epochs": [{"start_size": "N"}]}]}
    search = {"parameters": {"N": [10, 1000]}, "starts": 1}
    earlier = {
        "life": SOUP,
        "evolve": WAVE,
        "relax": {"cells": 8, "through": "x"},
        "population": {**model, "size": 50, "generations": 5, "files": ["default", "counts.npy"]},
        "spectrum": {**model, "size": 50},
        "fit": {**model, **search, "demes": demes, "data": "5 unfolded\n0 20 10 7 0"},
        "tree": {"tree": "((a:1,b:1)c:1,d:2);", "species": "e c", "replicas": 2},
    }
    missing = {"fit": {**search, "size": "N"}, "population": {**model, "generations": 5}, "spectrum": model}
    for kind in daemon.ask("GET", "/v1/kinds").json["kinds"]:
        for sequel in kind["sequels"]:
            job = daemon.submit({"kind": kind["kind"], **earlier[kind["kind"]]}, 60)
            page.open(daemon, f"jobs/{job['id']}")
            page.press(sequel["title"])
            for key, value in (missing[sequel["kind"]] if sequel["kind"] != kind["kind"] else {}).items():
                page.type(key, json.dumps(value))
            made = page.run(daemon)
            assert made["error"] is None, sequel
            assert made["kind"] == sequel["kind"] and f'"job": {job["id"]}' in json.dumps(made["submitted"])


def test_a_file_that_no_job_could_go_on_from_is_not_offered(page, daemon):
    daemon.submit({"kind": "relax", "cells": 8, "alpha": "y > 0.4", "through": "x"}, 60)  # NaN where it is excluded
    page.open(daemon, "jobs/1")
    page.await_text("solution.npy")
    assert page.texts(".sequel") == []


def test_going_on_from_a_final_pattern_carries_nothing_derived(page, daemon):
    start = {"kind": "life", "pattern": "b2o$2o$bo!", "width": 64, "generations": 50}
    daemon.submit(start, 60)
    unbroken = daemon.submit({**start, "generations": 100}, 60)
    page.open(daemon, "jobs/1")
    page.press("Change and run again")
    assert page.values() == {"pattern": "b2o$2o$bo!", "width": "64", "generations": "50"}
    page.type("pattern", '{"job": 1, "file": "final.rle"}')
    assert page.run(daemon)["result"]["checksum"] == unbroken["result"]["checksum"]
