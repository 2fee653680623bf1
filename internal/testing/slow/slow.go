// Package slow tells tests whether they were asked to take their time, by the build tag
// of its name. It is for those that share a file or a loop with quick ones.
package slow

import "testing"

// Test skips a test unless the tag is set.
func Test(t *testing.T) {
	if t.Helper(); !Asked {
		t.Skip("it takes long; run it with -tags slow")
	}
}
