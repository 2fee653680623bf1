# How well g1 keeps a pause goal, beside HotSpot's G1.
name: pause goals
collectors:
  - {name: g1, options: {pause-goal: [10ms, 200ms]}}
  - {name: jvm/g1, options: {MaxGCPauseMillis: [10, 200]}}
workloads: [splay, server]
heaps: [256MiB, 512MiB]
cpus: 2
exclude:
  - {workload: splay, heap: 256MiB}
  - {workload: server, heap: 512MiB}
  - {workload: server, collector: jvm/g1}
  - {workload: server, options: {pause-goal: 200ms}}
repeats: 3
