# A changed collector against its original, interleaved on the same cores.
#
#   gcfarm submit examples/two-builds.yaml --local \
#     --build base=./gcfarm-base --build patched=./gcfarm-patched > trials.jsonl
#   gcfarm gate trials.jsonl --baseline build=base
name: did the patch help
collectors: marksweep
workloads: [binary-trees, gcbench, ring, splay]
cpus: 2
builds: [base, patched]
