#!/usr/bin/env bash
# Builds and runs the tests: once as released, and once on the CPU under AddressSanitizer and UBSan.
# Arguments go to CMake. Tests that need a GPU are skipped where there is none, unless GPUSIM_REQUIRE_GPU=1.
set -euo pipefail
cd "$(dirname "$0")/.."

# Tests run side by side, so a thread that spins while it waits takes the core from one that works.
export OMP_WAIT_POLICY=passive
# For new build folders. Make leaves cores idle between targets.
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}

# A suite prints hundreds of lines, so those that failed it are repeated at the end.
repeat_failures() {
    echo "What failed, from $1:"
    grep -Ev '\[(RUN |PASS|SKIP)\]|Running [0-9]+ tests? from' "$1" |
        grep --before-context=12 -E '\[FAIL\]|^FAILED |Warning! The test|SUMMARY: [A-Za-z]+Sanitizer'
}

build_and_test() {
    local folder=$1 target=$2
    shift 2
    cmake -S . -B "$folder" --log-level=NOTICE -DGPUSIM_TESTS=ON "$@"
    cmake --build "$folder" --parallel "$(nproc)" --target "$target"
    if ! ctest --test-dir "$folder" --parallel 2 --no-tests=error --verbose |
        grep --line-buffered -Ev '\[(RUN |PASS)\]|Running [0-9]+ tests? from'; then
        repeat_failures "$folder/Testing/Temporary/LastTest.log"
        exit 1
    fi
}

deploy/packages.sh build package test system-test slurm
build_and_test build all -DCMAKE_CUDA_ARCHITECTURES=native "$@"
GPUSIM_REQUIRE_GPU=0 build_and_test build-sanitized suites -DGPUSIM_CUDA=OFF \
    -DGPUSIM_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS='-O2 -g1 -march=native' "$@"
