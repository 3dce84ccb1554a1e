"""Replicates, pins, usage and export in the Python client."""

import datetime
import json

import numpy as np
import pytest

import gpusim
from harness import Daemon


@pytest.fixture
def client(tmp_path):
    (tmp_path / "first").mkdir()
    with Daemon(tmp_path / "first") as daemon, gpusim.Client(daemon.url) as opened:
        yield opened


def test_a_summary_agrees_with_pandas_on_the_table(client):
    sweep = client.run("life", width=16, generations=3, files=[], replicates=6, sweep={"density": [0.3, 0.6]})
    by_density = sweep.table().groupby("spec.density")["population"]
    summary = sweep.summary()
    assert list(summary["n"]) == [6, 6]
    np.testing.assert_allclose(summary["population.mean"], by_density.mean(), rtol=1e-12)
    np.testing.assert_allclose(summary["population.se"], by_density.sem(), rtol=1e-12)
    with pytest.raises(gpusim.Refused, match="replicates=N"):
        sweep.children()[0].summary()


def test_a_pinned_job_is_kept_and_a_deleted_one_is_still_counted(client):
    job = client.run("pi", samples=1e5)
    assert job.pin().pinned
    with pytest.raises(gpusim.Refused, match="pinned"):
        job.delete()
    job.unpin().delete()
    day = datetime.date.fromisoformat(job.finished_at[:10])
    [used] = client.usage(since=day, until=day)
    assert used["jobs"] == 1 and used["device_seconds"] == pytest.approx(job.timings["compute_ms"] / 1e3)
    assert client.usage(since=day + datetime.timedelta(1))[0]["jobs"] == 0


def test_an_export_runs_on_another_daemon(client, tmp_path):
    first = client.run("life", pattern=np.eye(5, dtype=bool), generations=1)
    sweep = client.run("life", name="@home", generations=1, sweep={"pattern": [first.file("final.rle"), b"3o!"]})
    spec = sweep.export(tmp_path / "paper")
    assert json.loads((spec.parent / "job.json").read_text()) == sweep.document

    (tmp_path / "second").mkdir()
    with Daemon(tmp_path / "second") as daemon, gpusim.Client(daemon.url) as other:
        again = other.run(spec)
        assert again.name == "@home"
        for child, original in zip(again.children(), sweep.children(), strict=True):
            assert child["final.rle"] == (spec.parent / "children" / str(original.id) / "final.rle").read_text()


def test_an_export_never_mixes_two_jobs_in_a_folder(client, tmp_path):
    first, second = client.run("life", width=8, generations=1), client.run("pi", samples=10)
    assert first.export(tmp_path / "paper") == first.export(tmp_path / "paper")
    with pytest.raises(FileExistsError, match="another job"):
        second.export(tmp_path / "paper")
    assert json.loads((tmp_path / "paper" / "job.json").read_text())["id"] == first.id


def test_replicates_run_again_with_another_seed(client):
    first = client.run("pi", samples=10, replicates=2)
    assert client.run(first.submitted, seed=7).submitted == {"kind": "pi", "samples": 10, "replicates": 2, "seed": 7}
