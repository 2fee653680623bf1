# What the load barrier costs a collector that has no use for it. The build
# "without" is made with -tags noloadbarrier.
name: cost of the load barrier
collectors: semispace
workloads: [binary-trees, gcbench, ring, splay]
builds: [with, without]
cpus: 1
repeats: 6
