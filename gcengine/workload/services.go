package workload

// serviceWorkloads lists the workloads of the retainer profile and the bridge.
func serviceWorkloads() []Workload { return []Workload{leak(), bridge()} }
