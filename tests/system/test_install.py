"""The package and `cmake --install`, each run away from the source tree."""

import json
import os
import re
import shutil
import stat
import subprocess

import pytest

from harness import BUILD, PROGRAMS, SOURCE, Daemon, run


def check_runs_a_job(programs, settings, folder):
    """With the service's settings, but for a group that only a real installation makes."""
    flags = ["--config", settings, "--admin-group", "root", "--socket", folder / "socket"]
    with Daemon(folder, *flags, programs=programs) as daemon:
        job = json.loads(daemon.client("run", "life", "pattern=b2o$2o$bo!", "generations=1103", "--json"))
        assert job["result"]["population"] == 116
        assert daemon.ask("GET", "/v1/jobs").status == 401
        assert b"Chart" in daemon.ask("GET", "/dashboard/chart.min.js").body


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Unpacked, with its control files in DEBIAN."""
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "-G", "DEB", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (archive,) = folder.glob("gpusimd_*.deb")
    run("dpkg-deb", "--raw-extract", archive, folder / "root")
    return folder / "root"


def test_the_package_runs_a_job(package, tmp_path):
    assert {path.name for path in package.iterdir()} == {"DEBIAN", "etc", "usr"}
    assert "libmicrohttpd" in (package / "DEBIAN/control").read_text()
    assert all(path.stat().st_mode & stat.S_IROTH for path in package.rglob("*"))
    check_runs_a_job(package / "usr/bin", package / "etc/gpusimd/config.json", tmp_path)


def test_lintian_passes_the_package(package):
    (archive,) = package.parent.glob("gpusimd_*.deb")
    run("lintian", "--fail-on", "error,warning", archive)


def test_systemd_finds_the_units_sound_and_hardened(package, tmp_path):
    for unit in (package / "usr/lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("=/usr/bin/", f"={package}/usr/bin/"))
    service = tmp_path / "gpusimd.service"
    assert "gpusimd --config /etc/gpusimd/config.json" in service.read_text()
    manuals = {**os.environ, "MANPATH": str(package / "usr/share/man")}
    verified = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, env=manuals)
    assert (verified.returncode, verified.stderr) == (0, b"")
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", service)


def test_a_clone_installs_and_runs_a_job(tmp_path):
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git repository")
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", "--depth=1", SOURCE.as_uri(), clone)
    # Unoptimised and without CUDA, to be quick. The compiler then gives other warnings than in a release,
    # so the tests are compiled too.
    werror = re.search(r"^GPUSIM_WERROR:.*", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[0]
    options = ["-DGPUSIM_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None", "-DGPUSIM_TESTS=ON", f"-D{werror}"]
    run("cmake", "-S", clone, "-B", clone / "build", *options)
    run("cmake", "--build", clone / "build", "--parallel", str(os.cpu_count()))
    run("cmake", "--install", clone / "build", "--prefix", prefix)
    settings = prefix / "etc/gpusimd/config.json"
    settings.write_text('{"auth": "token"}')
    run("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)

    assert settings.read_text() == '{"auth": "token"}'
    assert f"{prefix}/bin/gpusimd --config {settings}" in (prefix / "lib/systemd/system/gpusimd.service").read_text()
    check_runs_a_job(prefix / "bin", settings, tmp_path)


@pytest.mark.parametrize("page", ["gpusimd.8", "gpusimctl.1", "gpusim-worker.1"])
def test_a_man_page_is_well_formed_and_names_real_flags(page):
    path = SOURCE / "docs/man" / page
    shown = subprocess.run(["man", "--warnings", "--no-hyphenation", "-l", path], capture_output=True, text=True)
    assert (shown.returncode, shown.stderr) == (0, "")
    in_page = set(re.findall(r"--[a-z-]+", shown.stdout))
    in_help = set(re.findall(r"--[a-z-]+", run(PROGRAMS / path.stem, "--help")))
    assert in_page and (in_page <= in_help if page == "gpusimd.8" else in_page == in_help)


@pytest.mark.parametrize(
    "line, offered",
    [
        ("gpusimctl va", ["validate"]),
        ("gpusimctl run p", ["pi", "population"]),
        ("gpusimctl run life gen", ["generations="]),
        ("gpusimctl run relax conv", []),  # a key of the result
        ("gpusimctl run relax dirich", []),  # a key within another
        ("gpusimctl run life --pr", ["--print"]),
        ("gpusimd --tls", ["--tls-cert", "--tls-key"]),
    ],
)
def test_bash_completes(daemon, line, offered):
    script = """
        source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        "_$1" "$1"; echo "${COMPREPLY[@]}"
    """
    variables = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "GPUSIM_URL": daemon.url}
    assert run("bash", "-c", script, SOURCE / "deploy/gpusimctl.bash", *line.split(), env=variables).split() == offered
