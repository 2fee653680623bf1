#!/usr/bin/env bash
# Runs a sweep of the engine beside its peers, and prints the ratios:
#
#   bench/peers.sh [SWEEP [RECORDS]]
#
# SWEEP is bench/peers.yaml by default. The trial records stay in RECORDS,
# peers.jsonl by default. It takes half an hour, and needs two idle CPUs, Mono, and
# the JDK to compare against first on the PATH.
set -euo pipefail
bench=$(dirname "${BASH_SOURCE[0]}")
sweep=$(realpath "${1:-$bench/peers.yaml}")
records=$(realpath "${2:-peers.jsonl}")
cd "$bench/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go build -o "$scratch/gcfarm" ./cmd/gcfarm
go build -pgo=off -o "$scratch/library" ./cmd/gcfarm
go build -o "$scratch/ratios" ./bench/ratios
# A trial that crashes fails the script, but does not cost it the other figures.
status=0
"$scratch/gcfarm" submit "$sweep" --local --build "own=$scratch/gcfarm" --build "library=$scratch/library" >"$records" || status=$?
"$scratch/ratios" <"$records"
exit "$status"
