#!/usr/bin/env bash
# Runs the engine beside HotSpot and Mono, and prints the ratios. The trial
# records stay in the file that is named, peers.jsonl by default.
#
# It needs two idle CPUs, Mono, and the JDK to compare against first on the PATH.
set -euo pipefail
records=$(realpath "${1:-peers.jsonl}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go build -o "$scratch/gcfarm" ./cmd/gcfarm
go build -pgo=off -o "$scratch/library" ./cmd/gcfarm
go build -o "$scratch/ratios" ./bench/ratios
"$scratch/gcfarm" submit bench/peers.yaml --local --build "own=$scratch/gcfarm" --build "library=$scratch/library" >"$records"
"$scratch/ratios" <"$records"
