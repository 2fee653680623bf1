# The sweep of peers.sh. A case is a workload with its parameters, threads and heap.
name: the engine beside its peers, case by case
collectors:
  - {name: sgen, options: {huge-pages: [true, false]}}
  - g1
  - sticky-immix
  - {name: zgc, options: {huge-pages: [true, false]}}
  - {name: genzgc, options: {huge-pages: false}}
  - {name: semispace, cpus: 1, heaps: 4x}
  - {name: jvm/serial, cpus: [1, 2]}
  - jvm/parallel
  - jvm/g1
  - {name: jvm/zgc, options: {UseTransparentHugePages: false}}
  # These two take several times as long, so they run half of the cases.
  - {name: mono/sgen, heaps: 4x}
  - {name: go/gc, options: {GOGC: "off"}, heaps: 4x}
workloads:
  - {name: binary-trees, params: {depth: [16, 17, 18], threads: [1, 2]}}
  - {name: gcbench, params: {depth: [15, 17, 18], threads: [1, 2]}}
  - {name: ring, params: {window: 400000, messages: 1600000, size: 48, threads: [1, 2]}}
  - {name: ring, params: {window: 300000, messages: 1500000, size: 200, threads: [1, 2]}}
  - {name: ring, params: {window: 15000, messages: 200000, size: 4000, threads: [1, 2]}}
  - {name: splay, params: {size: 40000, steps: 120000, depth: 2, seed: 7, threads: [1, 2]}}
  - {name: splay, params: {size: 15000, steps: 80000, depth: 4, seed: 5, threads: [1, 2]}}
  - {name: splay, params: {size: 1500, steps: 12000, depth: 7, seed: 3, threads: [1, 2]}}
heaps: [2x, 4x]
cpus: 2
builds: [own, library]
exclude:
  # The sample: each set of parameters meets both heaps and both counts of threads, once.
  - {params: {depth: [2, 4, 16, 18], threads: 1}, heap: 2x}
  - {params: {depth: [2, 4, 16, 18], threads: 2}, heap: 4x}
  - {params: {depth: [7, 15, 17], threads: 2}, heap: 2x}
  - {params: {depth: [7, 15, 17], threads: 1}, heap: 4x}
  - {params: {size: 4000, threads: 1}, heap: 2x}
  - {params: {size: 4000, threads: 2}, heap: 4x}
  - {params: {size: [48, 200], threads: 2}, heap: 2x}
  - {params: {size: [48, 200], threads: 1}, heap: 4x}
  # The cells that only one ratio needs.
  - {cpus: 1, workload: [gcbench, ring, splay]}
  - {cpus: 1, params: {threads: 2}}
  - {cpus: 1, heap: 2x}
  - {collector: sgen, options: {huge-pages: false}, heap: 2x}
  - {build: library, options: {huge-pages: false}}
  - {build: library, collector: [g1, sticky-immix, zgc, semispace, jvm/serial, jvm/parallel, jvm/g1, jvm/zgc, mono/sgen, go/gc]}
warmup: 2
repeats: 3
timeout: 30s
