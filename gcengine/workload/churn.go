package workload

import (
	"math"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const (
	// youngItems is how many allocations an item that does not survive lasts.
	youngItems = 64
	// An item's one slot holds its data.
	itemData  = 0
	itemBytes = 16
)

func churn() Workload {
	return Workload{
		Name:    "churn",
		Summary: "A model of your own program: live size, object sizes, survival and mutation",
		Params: []gcengine.Option{
			{Name: "items", Kind: option.Int, Default: "4000000", Min: 1, Max: 2e9, Help: "Items allocated, each a small record and its data"},
			{Name: "live", Kind: option.Size, Default: "24MiB", Min: 1024, Max: 32 << 30, Help: "Size of the long-lived items, on average"},
			{Name: "min-size", Kind: option.Size, Default: "16B", Min: 8, Max: 1 << 30, Help: "One end of the data sizes, which are log-uniform"},
			{Name: "max-size", Kind: option.Size, Default: "512B", Min: 8, Max: 1 << 30, Help: "The other end of the data sizes"},
			{Name: "survival", Kind: option.Percent, Default: "5%", Max: 100, Help: "Items that replace a random long-lived one"},
			{Name: "large-share", Kind: option.Percent, Default: "5%", Max: 99, Help: "Bytes that are allocated as large objects"},
			{Name: "large-size", Kind: option.Size, Default: "64KiB", Min: 8, Max: 1 << 30, Help: "Size of a large object"},
			{Name: "mutation", Kind: option.Float, Default: "0.1", Max: 1000, Help: "Pointer stores between long-lived objects, for each item"},
		},
		DefaultHeap: engineHeap,
		Run:         copies(runChurn),
		Checksum: perThread(func(params Params) (uint64, bool) {
			return sumTo(newSizeMix(params).liveItems + params.Int("items")), true
		}),
	}
}

// sizeMix draws the sizes of items' data.
type sizeMix struct {
	small       [256]int
	large       int
	largeChance float64
	// liveItems is how many items of the mean size make up the live size.
	liveItems int
}

func newSizeMix(params Params) *sizeMix {
	mix := &sizeMix{large: int(params.Size("large-size"))}
	from, to, total := float64(params.Size("min-size")), float64(params.Size("max-size")), 0
	for i := range mix.small {
		mix.small[i] = max(int(math.Round(from*math.Pow(to/from, float64(i)/float64(len(mix.small)-1))/8))*8, 8)
		total += mix.small[i]
	}
	small, large, share := float64(total)/float64(len(mix.small)), float64(mix.large), params.Fraction("large-share")
	mix.largeChance = share * small / (share*small + (1-share)*large)
	// Beside its data an item has a record, an array header and a table slot.
	mean := mix.largeChance*large + (1-mix.largeChance)*small + itemBytes + 16
	mix.liveItems = max(int(float64(params.Size("live"))/mean), 1)
	return mix
}

func (mix *sizeMix) draw(random *splitmix) int {
	if random.fraction() < mix.largeChance {
		return mix.large
	}
	return mix.small[random.below(len(mix.small))]
}

// runChurn numbers the items, and adds each number when its item is dropped.
func runChurn(t *Thread) error {
	m, mix, random := t.Mutator, newSizeMix(t.Params), splitmix(1)
	item := m.Define(gcengine.TypeSpec{Name: "churn.Item", Refs: 1})
	data := m.Define(gcengine.TypeSpec{Name: "churn.Data", Layout: gcengine.RawArray})
	newItem := func() gcengine.Ref {
		t.Operations++
		m.Push(newNumbered(m, data, mix.draw(&random), uint64(t.Operations)))
		obj := m.New(item)
		m.Store(obj, itemData, m.Pop())
		return obj
	}
	drop := func(_ int, obj gcengine.Ref) {
		if obj != gcengine.Nil {
			t.Checksum += numberOf(m, m.Load(obj, itemData))
		}
	}

	old, young := newTable(m, "churn.Table", mix.liveItems), m.Enter(youngItems)
	for i := range old.size {
		old.swap(m, i, newItem())
	}
	survival, mutation, stores := t.Params.Fraction("survival"), t.Params.Float("mutation"), 0.0
	for i := range t.Params.Int("items") {
		if obj := newItem(); random.fraction() < survival {
			drop(i, old.swap(m, random.below(old.size), obj))
		} else {
			drop(i, young.Get(i%youngItems))
			young.Set(i%youngItems, obj)
		}
		for stores += mutation; stores >= 2; stores -= 2 {
			m.Poll()
			swapSlots(m, old.get(m, random.below(old.size)), old.get(m, random.below(old.size)), itemData)
		}
	}
	for i := range youngItems {
		drop(i, young.Get(i))
	}
	old.each(m, drop)
	return nil
}

// swapSlots exchanges what one slot of a and of b holds.
func swapSlots(m *gcengine.Mutator, a, b gcengine.Ref, slot int) {
	fromA := m.Load(a, slot)
	m.Store(a, slot, m.Load(b, slot))
	m.Store(b, slot, fromA)
}
