#!/usr/bin/env bash
# Builds and runs the tests: once as released, and once on the CPU under AddressSanitizer and UBSan.
# Arguments go to CMake. Tests that need a GPU are skipped where there is none.
set -euo pipefail
cd "$(dirname "$0")/.."

build_and_test() {
    local folder=$1
    shift
    cmake -S . -B "$folder" --log-level=NOTICE -DGPUSIM_TESTS=ON "$@"
    cmake --build "$folder" --parallel "$(nproc)"
    ctest --test-dir "$folder" --verbose | grep --line-buffered -Ev '\[(RUN |PASS)\]|Running [0-9]+ tests? from'
}

deploy/packages.sh build test
build_and_test build "$@"
build_and_test build-sanitized -DGPUSIM_CUDA=OFF -DGPUSIM_SANITIZE=address,undefined \
    -DCMAKE_BUILD_TYPE=RelWithDebInfo "$@"
