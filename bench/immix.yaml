# The two mark-region collectors, each beside the collector that it is judged against.
name: immix
collectors: [marksweep, immix, sgen, sticky-immix]
workloads: [binary-trees, gcbench, ring, splay]
cpus: 2
repeats: 5
