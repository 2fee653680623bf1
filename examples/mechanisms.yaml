# Reaches every mechanism of every collector: each counter is above 0 in some trial.
# The heap is small and the options are extreme, so this is no comparison.
name: mechanisms
collectors:
  - {name: semispace, options: {gc-threads: 2}}
  - {name: marksweep, options: {gc-threads: 2}}
  - {name: markcompact, options: {gc-threads: 2}}
  - {name: sgen, options: {gc-threads: 2}}
  - {name: sgen, options: {gc-threads: 2, major: marksweep-conc, stress: 2MiB}}
  - {name: g1, options: {gc-threads: 2}}
  - {name: g1, options: {gc-threads: 2, remset-fine: 2, remset-par-tables: true, refine-cards: 64, ihop: 10%, adaptive-ihop: false}}
  - {name: zgc, options: {gc-threads: 2, conc-threads: 2}}
  - {name: zgc, options: {gc-threads: 2, cycle-interval: 2ms}}
  - {name: genzgc, options: {gc-threads: 2, conc-threads: 2}}
  - {name: genzgc, options: {gc-threads: 2, cycle-interval: 2ms}}
  - {name: immix, options: {gc-threads: 2}}
  - {name: sticky-immix, options: {gc-threads: 2}}
workloads:
  - {name: intern, params: {names: 40000, held: 12000, requests: 80000, collect-every: 15000}}
  - {name: cache, params: {entries: 20000, requests: 20000}}
  - {name: graph, params: {nodes: 24000, steps: 200000, rewire: 100%}}
  - {name: churn, params: {items: 150000, live: 6MiB, large-share: 30%, large-size: 600KiB}}
  - {name: fragment, params: {phases: 24, phase-size: 6MiB}}
  - {name: pinned-io, params: {transfers: 20000}}
  - {name: bridge, params: {graphs: 2000}}
heaps: [32MiB]
cpus: [2]
warmup: 0
repeats: 3
