# gcfarm submit --local --build mine=./mine sweep.yaml
name: lisp
collectors: [semispace, marksweep, markcompact, sgen, g1, zgc, immix, sticky-immix, genzgc]
workloads: [lisp]
heaps: [3x, 6x]
repeats: 6
