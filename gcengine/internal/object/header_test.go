package object

import (
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

func TestHeadersKeepTheirFieldsApart(t *testing.T) {
	slots := rapid.OneOf(rapid.SampledFrom([]int{0, 33, 65, MaxSlots}), rapid.IntRange(0, MaxSlots))
	rapid.Check(t, func(t *rapid.T) {
		types, refs, words := NewTable(), slots.Draw(t, "refs"), slots.Draw(t, "words")
		length, age := rapid.IntRange(0, MaxLength-16).Draw(t, "length"), rapid.IntRange(0, MaxAge).Draw(t, "age")
		for _, c := range []struct {
			shape               Header
			length, refs, bytes int
		}{
			{RecordShape(refs, words), 0, refs, 8 * (refs + words)},
			{RefArray, length, length, 8 * length},
			{RawArray, length, 0, (length + 7) / 8 * 8},
		} {
			h, err := types.Add("T", c.shape, 0)
			if err != nil {
				t.Fatal(err)
			}
			h = h.WithLength(c.length) + Header(age)*AgeUnit
			if h.Refs() != c.refs || h.Size() != mem.Size(8+c.bytes) || h.Age() != age || int(h.Type()) != len(types.All())-1 {
				t.Errorf("%#x has %d references, %d bytes, age %d and type %d", h, h.Refs(), h.Size(), h.Age(), h.Type())
			}
			if !types.Valid(h) || types.Valid(h|Forwarded) || types.Valid(0) || types.Valid(mem.PoisonWord) {
				t.Errorf("Valid is wrong about %#x, forwarding, zero or poison", h)
			}
		}
	})
}

func TestTheTableOfTypesEnds(t *testing.T) {
	types := NewTable()
	for id := len(types.All()); id <= MaxTypes; id++ {
		if h, err := types.Add("T", RawArray, 0); (err != nil) != (id == MaxTypes) || err == nil && int(h.Type()) != id {
			t.Fatalf("type %d gives %#x, %v", id, h, err)
		}
	}
}
