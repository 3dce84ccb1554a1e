#!/usr/bin/env bash
# Builds and runs the soak tests, or the named ones: kills, leaks, disk. They take minutes.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/packages.sh build test
cmake -S . -B build --log-level=NOTICE -DGPUSIM_TESTS=ON
cmake --build build --parallel "$(nproc)" --target gpusim-soak
exec build/bin/gpusim-soak "$@"
