# One trial with an event log and a retainer profile. Both download from the trial's
# page; with --local, add --artifacts FOLDER to keep them.
name: find a leak
collectors: marksweep
workloads: leak
repeats: 1
artifacts: [events, retainers]
