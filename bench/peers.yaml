# The sweep of peers.sh: the main peers of examples/peers.yaml, and the cells for a
# build with no profile and for one CPU, so that all of them are interleaved.
name: the figures of docs/performance.md
collectors:
  - semispace
  - marksweep
  - sgen
  - g1
  - zgc
  - jvm/serial
  - jvm/parallel
  - jvm/g1
  - jvm/zgc
  - mono/sgen
  - {name: go/gc, options: {GOGC: [default, "off"]}}
workloads: [binary-trees, gcbench, ring, splay]
cpus: [1, 2]
builds: [own, library]
exclude:
  - {build: library, collector: [semispace, marksweep, g1, zgc, jvm/serial, jvm/parallel, jvm/g1, jvm/zgc, mono/sgen, go/gc]}
  - {cpus: 1, collector: [sgen, g1, zgc, jvm/parallel, jvm/g1, jvm/zgc, mono/sgen, go/gc]}
  - {cpus: 1, collector: [semispace, jvm/serial], workload: [gcbench, ring, splay]}
  - {cpus: 1, collector: marksweep, workload: [binary-trees, gcbench, ring]}
warmup: 2
repeats: 6
