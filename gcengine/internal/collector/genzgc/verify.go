package genzgc

import (
	"errors"
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// Verify checks the pages, the remembered sets and the colours.
func (c *collector) Verify(reached mem.Bitmap) error {
	if err := c.space.Verify(); err != nil {
		return err
	}
	m, all := c.heap.Memory, c.heap.Objects
	for _, set := range [...]*slotSet{c.filling, c.draining} {
		for slot := set.bits.Next(all.Start, all.End); slot < all.End; slot = set.bits.Next(slot+mem.Word, all.End) {
			if p := c.space.At(slot); p == nil || p.Age.Generation() != page.Old || slot >= p.Top || !set.dirty[slot>>set.shift].Load() {
				return fmt.Errorf("the remembered slot at %#x lies on no old page, or in a granule that is not dirty", slot)
			}
		}
	}
	for obj := reached.Next(all.Start, all.End); obj < all.End; obj = reached.Next(obj+mem.Word, all.End) {
		p := c.space.At(obj)
		for i, word := range m.Words(object.Load(m, obj).Slots(obj)) {
			if err := c.verifySlot(p, obj.Slot(i), word); err != nil {
				return fmt.Errorf("slot %d of the object at %#x holds %#x while %#x is good: %w", i, obj, word, c.good, err)
			}
		}
	}
	return nil
}

func (c *collector) verifySlot(p *page.Page, slot mem.Addr, word uint64) error {
	target := c.Resolve(word)
	young := target != 0 && c.space.StampAt(target).Generation() == page.Young
	switch {
	case target != 0 && word&oldColours == 0, young && word&youngColours == 0:
		return errors.New("it lacks a remapped colour")
	case p.Age.Generation() == page.Young, p.Age == page.Promoted && slot >= p.Scanned:
		return nil
	case !c.young.marking && c.old.joint == 0 && word&storedColours != 0 && !c.isStored(word):
		return errors.New("marking has left it an earlier cycle's stored colour")
	case (young || word&storedColours != 0) && !c.filling.bits.Has(slot) && !c.draining.bits.Has(slot):
		return errors.New("it is not remembered")
	}
	return nil
}
