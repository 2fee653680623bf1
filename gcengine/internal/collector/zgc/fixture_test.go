package zgc_test

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/cycletest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// The slots of a node.
const next, other, value = cycletest.Next, cycletest.Other, cycletest.Value

type fixture = cycletest.Fixture

// steps are the breakpoints at which the daemon can be held, in a cycle's order.
func steps() []string {
	return strings.Fields("mark-start mark mark-end clearing finalizing references select relocate-start relocate")
}

// run runs body as the first mutator of a fixture.
func run(t *testing.T, options string, body func(f *fixture, m *gcengine.Mutator)) *fixture {
	t.Helper()
	return cycletest.Run(t, heaptest.New(t, "zgc", options), body)
}
