# A first sweep: two collectors, two workloads and two heaps.
#
#   gcfarm submit examples/first.yaml --local > first.jsonl
#   gcfarm compare first.jsonl
name: first sweep
collectors: [semispace, marksweep]
workloads:
  - gcbench
  - {name: binary-trees, params: {depth: 16}}
heaps: [64MiB, 256MiB]
repeats: 6
