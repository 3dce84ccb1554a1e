#!/usr/bin/env bash
# Writes the other files of this folder, which tests/e2e/upgrade.c reads, with the daemon of release 0.1.0:
#
#   state/          the state directory that it left, without the database
#   jobs.sql        the database, as sqlite3 dumps it
#   token           the token of the user ada, which opens nothing but this state
#   stored.jsonl    each job as the daemon then showed it
#   finished.jsonl  each job after the same daemon had gone on to run them all
#
# Usage: record.sh FOLDER    (that of 0.1.0's programs)
# They were built from commit bba95f3 with -DGPUSIM_CUDA=OFF -DCMAKE_BUILD_TYPE=None. Needs curl and sqlite3.
set -euo pipefail

programs=$(realpath "$1")
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'jobs -p | xargs --no-run-if-empty kill; rm -rf "$scratch"' EXIT
job_count=14

as_admin() {
    "$programs/gpusimctl" --url "unix:$scratch/socket" "$@"
}

as_ada() {
    curl --silent --show-error --fail-with-body --noproxy '*' --header "Authorization: Bearer $(<token)" \
        "$url$1" "${@:2}"
}

start_daemon() {
    : >"$scratch/log"
    "$programs/gpusimd" --state-dir "$scratch/state" --socket "$scratch/socket" --listen 127.0.0.1:0 \
        2>"$scratch/log" &
    until url=$(grep -o 'http://127.0.0.1:[0-9]*' "$scratch/log"); do
        kill -0 $!
        sleep 0.1
    done
}

stop_daemon() {
    kill $!
    wait $!
}

run() {
    as_ada '/v1/jobs?wait=600' --data "$@" >/dev/null
}

submit() {
    as_ada /v1/jobs --data "$@" >/dev/null
}

show_jobs() {
    for id in $(seq "$job_count"); do
        printf '%s\n' "$(as_ada "/v1/jobs/$id?wait=$1")"
    done
}

start_daemon
as_admin token create --user ada >./token
as_ada /v1/uploads --data-binary "b2o\$2o\$bo!" >/dev/null

# Jobs 1 to 7 end: done, done from 1's file, failed, a sweep of two, and cancelled.
run '{"kind": "life", "name": "pentomino", "pattern": {"upload": 1}, "width": 32, "generations": 20,
      "every": 10, "files": ["final.rle", "population.csv"]}'
run '{"kind": "life", "pattern": {"job": 1, "file": "final.rle"}, "generations": 5, "files": []}'
run '{"kind": "relax", "cells": 4, "rhs": "log(x - 2)", "files": []}'
run '{"kind": "pi", "samples": 1000, "sweep": {"seed": [1, 2]}}'
submit '{"kind": "pi", "samples": 1e18, "seed": 1}'
as_admin cancel 7 >/dev/null

# The pause leaves job 8 with a checkpoint.
submit '{"kind": "life", "width": 64, "seed": 3, "generations": 200000, "every": 50000,
         "files": ["final.rle", "population.csv"]}'
while [[ $(as_ada /v1/jobs/8) == *'"progress":0.0,'* ]]; do sleep 0.01; done
as_admin pause >/dev/null
until [[ $(as_ada /v1/jobs/8) == *'"state":"queued"'* ]]; do sleep 0.1; done

# Jobs 9 to 14 are queued: one with the upload, and one for 8's file. The children of the sweep wait for the
# file of job 11, and so their seeds are not yet in their specs.
submit '{"kind": "life", "pattern": {"upload": 1}, "generations": 30, "files": []}' --header 'Idempotency-Key: nine'
submit '{"kind": "life", "pattern": {"job": 8, "file": "final.rle"}, "generations": 7, "files": []}'
submit '{"kind": "population", "sites": 1e3, "mutation_rate": 1e-4, "size": 20, "generations": 3, "seed": 5,
         "files": ["counts.npy"]}'
submit '{"kind": "population", "sites": 1e3, "mutation_rate": 1e-4, "size": 20, "sweep_seed": 6,
         "start": {"job": 11, "file": "counts.npy"}, "sweep": {"generations": [4, 9]}}'
show_jobs 0 >stored.jsonl
stop_daemon

rm -rf state
mkdir state
cp -r "$scratch/state"/{jobs,uploads} state/
chmod -R a+rX state
sqlite3 "$scratch/state/jobs.db" .dump \
    "SELECT 'PRAGMA user_version = ' || user_version || ';' FROM pragma_user_version" >jobs.sql

start_daemon
as_admin resume >/dev/null
show_jobs 600 >finished.jsonl
stop_daemon
