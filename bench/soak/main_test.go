package main

import "testing"

func TestShortSoak(t *testing.T) {
	cycles := int64(600)
	if testing.Short() {
		cycles = 3
	}
	for _, collector := range []string{"zgc", "genzgc"} {
		tallies, err := soak(t.Output(), settings{collector: collector, cycles: cycles, threads: 4, seed: 1})
		if err != nil {
			t.Fatal(err)
		}
		for i, l := range loads() {
			if c := tallies[i].counters; tallies[i].cycles < cycles/3 || c["relocated_by_gc"] == 0 || c["healed"] == 0 {
				t.Errorf("%s did not load %s: %v", l.name, collector, c)
			}
		}
	}
}
