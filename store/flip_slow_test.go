//go:build slow

package store

import (
	"flag"
	"testing"
)

var (
	flipSeed  = flag.Uint64("flip-seed", 2, "seed of the long run of flipped bits")
	flipCount = flag.Int("flips", 800, "length of that run")
)

func TestManyFlippedBitsAreReportedOrHarmless(t *testing.T) { flipBits(t, *flipSeed, *flipCount) }
