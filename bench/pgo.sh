#!/usr/bin/env bash
# Regenerates cmd/gcfarm/default.pgo from every collector on the workloads that
# load its main paths. Run it on an idle machine, after changing the engine.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go build -pgo=off -o "$scratch/gcfarm" ./cmd/gcfarm
# With fewer rounds, a fast machine takes too few samples to find the hot calls.
for collector in semispace marksweep immix sticky-immix sgen g1 zgc genzgc; do
  for workload in binary-trees gcbench ring splay graph; do
    "$scratch/gcfarm" run --collector "$collector" --workload "$workload" --cpus "$(($(nproc) > 1 ? 2 : 1))" \
      --warmup 5 --cpuprofile "$scratch/$collector-$workload.prof" >/dev/null
  done
done
go run ./bench/mergepgo "$scratch"/*.prof >"$scratch/default.pgo"
mv "$scratch/default.pgo" cmd/gcfarm/default.pgo
