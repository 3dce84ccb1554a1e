"""The project's own checks fail when they should."""

import os
import subprocess

import pytest

from harness import PROGRAMS, SOURCE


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
