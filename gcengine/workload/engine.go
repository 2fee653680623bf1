package workload

// engineHeap is the default heap of every engine workload.
const engineHeap = 256 * mib

// engineWorkloads lists the workloads that exist to load a mechanism.
func engineWorkloads() []Workload {
	return []Workload{churn(), server(), cache(), deepStack(), pinnedIO(), graph(), fragment(), intern(), leak(), bridge()}
}

// copies returns a Run function for independent copies of body.
func copies(body func(t *Thread) error) func(*Round) error {
	return func(r *Round) error { return r.Parallel(body) }
}

// perThread returns a Checksum function, given that of one thread.
func perThread(one func(Params) (uint64, bool)) func(Params) (uint64, bool) {
	return func(params Params) (uint64, bool) {
		sum, known := one(params)
		return sum * uint64(params.Int(threadsParam)), known
	}
}

// sumTo returns 1 + 2 + … + n.
func sumTo(n int) uint64 { return uint64(n) * uint64(n+1) / 2 }

// below returns a number from 0 to n-1. n must fit 32 bits.
func (s *splitmix) below(n int) int { return int(s.next() >> 32 * uint64(n) >> 32) }

// fraction returns a number in [0, 1).
func (s *splitmix) fraction() float64 { return float64(s.next()>>11) / (1 << 53) }
