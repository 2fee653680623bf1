// Package seeded makes the property tests of a package that imports it try the
// same cases in every run. -rapid.seed=N picks others, and 0 random ones.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // registers the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
