# What g1's remembered sets trade as remset-fine shrinks. A source region that
# gets no table of its own takes one bit, but pauses must then scan all of it.
#
#   gcfarm submit examples/g1-remset.yaml --local > remset.jsonl
#   gcfarm compare remset.jsonl --metric counters.metadata.remset.peak_bytes
#   gcfarm compare remset.jsonl --metric pause_total
name: g1 remembered sets
collectors:
  - {name: g1, options: {pause-goal: 50ms, remset-fine: [256, 16, 4, 1]}}
workloads:
  - {name: graph, params: {steps: 400000}}
warmup: 0
repeats: 6
