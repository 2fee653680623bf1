# Request latency of zgc and marksweep with five million live objects.
name: latency with a large live set
collectors: [zgc, marksweep]
workloads: [{name: server, params: {objects: 5000000}}]
heaps: 384MiB
cpus: 2
warmup: 0
repeats: 6
