#!/usr/bin/env bash
# Fuzzes the named parsers, or all, one after another. It stops at the first finding.
# Usage: tests/fuzz.sh [SECONDS] [TARGET]...
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=60
if [[ ${1-} =~ ^[0-9]+$ ]]; then
    seconds=$1
    shift
fi
if (($# == 0)); then
    folders=(tests/fuzz/corpus/*)
    set -- "${folders[@]##*/}"
fi

deploy/packages.sh build test fuzz
cmake -S . -B build-fuzz --log-level=NOTICE -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=RelWithDebInfo \
    -DGPUSIM_CUDA=OFF -DGPUSIM_TESTS=ON -DGPUSIM_SANITIZE=fuzzer-no-link,address,undefined
cmake --build build-fuzz --parallel "$(nproc)" --target gpusim-fuzzer

for target in "$@"; do
    echo "Fuzzing $target for $seconds s"
    mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
    # New inputs go to the first folder. The limits leave room for the sanitizers' own time and memory.
    FUZZ_TARGET=$target build-fuzz/bin/gpusim-fuzzer "build-fuzz/corpus/$target" "tests/fuzz/corpus/$target" \
        -max_total_time="$seconds" -dict=tests/fuzz/extremes.dict -max_len=8192 \
        -timeout=10 -malloc_limit_mb=64 -rss_limit_mb=1024 \
        -artifact_prefix="build-fuzz/findings/$target-" -verbosity=0 -print_final_stats=1
done
