# The engine beside the collectors of HotSpot, Mono and Go: the same work, on the
# same CPUs and heaps, interleaved. It needs java and javac, mono and mcs, and go
# on the PATH; put the JDK to compare against first.
#
#   gcfarm submit examples/peers.yaml --local > peers.jsonl
#   gcfarm compare peers.jsonl --baseline collector=jvm/g1
name: the engine beside its peers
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
  - jvm/shenandoah
  - mono/sgen
  # By default Go collects at twice its live heap; with GOGC off it uses the whole heap, as the others do.
  - {name: go/gc, options: {GOGC: [default, "off"]}}
workloads: [binary-trees, gcbench, ring, splay]
cpus: 2
warmup: 2
repeats: 6
