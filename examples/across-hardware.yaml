# The same cells on two kinds of machine. It waits until workers that were started
# with --hardware epyc and --hardware m7g have joined, as in k8s/overlays/fleet.
name: across hardware
collectors: [semispace, sgen, g1, zgc]
workloads:
  - {name: binary-trees, params: {threads: cpus}}
  - splay
heaps: 1GiB
cpus: [1, 2, 4]
hardware: [epyc, m7g]
exclude:
  - {collector: zgc, cpus: 1}
