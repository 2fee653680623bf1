# On one CPU. With only two cases, the ratio needs more repeats than peers.yaml has.
name: semispace beside Serial
collectors: [semispace, jvm/serial]
workloads:
  - {name: binary-trees, params: {depth: 16}, min_heap: 6180KiB}
  - {name: binary-trees, params: {depth: 18}, min_heap: 24720KiB}
heaps: 4x
baseline: collector=jvm/serial
warmup: 2
repeats: 20
