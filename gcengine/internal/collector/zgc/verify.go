package zgc

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// Verify checks the pages and, outside marking, the colours.
func (c *collector) Verify(reached mem.Bitmap) error {
	if err := c.space.Verify(); err != nil || !c.inPhase().marked() {
		return err
	}
	// Marking leaves every reachable slot good, and after that only the good
	// colour is written.
	allowed := c.good
	if c.good == remapped {
		allowed |= c.stale
	}
	m, all := c.heap.Memory, c.heap.Objects
	for obj := reached.Next(all.Start, all.End); obj < all.End; obj = reached.Next(obj+mem.Word, all.End) {
		for i, word := range m.Words(object.Load(m, obj).Slots(obj)) {
			if colour := word & mem.ColourMask; word != colour && (colour&allowed == 0 || colour&(colour-1) != 0) {
				return fmt.Errorf("slot %d of the object at %#x has the colour %03b while %03b is good", i, obj, colour, c.good)
			}
		}
	}
	return nil
}
