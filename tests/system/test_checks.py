"""The project's own checks fail when they should."""

import json
import os
import shlex
import subprocess

import pytest

from harness import BUILD, PROGRAMS, SOURCE, run


def run_without_gpu(program, *words, **variables):
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "GPUSIM_REQUIRE_GPU": "", **variables}
    return subprocess.run([PROGRAMS / program, *words], capture_output=True, text=True, env=environment, cwd=SOURCE)


@pytest.mark.parametrize(
    "command",
    [
        ["gpusim-unit-tests", "--filter", "pi/*_on_gpu"],
        ["gpusim-e2e-tests", "--filter", "limits/*_on_a_gpu"],
        ["gpusim-bench", "life"],
    ],
)
def test_a_missing_gpu_fails_only_where_one_is_required(command, tmp_path):
    assert run_without_gpu(*command).returncode == 0
    required = run_without_gpu(*command, GPUSIM_REQUIRE_GPU="1", TMPDIR=str(tmp_path))
    assert required.returncode != 0
    assert "GPUSIM_REQUIRE_GPU is set, but" in required.stderr


@pytest.mark.parametrize(
    "second_source, complaint",
    [
        ("void second(void) {}", None),
        ('#include "server/first.h"', "server/second includes server/first.h"),
        ("void first(void); void second(void) { first(); }", "server/second uses first, of server/first"),
        ('#include "first.h"', "is not a path from the top of the tree"),
    ],
)
def test_a_cycle_of_includes_or_calls_is_found(tmp_path, second_source, complaint):
    files = {
        "first.h": "void first(void);",
        "first.c": '#include "server/second.h"\nvoid first(void) { second(); }',
        "second.h": "void second(void);",
        "second.c": second_source,
    }
    (tmp_path / "server").mkdir()
    for name, text in files.items():
        (tmp_path / "server" / name).write_text(text + "\n")
    entries = []
    for name in ("first", "second"):
        command = f"cc -I. -c server/{name}.c -o {name}.o"
        run(*command.split(), cwd=tmp_path)
        entries.append({"directory": str(tmp_path), "command": command, "file": str(tmp_path / f"server/{name}.c")})
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))

    checked = subprocess.run([SOURCE / ".ci/cycles", "."], capture_output=True, text=True, cwd=tmp_path)
    assert checked.returncode == (1 if complaint else 0)
    assert (complaint or "") in checked.stdout + checked.stderr


@pytest.mark.parametrize(
    "source, header, is_allowed",
    [
        ("server/jobs/queue.c", "server/store/store.h", True),
        ("server/jobs/queue.c", "server/intake/submission.h", False),
        ("server/executors/local/worker.c", "server/executors/slurm/executor.h", False),
        ("server/main.c", "protocol/kinds/kinds.h", True),
        ("server/main.c", "protocol/kinds/pi/spec.h", False),
        ("server/main.c", "gpu/device/device.h", False),
        ("gpu/kinds/pi/pi.c", "protocol/kinds/pi/spec.h", True),
        ("gpu/kinds/pi/pi.c", "gpu/kinds/life/life.h", False),
        ("gpu/kinds/pi/pi.c", "protocol/kinds/life/spec.h", False),
    ],
)
def test_a_layer_can_include_only_those_that_it_may_use(source, header, is_allowed):
    assert (SOURCE / header).exists()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    (entry,) = [entry for entry in entries if entry["file"].endswith(f"/{source}")]
    flags = [word for word in shlex.split(entry["command"]) if word.startswith(("-I", "-D"))]
    preprocessed = subprocess.run(["cc", "-E", "-", *flags], input=f'#include "{header}"', capture_output=True,
                                  text=True, cwd=entry["directory"])
    assert (preprocessed.returncode == 0) == is_allowed, preprocessed.stderr
