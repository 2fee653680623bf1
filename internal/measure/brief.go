package measure

import "github.com/gcfarm/gcfarm/store/trial"

// Brief returns the record with only its main figures: without histograms, MMU,
// the parts of a pause, phases, counters, timeline, retainers, machine and flags.
// It is under a tenth of the size, and all that most views of a sweep need.
func Brief(r trial.Record) trial.Record {
	r = WithoutHistograms(r)
	r.MMU, r.PhaseNS, r.Counters, r.Timeline, r.Retainers = nil, nil, nil, nil, nil
	r.TimeToSafepoint, r.PausesAtSafepoint, r.ResumeDelay, r.Machine, r.Runtime.Flags = nil, nil, nil, nil, nil
	return r
}

// WithoutHistograms returns the record with copies of its distributions that
// lack their histograms.
func WithoutHistograms(r trial.Record) trial.Record {
	for _, d := range []**trial.Distribution{
		&r.Pauses, &r.TimeToSafepoint, &r.PausesAtSafepoint, &r.ResumeDelay, &r.Stalls, &r.Latency, &r.MeteredLatency,
	} {
		if *d != nil {
			*d = new(**d)
			(*d).Histogram = ""
		}
	}
	return r
}
