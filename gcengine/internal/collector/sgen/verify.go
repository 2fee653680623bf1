package sgen

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

func (c *collector) Verify(reached mem.Bitmap) error {
	objects := c.heap.Objects
	if !c.conc.marking() && c.marks.Next(objects.Start, objects.End) != objects.End {
		return errors.New("a mark bit is set outside a major collection")
	}
	return errors.Join(c.old.Verify(), c.large.Verify(), c.verifyNursery(), c.verifyRemembered(reached), c.verifyForeign())
}

// verifyNursery checks that the extents, the area and the scan starts agree.
func (c *collector) verifyNursery() error {
	for _, r := range c.nursery.extents.Items {
		if !c.pages.Taken(r) {
			return fmt.Errorf("the nursery at %#x lies on free pages", r.Start)
		}
		// One object in each span is enough to test each scan start.
		const span = 8 << 10
		var wrong, next mem.Addr
		object.Walk(c.heap.Memory, r, func(obj mem.Addr) {
			if obj >= next {
				if next = obj + span; c.nursery.objectAt(obj) != obj {
					wrong = obj
				}
			}
		})
		if wrong != 0 {
			return fmt.Errorf("the scan starts do not lead to the young object at %#x", wrong)
		}
	}
	return nil
}

// verifyRemembered checks that every pointer from a reachable old object into
// the nursery is remembered.
func (c *collector) verifyRemembered(reached mem.Bitmap) error {
	m, objects, remembered := c.heap.Memory, c.heap.Objects, c.remset.snapshot()
	for obj := reached.Next(objects.Start, objects.End); obj < objects.End; obj = reached.Next(obj+mem.Word, objects.End) {
		if c.nursery.contains(obj) {
			continue
		}
		for slots := object.Load(m, obj).Slots(obj); slots.Size() > 0; slots.Start += mem.Word {
			target := mem.Addr(m.Load(slots.Start))
			if !c.nursery.contains(target) || remembered(slots.Start) {
				continue
			}
			if _, cemented := slices.BinarySearch(c.cement.objects, target); !cemented {
				return fmt.Errorf("the old object at %#x points to the young one at %#x from a slot that is not remembered", obj, target)
			}
		}
	}
	return nil
}

func (c *collector) verifyForeign() error {
	for _, e := range slices.Concat(c.toggles.Items, c.bridged.Items) {
		if obj := c.object(e); c.objectAt(obj) != obj || !c.heap.Types.Valid(object.Load(c.heap.Memory, obj)) {
			return fmt.Errorf("a toggle reference or the bridge holds %#x, which is no object", obj)
		}
	}
	return nil
}
