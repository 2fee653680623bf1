# Which collector and heap keep the shop's latency at 300 requests a second?
name: collector and heap for the shop
collectors: [jvm/serial, jvm/g1, jvm/zgc]
workloads:
  - {name: shop, params: {rate: 300}}
heaps: [2x, 4x]
cpus: 1
repeats: 6
timeout: 1m
