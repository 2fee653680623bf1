package workload

// engineWorkloads lists the workloads that exist to load a mechanism.
func engineWorkloads() []Workload { return serviceWorkloads() }
