"""The Python client as users get it: installed with pip, away from the source tree, and in a notebook.

There is no package index here, so what it depends on is the system's.
"""

import os
import re
import shutil
import sys
import venv

import nbclient
import nbformat
import pytest

from harness import ENDLESS, PROGRAMS, SOURCE, run

PACKAGE = SOURCE / "client/python"
NOTEBOOK = SOURCE / "docs/examples/tour.ipynb"

EVERY_KIND = """
import gpusim
for kind in gpusim.kinds():
    job = gpusim.run(kind["example"])
    assert job.result and job._repr_html_() and all(len(job[name]) for name in job)
    print(job.kind)
"""


def install(requirement, folder):
    """Into a new virtual environment. Returns the package's folder there, and the environment's Python."""
    venv.create(folder / "venv", system_site_packages=True, symlinks=True)
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir", requirement)
    (package,) = folder.glob("venv/lib/*/site-packages/gpusim")
    assert (package / "py.typed").exists()
    return package, python


def run_script(python, script, daemon, folder):
    return run(python, "-I", "-c", script, cwd=folder, env={**os.environ, "GPUSIM_URL": daemon.url})


@pytest.fixture(scope="module")
def python_with_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(PACKAGE, folder / "source")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, folder / "source")
    shutil.rmtree(folder / "source")
    version = run(PROGRAMS / "gpusimctl", "--version").split()[1]
    return install(folder / f"gpusim-{version}-py3-none-any.whl", folder)[1]


def test_installed_from_a_wheel_it_runs_a_job_of_each_kind(python_with_wheel, daemon, tmp_path):
    kinds = [kind["kind"] for kind in daemon.ask("GET", "/v1/kinds").json["kinds"]]
    assert run_script(python_with_wheel, EVERY_KIND, daemon, tmp_path).split() == kinds


def test_the_readmes_lines_run(python_with_wheel, daemon, tmp_path):
    (script,) = re.findall(r"```python\n(.*?)```", (SOURCE / "README.md").read_text(), re.DOTALL)
    run_script(python_with_wheel, script, daemon, tmp_path)
    assert {job["state"] for job in daemon.ask("GET", "/v1/jobs").json["jobs"]} == {"done"}


def test_it_installs_from_a_git_url(daemon, tmp_path):
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git repository")
    package, python = install(f"git+{SOURCE.as_uri()}#subdirectory=client/python", tmp_path)
    script = "import gpusim; print(gpusim.__path__[0], gpusim.run('pi', samples=1).state)"
    assert run_script(python, script, daemon, tmp_path) == f"{package} done\n"


class RecordingRunner(nbclient.NotebookClient):
    """Keeps what was shown and then erased, as a progress bar is."""

    ever_shown = ""

    def process_message(self, message, *rest):
        self.ever_shown += message["content"].get("data", {}).get("text/plain", "")
        return super().process_message(message, *rest)


def test_the_notebook_is_stored_without_outputs_and_runs(daemon, tmp_path, monkeypatch):
    notebook = nbformat.read(NOTEBOOK, nbformat.NO_CONVERT)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    waiting = nbformat.v4.new_code_cell(f"gpusim.submit({ENDLESS}).wait(0)", metadata={"tags": ["raises-exception"]})
    notebook.cells.append(waiting)

    for name, value in {"GPUSIM_URL": daemon.url, "PYTHONPATH": PACKAGE, "HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    runner = RecordingRunner(notebook, resources={"metadata": {"path": NOTEBOOK.parent}})
    runner.execute()

    assert "data:image/png;base64" in str(notebook.cells)
    progress, error = waiting.outputs
    assert re.search(r"job \d+ \[\.{30}\]", runner.ever_shown)
    assert (progress.data, error.ename) == ({"text/plain": ""}, "WaitTimeout")
