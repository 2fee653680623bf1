package main

import "testing"

func TestShortSoak(t *testing.T) {
	cycles := int64(600)
	if testing.Short() {
		cycles = 3
	}
	tallies, err := soak(t.Output(), settings{cycles: cycles, threads: 4, seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	for i, l := range loads() {
		if c := tallies[i].counters; c["zgc.cycles"] < cycles/3 || c["zgc.relocated_by_gc"] == 0 || c["zgc.healed"] == 0 {
			t.Errorf("%s did not load the collector: %v", l.name, c)
		}
	}
}
