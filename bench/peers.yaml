# The sweep of peers.sh. A case is a workload with its parameters, threads and heap.
name: the engine beside its peers, case by case
collectors:
  - {name: sgen, options: {huge-pages: [true, false]}}
  - g1
  - sticky-immix
  - {name: zgc, options: {huge-pages: false}}
  - {name: genzgc, options: {huge-pages: false}}
  - jvm/serial
  - jvm/parallel
  - jvm/g1
  - {name: jvm/zgc, options: {UseTransparentHugePages: false}}
  # These two take several times as long, so they run a quarter of the cases.
  - {name: mono/sgen, heaps: 4x}
  - {name: go/gc, options: {GOGC: "off"}, heaps: 4x}
# The minimum heaps are those that a sweep finds without min_heap, in ten minutes.
workloads:
  - {name: binary-trees, params: {depth: 16, threads: 1}, min_heap: 6180KiB}
  - {name: binary-trees, params: {depth: 16, threads: 2}, min_heap: 11836KiB}
  - {name: binary-trees, params: {depth: 17, threads: 1}, min_heap: 12360KiB}
  - {name: binary-trees, params: {depth: 17, threads: 2}, min_heap: 19268KiB}
  - {name: binary-trees, params: {depth: 18, threads: 1}, min_heap: 24720KiB}
  - {name: binary-trees, params: {depth: 18, threads: 2}, min_heap: 49448KiB}
  - {name: gcbench, params: {depth: 15, threads: 1}, min_heap: 8192KiB}
  - {name: gcbench, params: {depth: 15, threads: 2}, min_heap: 13776KiB}
  - {name: gcbench, params: {depth: 17, threads: 1}, min_heap: 32768KiB}
  - {name: gcbench, params: {depth: 17, threads: 2}, min_heap: 57544KiB}
  - {name: gcbench, params: {depth: 18, threads: 1}, min_heap: 65536KiB}
  - {name: gcbench, params: {depth: 18, threads: 2}, min_heap: 122820KiB}
  - {name: ring, params: {window: 400000, messages: 1600000, size: 48, threads: 1}, min_heap: 25152KiB}
  - {name: ring, params: {window: 400000, messages: 1600000, size: 48, threads: 2}, min_heap: 50312KiB}
  - {name: ring, params: {window: 300000, messages: 1500000, size: 200, threads: 1}, min_heap: 64544KiB}
  - {name: ring, params: {window: 300000, messages: 1500000, size: 200, threads: 2}, min_heap: 129100KiB}
  - {name: ring, params: {window: 15000, messages: 200000, size: 4000, threads: 1}, min_heap: 60484KiB}
  - {name: ring, params: {window: 15000, messages: 200000, size: 4000, threads: 2}, min_heap: 120980KiB}
  - {name: splay, params: {size: 40000, steps: 120000, depth: 2, seed: 7, threads: 1}, min_heap: 28456KiB}
  - {name: splay, params: {size: 40000, steps: 120000, depth: 2, seed: 7, threads: 2}, min_heap: 56924KiB}
  - {name: splay, params: {size: 15000, steps: 80000, depth: 4, seed: 5, threads: 1}, min_heap: 42032KiB}
  - {name: splay, params: {size: 15000, steps: 80000, depth: 4, seed: 5, threads: 2}, min_heap: 84984KiB}
  - {name: splay, params: {size: 1500, steps: 12000, depth: 7, seed: 3, threads: 1}, min_heap: 33484KiB}
  - {name: splay, params: {size: 1500, steps: 12000, depth: 7, seed: 3, threads: 2}, min_heap: 66968KiB}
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
  # Mono 6.8 fails an assertion of its own on this.
  - {collector: mono/sgen, params: {depth: 4}}
  # The cells that only one ratio needs.
  - {collector: sgen, options: {huge-pages: false}, heap: 2x}
  - {collector: [mono/sgen, go/gc], params: {threads: 2}}
  - {build: library, options: {huge-pages: false}}
  - {build: library, collector: [g1, sticky-immix, jvm/serial, jvm/parallel, jvm/g1, jvm/zgc, mono/sgen, go/gc]}
warmup: 2
repeats: 3
timeout: 30s
