package zgc

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/forward"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// dumpLimit is the most objects whose table is shown in an error.
const dumpLimit = 64

// Walk implements vm.Collector. It leaves out what the last complete marking
// found dead, whose slots mean nothing any more.
func (c *collector) Walk(visit func(mem.Addr)) {
	marked, marks := c.inPhase().marked(), c.earlier
	if marked {
		marks = c.marks
	}
	c.space.Each(func(p *page.Page) {
		if p.Live == 0 && (!marked || p.Born == c.cycle) {
			object.Walk(c.heap.Memory, mem.Range{Start: p.Start, End: p.Top}, visit)
			return
		}
		for obj := marks.Next(p.Start, p.Top); obj < p.Top; obj = marks.Next(obj+mem.Word, p.Top) {
			visit(obj)
		}
	})
}

// Verify checks the page table and, outside marking, the live maps and colours.
func (c *collector) Verify(reached mem.Bitmap) error {
	err := c.space.Verify()
	if !c.inPhase().marked() {
		return err
	}
	c.space.Each(func(p *page.Page) {
		if err == nil {
			err = c.verifyPage(p, reached)
		}
	})
	return err
}

func (c *collector) verifyPage(p *page.Page, reached mem.Bitmap) error {
	m, old := c.heap.Memory, p.Born < c.cycle
	var live mem.Size
	for obj := c.marks.Next(p.Start, p.End); obj < p.End; obj = c.marks.Next(obj+mem.Word, p.End) {
		live += object.Load(m, obj).Size()
	}
	if live != p.Live || !old && live > 0 {
		return fmt.Errorf("the page at %#x, born in cycle %d, has %d bytes marked and %d counted in cycle %d", p.Start, p.Born, live, p.Live, c.cycle)
	}
	// Marking leaves every reachable slot good, and after that only the good
	// colour is written.
	allowed := c.good
	if c.good == remapped {
		allowed |= c.stale
	}
	for obj := reached.Next(p.Start, p.End); obj < p.End; obj = reached.Next(obj+mem.Word, p.End) {
		for i, word := range m.Words(object.Load(m, obj).Slots(obj)) {
			if colour := word & mem.ColourMask; word != colour && (colour&allowed == 0 || colour&(colour-1) != 0) {
				return fmt.Errorf("slot %d of the object at %#x has the colour %03b while %03b is good", i, obj, colour, c.good)
			}
		}
	}
	return nil
}

// poisonDead poisons the dead objects of a page that is not empty, if the heap is
// being verified, so that a reference to one is noticed.
func (c *collector) poisonDead(p *page.Page) {
	h := c.heap
	if !h.Verifying {
		return
	}
	for at := p.Start; at < p.Top; {
		gap := mem.Range{Start: at, End: c.marks.Next(at, p.Top)}
		h.Poison(gap)
		if at = gap.End; at < p.Top {
			at = at.Plus(object.Load(h.Memory, at).Size())
		}
	}
}

// checkTable checks the table of a page whose objects have all been relocated,
// if the heap is being verified. The daemon reports what it finds.
func (c *collector) checkTable(f *forwarding) {
	if !c.heap.Verifying {
		return
	}
	err := f.table.Check(f.objects, func(i forward.Index) bool {
		obj := f.from.Start + mem.Addr(i)*mem.Word
		return f.from.Contains(obj) && c.marks.Has(obj)
	})
	if err == nil {
		return
	}
	damage := fmt.Errorf("%w: the forwarding table of the page at %#x: %w", vm.ErrCorrupt, f.from.Start, err)
	if f.objects <= dumpLimit {
		damage = fmt.Errorf("%w\n%s", damage, f.table.Dump())
	}
	c.set.damage.CompareAndSwap(nil, &damage)
}
