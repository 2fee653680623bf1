# gcfarm submit --local --build mine=./mine sweep.yaml
name: lisp
collectors: [semispace, marksweep, markcompact, sgen, g1, zgc, immix, sticky-immix, genzgc]
workloads: [{name: lisp, params: {requests: 3000, sessions: 1500, size: 20}}]
heaps: [3x, 6x]
repeats: 6
