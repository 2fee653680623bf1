# The trade between memory and time. The farm first finds each workload's minimum
# heap, and repeats each cell until its wall time is known to within 2%. A copying
# collector may run out of memory in the smaller heaps, which is a finding.
name: time against heap
collectors: [semispace, marksweep, sgen, g1, zgc]
workloads: [binary-trees, splay]
heaps: [1.5x, 2x, 3x, 6x]
repeats: {min: 8, max: 30, precision: 2%}
