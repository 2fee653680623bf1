# For peers.sh: the ratios on parameters that no tuning has seen.
name: other parameters
collectors: [sgen, g1, zgc, jvm/parallel, jvm/g1, jvm/zgc]
workloads:
  - {name: binary-trees, params: {depth: 17, threads: 2}}
  - {name: gcbench, params: {depth: 17}}
  - {name: ring, params: {window: 700000, messages: 3000000, size: 200}}
  - {name: splay, params: {size: 40000, steps: 200000, depth: 2, seed: 7}}
cpus: 2
repeats: 3
