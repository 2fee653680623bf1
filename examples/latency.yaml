# Tail latency of an open-loop server, with an option as an axis.
#
#   gcfarm submit examples/latency.yaml --wait
#   gcfarm recommend latest --require 'latency_p99<=20ms' --minimize cpus,heap
name: latency against heap and CPUs
collectors:
  - marksweep
  - sgen
  - {name: g1, options: {pause-goal: [5ms, 50ms]}}
  - zgc
workloads: server
heaps: [256MiB, 512MiB]
cpus: [1, 2]
