package g1

import (
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const (
	// minRegionSize gives each region whole words in a bitmap of cards.
	minRegionSize = 64 * remset.CardSize
	maxRegionSize = 32 * mem.MiB
	minRegions    = 4
)

// Plan describes the collector.
func Plan() vm.Plan {
	auto := []string{"auto"}
	return vm.Plan{
		Name:       "g1",
		Summary:    "Generational regions with concurrent marking, evacuated in pauses that aim at a goal",
		Concurrent: true,
		Pins:       true,
		Align:      regionSize,
		New:        vm.InPauses(newCollector),
		Barriers: vm.BarriersOf(func(m *mutator) vm.Barriers {
			return vm.Barriers{Before: m, After: m, Weak: m, Detach: m}
		}),
		Options: []option.Option{
			{Name: "pause-goal", Kind: option.Duration, Default: "200ms", Min: 1e5,
				Help: "The time that most pauses should stay under"},
			{Name: "region-size", Kind: option.Size, Default: "auto", Choices: auto, Min: float64(minRegionSize), Max: float64(maxRegionSize), PowerOfTwo: true,
				Help: "A power of two from 32KiB to 32MiB; auto is 1MiB, more in heaps from 4GiB and less in heaps under 64MiB"},
			{Name: "young-min", Kind: option.Percent, Default: "1%", Max: 100,
				Help: "The least share of the heap for the young generation, whatever the pause goal"},
			{Name: "young-max", Kind: option.Percent, Default: "60%", Max: 100,
				Help: "The largest share of the heap for the young generation"},
			{Name: "max-tenuring", Kind: option.Int, Default: "15", Max: object.MaxAge,
				Help: "The most pauses that an object survives before it is promoted"},
			{Name: "promote-in-place", Kind: option.Choice, Default: "auto", Choices: []string{"auto", "never", "always"},
				Help: "Make young regions old without copying them; auto does so while nearly all of their objects survive"},
			{Name: "ihop", Kind: option.Percent, Default: "45%", Max: 100,
				Help: "The share of the heap in old regions at which marking first starts"},
			{Name: "adaptive-ihop", Kind: option.Bool, Default: "true",
				Help: "Move that threshold by the measured promotion rate and marking time"},
			{Name: "remset-sparse", Kind: option.Int, Default: "auto", Choices: auto, Max: 1024,
				Help: "Cards of one source region that a remembered set keeps as a list; auto is 4 × (1 + log₂ of the region's MiB), and 0 turns lists off"},
			{Name: "remset-fine", Kind: option.Int, Default: "auto", Choices: auto, Min: 1, Max: 1 << 20,
				Help: "Source regions for which a remembered set keeps a bitmap of cards, while others are scanned whole; auto is 64 × that of remset-sparse, rounded down to a power of two"},
			{Name: "remset-par-tables", Kind: option.Bool, Default: "false",
				Help: "Give threads bitmaps of their own in place of contended ones, and merge them later"},
			{Name: "refine-cards", Kind: option.Int, Default: "auto", Choices: auto, Min: 1, Max: 1 << 30,
				Help: "Dirty cards that mutators keep from refinement; auto is what a tenth of the pause goal can scan, up to 1/16 of all cards"},
			{Name: "fail-evacuation", Kind: option.Percent, Default: "0%", Max: 100,
				Help: "The share of objects that are refused room in an evacuation, to test what follows"},
		},
	}
}

// regionSize returns the size asked for, or a power of two
// that gives from 64 to 4,096 regions if it can.
func regionSize(heap mem.Size, options option.Values) mem.Size {
	size := mem.Size(options.Size("region-size"))
	if size == 0 {
		size = min(max(heap/2048, min(heap/64, mem.MiB), minRegionSize), maxRegionSize)
	}
	return 1 << (bits.Len64(uint64(size)) - 1)
}

func remsetConfig(t *regions, options option.Values) remset.Config {
	config := remset.Config{Regions: len(t.table), RegionSize: t.size, Private: options.Bool("remset-par-tables")}
	config.Sparse, config.Fine = remset.DefaultLimits(t.size)
	if options.String("remset-sparse") != "auto" {
		config.Sparse = options.Int("remset-sparse")
	}
	if options.String("remset-fine") != "auto" {
		config.Fine = options.Int("remset-fine")
	}
	return config
}

func policyConfig(t *regions, options option.Values) policy.Config {
	return policy.Config{
		Regions: len(t.all), RegionSize: t.size, Goal: options.Duration("pause-goal"),
		YoungMin: options.Fraction("young-min"), YoungMax: options.Fraction("young-max"),
		IHOP: options.Fraction("ihop"), AdaptiveIHOP: options.Bool("adaptive-ihop"), MaxTenuring: options.Int("max-tenuring"),
		InPlace: options.String("promote-in-place") != "never",
	}
}
