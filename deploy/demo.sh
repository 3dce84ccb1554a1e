#!/usr/bin/env bash
# Builds gpusimd, starts a daemon of its own, runs each example of the manual, and shows the results.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/packages.sh build
cmake -S . -B build --log-level=NOTICE -DCMAKE_CUDA_ARCHITECTURES=native
cmake --build build --parallel "$(nproc)" --target gpusimd gpusimctl

state=$(mktemp -d)
touch "$state/log"
build/bin/gpusimd --listen 127.0.0.1:0 --state-dir "$state" 2>"$state/log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null; wait; rm -rf "$state"' EXIT

until GPUSIM_URL=$(grep -o -m1 'http://.*' "$state/log"); do
    if ! kill -0 "$daemon" 2>/dev/null; then
        cat "$state/log" >&2
        exit 1
    fi
    sleep 0.1
done
export GPUSIM_URL

show() {
    printf '\n$ gpusimctl %s\n' "$*"
    build/bin/gpusimctl "$@"
}

for spec in docs/examples/*.json; do
    show run "$spec" -o "build/demo/$(basename "$spec" .json)"
done
show status
printf '\nThe files are in build/demo/. To go on, start build/bin/gpusimd and see build/bin/gpusimctl --help.\n'
