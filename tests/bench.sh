#!/usr/bin/env bash
# Builds and runs the benchmark, or the named parts of it. See docs/performance.md.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/packages.sh build test bench slurm
cmake -S . -B build --log-level=NOTICE -DCMAKE_CUDA_ARCHITECTURES=native -DGPUSIM_TESTS=ON
cmake --build build --parallel "$(nproc)" --target gpusim-bench
PATH=$PATH:/usr/sbin exec build/bin/gpusim-bench "$@"
