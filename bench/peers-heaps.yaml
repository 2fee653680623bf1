# For peers.sh: the ratios in a tight heap and in a roomy one.
name: other heaps
collectors: [sgen, g1, zgc, jvm/parallel, jvm/g1, jvm/zgc]
workloads: [binary-trees, gcbench, ring, splay]
heaps: [2x, 6x]
cpus: 2
timeout: 20s
repeats: 3
