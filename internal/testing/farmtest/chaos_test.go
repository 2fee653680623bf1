//go:build slow || race

package farmtest

import "testing"

func runChaos(t *testing.T, c Chaos) {
	t.Parallel()
	if c.Faults, c.Trials = 10, 120; testing.Short() {
		c.Faults, c.Trials = 4, 20
	}
	c.Run(t)
}

// These are the longest tests. As subtests they would start after all the others.
func TestChaosWithExternalNATS(t *testing.T) { runChaos(t, Chaos{Seed: 1}) }
func TestChaosWithEmbeddedNATS(t *testing.T) { runChaos(t, Chaos{Seed: 2, Embedded: true}) }
