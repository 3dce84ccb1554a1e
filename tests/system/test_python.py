"""The Python client against the real daemon: values in, files and tables out."""

import io
import multiprocessing
import os
import pickle
import sys
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pandas
import pytest

import gpusim
from harness import ENDLESS, Daemon, eventually

GLIDER = "bo$2bo$3o!"
UNSOLVED = {"kind": "relax", "iterations": 0}  # whose solution is its `initial`
SMALL_POPULATION = {"kind": "population", "sites": 1000, "mutation_rate": 1e-3, "generations": 5, "seed": 1}


@pytest.fixture(scope="module")
def module_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as started:
        yield started


@pytest.fixture
def client(module_daemon):
    with gpusim.Client(module_daemon.url) as opened:
        yield opened


@pytest.fixture
def new_uploads(module_daemon):
    def ids():
        return {upload["id"] for upload in module_daemon.ask("GET", "/v1/uploads").json["uploads"]}

    before = ids()
    return lambda: ids() - before


def test_a_job_has_the_documents_keys_as_attributes(client, module_daemon):
    job = client.run("pi", samples=1e5, seed=42, name="known")
    assert job.result["inside"] == 78463
    document = module_daemon.ask("GET", f"/v1/jobs/{job.id}").json
    assert job.document == client.job(np.int64(job.id)).document == document
    assert all(getattr(job, key) == document[key] for key in document.keys() - {"children"})
    assert repr(job) == f"<gpusim.Job {job.id}: pi 'known', done>"
    assert not hasattr(job, "pi")
    assert client.run(job.submitted, samples=10).submitted == {**job.submitted, "samples": 10}
    assert client.run(**job.spec).result == job.result
    assert client.status()["state"] == "ok"


def test_the_contracts_examples_run(client):
    volume = np.ones((4, 6, 8), np.uint8)
    volume[:, :3] = 0
    job = client.run("relax", image=volume, alpha="pixel == 0", through="x")
    assert job.result["tortuosity"] == pytest.approx(1)
    assert job["solution.npy"].shape == volume.shape
    sweep = client.run(SMALL_POPULATION, size=50, sample=20, sweep={"selection": [0, -0.001, -0.01]})
    table = sweep.table()
    assert list(table["spec.selection"]) == [0, -0.001, -0.01]
    assert list(table["id"]) == [child.id for child in sweep.children()]
    assert list(table["statistics.pop0.pi"]) == [child.result["statistics"]["pop0"]["pi"] for child in sweep.children()]


VALUES = np.random.default_rng(1).integers(0, 100, (6, 10))


@pytest.mark.parametrize("array", [
    VALUES > 50,
    VALUES.T,
    VALUES[::-2, 1::3],
    np.asfortranarray(VALUES / 7),
    VALUES.astype(">u2"),
    VALUES.astype(np.float16),
    np.broadcast_to(np.arange(4.0), (3, 4)),
    np.ma.masked_array(VALUES),
    pandas.DataFrame(VALUES),
    np.random.default_rng(2).random((3, 300, 400))[:, ::2].transpose(0, 2, 1),
])
def test_any_array_arrives_as_it_is(client, array):
    solution = client.run(UNSOLVED, initial=array)["solution.npy"]
    np.testing.assert_array_equal(solution, np.asarray(array))
    assert solution.flags.writeable


def test_an_array_is_a_file_where_the_kind_takes_one_and_a_list_elsewhere(client, new_uploads):
    wall = np.arange(3.0)
    job = client.run("RELAX", cells=np.array([3, 3]), probes=np.full((2, 2), 0.5), size=np.array(2),
                     boundary={"left": {"dirichlet": wall}, "right": {"dirichlet": wall}})
    (upload,) = new_uploads()
    assert job.submitted == {"kind": "RELAX", "cells": [3, 3], "probes": [[0.5, 0.5]] * 2, "size": 2, "boundary": {
        side: {"dirichlet": {"upload": upload}} for side in ("left", "right")}}


def test_a_swept_value_is_taken_as_it_would_be_alone(client):
    stack = np.arange(8.0).reshape(2, 2, 2)
    for swept in (stack, list(stack), np.array([1.5, 5.5]), pandas.Series([1.5, 5.5])):
        assert list(client.run(UNSOLVED, cells=2, sweep={"initial": swept}).table()["mean"]) == [1.5, 5.5]
    for sweep in ({"boundary.top.dirichlet": stack[0]}, {"boundary": {"top": {"dirichlet": stack[0]}}}):
        children = client.run(UNSOLVED, cells=2, sweep=sweep).children()
        assert [set(child.submitted["boundary"]["top"]["dirichlet"]) for child in children] == [{"upload"}] * 2
    counted = client.validate("pi", sweep={"seed": range(3), "samples": {"from": np.int8(1), "to": 2}})
    assert counted["children"] == 6


def test_numbers_keep_their_values(client):
    for seed in (2**53 + 1, 2**63 - 1, 2**63, np.uint64(2**64 - 1)):
        assert int(client.validate("pi", seed=seed)["spec"]["seed"]) == int(seed)
    spec = client.validate("life", width=np.int16(8), generations=np.float32(2), density=np.float32(0.25),
                           exclusive=np.True_, name=np.str_("1e3"), timeout=None)["spec"]
    assert [spec[key] for key in ("width", "generations", "density", "exclusive", "name")] == [8, 2, 0.25, True, "1e3"]
    ancient = {"name": "a", "start_time": np.inf, "epochs": ({"start_size": 50},)}
    assert client.run(SMALL_POPULATION, demes={"time_units": "generations", "demes": [ancient]}).state == "done"


def test_a_reserved_word_takes_an_underscore(client):
    assert client.validate("relax", cells=4, lambda_=-2)["spec"]["lambda"] == -2


def test_paths_and_bytes_are_uploaded_and_strings_never(client, tmp_path, new_uploads):
    path = tmp_path / "glider.rle"
    path.write_text(GLIDER)
    assert client.run("life", pattern=GLIDER, generations=0, name=f"@{path}").name == f"@{path}"
    client.validate("life", pattern=path, generations=0)
    with pytest.raises(gpusim.Refused):
        client.run("life", pattern=path, generations=-1)
    with pytest.raises(FileNotFoundError):
        client.run("life", generations=0, sweep={"pattern": [path, tmp_path / "missing"]})
    assert not new_uploads()

    reading_end, writing_end = os.pipe()
    os.write(writing_end, GLIDER.encode())
    os.close(writing_end)
    patterns = [path, GLIDER.encode(), tmp_path / f"/dev/fd/{reading_end}"]
    assert list(client.run("life", generations=4, sweep={"pattern": patterns}).table()["population"]) == [5, 5, 5]
    assert len(new_uploads()) == 3
    os.close(reading_end)


def test_a_job_goes_on_from_anothers_file(client, new_uploads):
    first = client.submit("life", pattern=GLIDER, width=16, generations=4)
    second = client.run("life", pattern=first.file("final.rle"), generations=0)
    assert second["final.rle"] == first["final.rle"]
    assert not new_uploads()


@pytest.mark.parametrize("keys, code, field, part", [
    ({"cell": 4}, "invalid", "cell", 'did you mean "cells"'),
    ({"imgae": np.zeros((1000, 1000), bool)}, "invalid", "imgae", 'did you mean "image"'),
    ({"cells": 4, "size": [1, np.nan]}, "invalid", "size", "size[1] is NaN"),
    ({"cells": 4, "size": np.inf}, "invalid", "size", "Infinity"),
    ({"rhs": np.full((2, 2), np.nan)}, "invalid", "rhs", "nan"),
    ({"rhs": np.zeros((0, 2))}, "invalid", "rhs", "rhs"),
    ({"rhs": np.zeros((2, 2), complex)}, "invalid", "rhs", "complex128"),
    ({"rhs": np.ma.masked_equal(VALUES, VALUES[0, 0])}, "invalid", "rhs", "filled()"),
    ({"cells": np.zeros((1000, 1000), bool)}, "too_large", "cells", "takes no file"),
    ({"cells": 4, "sweep": {"priority": range(10**12)}}, "too_large", "sweep", "too many"),
    ({"kind": "relx", "rhs": VALUES}, "invalid", "kind", "relax"),
])
def test_a_refusal_names_its_cause(client, new_uploads, keys, code, field, part):
    with pytest.raises(gpusim.Refused) as refusal:
        client.run("relax", **keys)
    assert (refusal.value.code, refusal.value.field) == (code, field)
    assert part in refusal.value.detail == str(refusal.value)
    assert not new_uploads()


def test_a_value_that_json_cannot_hold_is_named(client):
    with pytest.raises(TypeError, match=r"boundary\.top is a set"):
        client.run("relax", boundary={"top": {1}})
    with pytest.raises(TypeError, match="sample has the key 0"):
        client.run("population", sample={0: 4})
    circle = []
    circle.append(circle)
    with pytest.raises(gpusim.Refused, match="probes is nested"):
        client.run("relax", probes=circle)


def test_a_file_comes_as_its_type(client, module_daemon, tmp_path):
    job = client.run("life", pattern=GLIDER, width=3, generations=0, every=1, files=["default", "final.npy"])
    assert job["final.npy"].sum() == 5
    assert job["final.rle"].rstrip().endswith("!")
    assert job["final.png"].startswith(b"\x89PNG")
    assert job["population.csv"].to_dict("list") == {"generation": [0], "population": [5]}
    assert "final.npy" in job and "frames.txt" not in job

    paths = job.save(str(tmp_path / "new/folder"))
    assert sorted(paths) == sorted((tmp_path / "new/folder").iterdir()) and len(paths) == 4
    for path in paths:
        assert path.read_bytes() == module_daemon.ask("GET", f"/v1/jobs/{job.id}/files/{path.name}").body


def test_a_file_that_was_not_written_says_how_to_ask_for_it(client):
    job = client.run("life", pattern=GLIDER, generations=0)
    sweep = client.run("life", pattern=GLIDER, sweep={"generations": [0]})
    for owner, name, advice in [
        (job, "final.npy", 'files=["default", "final.npy"]'),
        (job, "final.gif", "final.rle"),
        (job, "population", "job.result['population']"),
        (sweep, "final.rle", "children()"),
    ]:
        with pytest.raises(KeyError) as missing:
            owner[name]
        assert isinstance(missing.value, gpusim.Refused) and advice in str(missing.value)
    with pytest.raises(gpusim.Refused, match="not a sweep"):
        job.table()


def test_large_arrays_are_streamed(client):
    array = np.broadcast_to(np.arange(2048.0), (1024, 2048))
    tracemalloc.start()
    try:
        job = client.run(UNSOLVED, initial=array, files=["solution.npy"])
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 2
        solution = job["solution.npy"]
        assert tracemalloc.get_traced_memory()[1] < array.nbytes * 1.5
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(solution, array)


def test_a_tables_text_and_numbers_are_as_they_were_given(client):
    for names in (["007", "1e3"], ["NA", "None"], ["=1+1", 'a,"b"\nc']):
        sweep = client.run("pi", samples=1, sweep={"name": names, "seed": [2**64 - 1]})
        assert sweep.table()["spec.name"].tolist() == names
        assert sweep.table()["spec.seed"].tolist() == [2**64 - 1] * 2
    assert len(sweep["results.jsonl"].splitlines()) == 2
    assert client.run(UNSOLVED, cells=2, sweep={"initial": ["-x"]}).table()["spec.initial"][0] == "-x"


def test_pandas_is_needed_only_for_tables(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    sweep = client.run(UNSOLVED, sweep={"initial": [VALUES]})
    assert sweep.children()[0]["solution.npy"].shape == VALUES.shape
    assert "1 of 1 done" in sweep._repr_html_()
    with pytest.raises(ImportError, match="pip install pandas"):
        sweep.table()


def test_a_job_that_fails_raises_with_the_job(client):
    with pytest.raises(gpusim.JobFailed, match=r"failed \(timeout\)") as failure:
        client.run(ENDLESS, timeout=0.01)
    copied = pickle.loads(pickle.dumps(failure.value))
    assert (copied.code, copied.detail, copied.field) == ("timeout", copied.job.error["detail"], None)
    assert copied.job.refresh().state == "failed"

    with pytest.raises(gpusim.JobFailed) as failure:
        client.run(UNSOLVED, cells=4, sweep={"initial": [1, "1/(x-x)"]})
    assert list(failure.value.job.table()["state"]) == ["done", "failed"]


def test_an_unfinished_job_follows_the_server_and_can_be_cancelled(client):
    job = client.submit(ENDLESS)
    with pytest.raises(TimeoutError, match="goes on"):
        job.wait(0.01)
    with pytest.raises(gpusim.NoSuchFile, match="wait"):
        job["lanes.csv"]
    with pytest.raises(gpusim.Refused, match="cancel it first"):
        job.delete()
    assert client.job(job.id).cancel().state == "cancelled"
    assert eventually(lambda: job.state == "cancelled")
    with pytest.raises(gpusim.JobFailed, match="was cancelled") as failure:
        job.wait()
    assert (failure.value.code, failure.value.job) == ("cancelled", job)
    job.delete()
    with pytest.raises(gpusim.Refused, match="no job"):
        client.job(job.id)


def test_a_jobs_warnings_are_pythons_at_the_callers_line(client):
    with pytest.warns(gpusim.JobWarning, match="no cells with alpha") as caught:
        client.run("relax", cells=4, alpha="x < 0.5", through="x").wait()
    assert [(warning.message.code, warning.filename) for warning in caught] == [("no_path", __file__)]


def test_jobs_are_listed_across_pages(client, monkeypatch):
    monkeypatch.setattr("gpusim._job.LISTED_PER_PAGE", 2)
    sweep = client.run("pi", samples=1, name="to be & listed", sweep={"seed": range(5)})
    ids = list(range(sweep.id + 5, sweep.id - 1, -1))
    assert [job.id for job in client.jobs(name="be & l", user=None)] == ids
    assert [job.id for job in client.jobs(parent=sweep, limit=3)] == ids[:3]
    assert client.jobs(name="be & l", parent="none") == [sweep] and sweep not in sweep.children()
    assert [job.spec["seed"] for job in sweep.children()] == list(range(5))
    with pytest.raises(gpusim.Refused, match="state"):
        client.jobs(status="done")


def test_forked_processes_share_a_client(client):
    def check_own_replies(seed):
        assert all(client.run("pi", samples=1, seed=seed).spec["seed"] == seed for _ in range(10))

    client.status()
    processes = [multiprocessing.get_context("fork").Process(target=check_own_replies, args=(n,)) for n in range(3)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        assert process.exitcode == 0


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), io.StringIO()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text.write(data)


def test_the_display_has_the_result_and_its_picture_and_users_text_stays_text(client):
    hostile = '<script>alert("&amp;")</script>'
    html = client.run("life", pattern=GLIDER, generations=4, name=hostile)._repr_html_()
    assert Page(html).tags == {"div", "p", "b", "table", "tr", "th", "td", "img"}
    assert hostile in Page(html).text.getvalue() and "population5" in Page(html).text.getvalue()
    assert 'src="data:image/png;base64,iVBOR' in html

    job = client.run("pi", samples=1)
    job.document.update(result={hostile: {"a": [hostile]}}, error={"code": hostile, "detail": hostile})
    assert "script" not in Page(job._repr_html_()).tags
    assert Page(job._repr_html_()).text.getvalue().count(hostile) == 4
