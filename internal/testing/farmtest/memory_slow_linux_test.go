//go:build slow

package farmtest

import "testing"

func TestHardwarePageGrowsInProportion(t *testing.T) { loadHardwarePage(t, 20_000, 2, 400) }
