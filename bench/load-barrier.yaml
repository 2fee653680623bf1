# What the load barrier costs the collectors that have no use for it. The cost is
# far below the noise of one trial, so the trials are short and many.
#
#   go build -o with ./cmd/gcfarm
#   go build -o without -tags noloadbarrier ./cmd/gcfarm
#   ./with submit bench/load-barrier.yaml --local --build with=./with --build without=./without > barrier.jsonl
#   ./with compare barrier.jsonl --baseline build=without
name: cost of the load barrier
collectors: [semispace, marksweep, sgen, g1]
workloads:
  - {name: binary-trees, params: {depth: 14}}
  - {name: gcbench, params: {depth: 14}}
  - {name: ring, params: {window: 6000, messages: 80000}}
  - {name: splay, params: {size: 1200, steps: 10000}}
heaps: 32MiB
builds: [with, without]
cpus: 1
repeats: 60
