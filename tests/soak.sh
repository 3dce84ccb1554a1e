#!/usr/bin/env bash
# Builds and runs the soak tests, or the named ones: kills, leaks, disk, fairness, threads. They take minutes.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/packages.sh build test

build() {
    cmake -S . -B build --log-level=NOTICE -DGPUSIM_TESTS=ON
    cmake --build build --parallel "$(nproc)" --target "$1"
}

# Criterion cannot run under ThreadSanitizer, so the ordinary tests drive the programs that they find beside them.
# There is one OpenMP thread, since the sanitizer cannot see libgomp's barriers.
check_threads() {
    build gpusim-e2e-tests
    cmake -S . -B build-threads --log-level=NOTICE -DGPUSIM_TESTS=ON -DGPUSIM_CUDA=OFF -DGPUSIM_SANITIZE=thread \
        -DCMAKE_BUILD_TYPE=RelWithDebInfo
    cmake --build build-threads --parallel "$(nproc)" --target gpusimd gpusimctl gpusim-faulty-worker
    cp build/bin/gpusim-e2e-tests build-threads/bin/
    GPUSIM_REQUIRE_GPU=0 OMP_NUM_THREADS=1 build-threads/bin/gpusim-e2e-tests
}

(($# > 0)) || set -- kills leaks disk fairness threads
for part in "$@"; do
    if [[ $part == threads ]]; then
        check_threads
    else
        build gpusim-soak
        build/bin/gpusim-soak "$part"
    fi
done
