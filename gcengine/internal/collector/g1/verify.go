package g1

import (
	"cmp"
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// Verify implements vm.Collector. It checks dead objects too, as card scanning
// cannot tell them from live ones.
func (c *collector) Verify(mem.Bitmap) error {
	logged := c.newCardSet()
	defer mem.Free(c.heap.Meta.Account("cards"), logged)
	c.cards.filter(func(card remset.Card) bool {
		logged.add(card)
		return true
	})

	var count [kinds]int
	var used mem.Size
	for i := range c.regions.all {
		r := &c.regions.all[i]
		count[r.kind()]++
		used += r.used().Size()
		if err := cmp.Or(c.verifyState(r, logged), c.verifyOffsets(r), c.verifyRemembered(r, logged)); err != nil {
			return fmt.Errorf("the region at %#x: %w", r.Start, err)
		}
	}
	if count != c.regions.count || used != c.Used() {
		return fmt.Errorf("the regions by kind are %v with %d bytes, but are counted as %v with %d", count, used, c.regions.count, c.Used())
	}
	return nil
}

func (c *collector) verifyState(r *region, logged cardSet) error {
	t := c.regions
	switch k := r.kind(); {
	case k == free && r.top != r.Start, (k == free) == t.pages.Taken(r.Range):
		return fmt.Errorf("its kind is %d, but it holds %d bytes, and taken is %t", k, r.used().Size(), t.pages.Taken(r.Range))
	case k == free && c.sets.Occupancy(r.index).Cards() > 0:
		return fmt.Errorf("it is free, but remembers %d cards", c.sets.Occupancy(r.index).Cards())
	case (k == humongous) != (r.object != 0):
		return fmt.Errorf("it is of kind %d, with the humongous object %#x", k, r.object)
	case r.snapshot && (c.cycle.phase == idle || !r.tenured()):
		return fmt.Errorf("it is of kind %d, and in the snapshot in phase %d", k, c.cycle.phase)
	}
	if marked := r.unscrubbed || r.snapshot && c.cycle.phase == marking; !marked && c.marks.Count(r.Range) > 0 {
		return fmt.Errorf("%#x is marked outside a snapshot", c.marks.Next(r.Start, r.End))
	}
	for _, cards := range logged.of(r.Range) {
		if cards != 0 && !r.tenured() {
			return fmt.Errorf("it is of kind %d, but has logged cards", r.kind())
		}
	}
	return nil
}

func (c *collector) verifyOffsets(r *region) error {
	if r.kind() != old {
		return nil
	}
	card := remset.CardOf(r.Start)
	for obj := r.Start; obj < r.top; {
		end := obj.Plus(object.Load(c.heap.Memory, obj).Size())
		for ; card.Start() < end; card++ {
			if found := c.offsets.covering(card); found != obj {
				return fmt.Errorf("the block-offset table puts %#x in the object at %#x, not in that at %#x", card.Start(), found, obj)
			}
		}
		obj = end
	}
	return nil
}

// verifyRemembered checks that an evacuation of any other region would find each
// slot of the objects in r that points into it.
func (c *collector) verifyRemembered(r *region, logged cardSet) (err error) {
	if !r.tenured() {
		return nil
	}
	h := c.heap
	c.walkRegion(r, func(obj mem.Addr) {
		header := object.Load(h.Memory, obj)
		for slots := header.Slots(obj); slots.Size() > 0 && err == nil; slots.Start += mem.Word {
			slot, target := slots.Start, mem.Addr(h.Memory.Load(slots.Start))
			var problem string
			switch {
			case !c.regions.crosses(slot, target):
				continue
			case !h.Objects.Contains(target) || target >= c.regions.of(target).top:
				problem = "free memory"
			case !logged.has(remset.CardOf(slot)) && !c.sets.Contains(c.regions.indexOf(target), slot):
				problem = "another region, and is neither remembered nor logged"
			default:
				continue
			}
			err = fmt.Errorf("slot %d of the %s at %#x points to %#x, in %s", (slot-obj)/mem.Word-1, h.Types.Of(header).Name, obj, target, problem)
		}
	})
	return err
}
