# A changed collector against its original, interleaved on the same cores.
#
#   gcfarm submit examples/two-builds.yaml --local \
#     --build base=./gcfarm-base --build patched=./gcfarm-patched > trials.jsonl
#   gcfarm gate trials.jsonl
name: did the patch help
collectors: marksweep
workloads: [binary-trees, gcbench, ring, splay]
cpus: 2
builds: [base, patched]
baseline: build=base
repeats: {min: 6, max: 60, decide: 10%}
