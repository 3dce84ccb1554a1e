"""What a newcomer is likely to type either works, or is refused with the way to put it right."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, Daemon, run

TREE = {"kind": "tree", "replicas": 1, "tree": "(Aus_a:1,Aus_b:1);", "species": "species\nAus c\n"}
SPECTRUM = {"kind": "spectrum", "size": 100, "sites": 1, "mutation_rate": 1e-8}
FILE_NAMES = [
    ({"kind": "life", "generations": 1}, "pattern", "gun.rle"),
    ({"kind": "population", "sites": 1, "mutation_rate": 0}, "demes", "models/split.yaml"),
    (SPECTRUM, "data", "split.fs"),
    ({"kind": "relax"}, "image", "stack.tif"),
    (TREE, "tree", "backbone.nwk"),
    (TREE, "species", "my species.csv"),
    (TREE, "taxonomy", "genera.csv"),
    (TREE, "communities", "sites.csv.gz"),
]


def complaint_of(url: str, *words: str | Path) -> tuple[int, str]:
    ended = subprocess.run([PROGRAMS / "gpusimctl", "--url", url, *words], capture_output=True, text=True)
    return ended.returncode, ended.stderr


def test_a_files_name_in_place_of_the_file_is_called_that(daemon: Daemon) -> None:
    for spec, key, name in FILE_NAMES:
        refusal = daemon.ask("POST", "/v1/validate", {**spec, key: name}).json
        assert (refusal["code"], refusal["field"]) == ("invalid", key)
        assert f"@{name} in gpusimctl, a Path in Python" in refusal["detail"]

    assert daemon.submit({"kind": "life", "generations": 0, "pattern": "o.oo"}, wait=60)["result"]["population"] == 3
    assert "no length" in daemon.ask("POST", "/v1/validate", {**TREE, "tree": "(A:1.5,B);"}).json["detail"]


@pytest.mark.parametrize("word", ["files=[default,final.npy]", 'files=["default","final.npy"]'])
def test_files_are_listed_with_or_without_quotes(daemon: Daemon, word: str) -> None:
    checked = json.loads(daemon.client("validate", "life", "width=8", "generations=1", "name=[a]", word, "--json"))
    assert (checked["spec"]["files"], checked["spec"]["name"]) == (["default", "final.npy"], "[a]")


def test_an_input_in_place_of_the_spec_is_called_that(daemon: Daemon, tmp_path: Path) -> None:
    (tmp_path / "glider.rle").write_text("#N Glider\nbo$2bo$3o!\n")
    status, complaint = complaint_of(daemon.url, "run", tmp_path / "glider.rle")
    assert status == 2 and "KIND key=@FILE" in complaint


def test_plain_http_to_a_server_with_tls_is_pointed_to_https(tmp_path: Path) -> None:
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=test", "-out", certificate, "-keyout", key)
    with Daemon(tmp_path, "--tls-cert", certificate, "--tls-key", key) as daemon:
        status, complaint = complaint_of(f"http://127.0.0.1:{daemon.port}", "status")
    assert status == 3 and "https://" in complaint
