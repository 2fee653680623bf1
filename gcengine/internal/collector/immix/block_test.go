package immix

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

func TestHolesAreTheRunsOfUnmarkedLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		marks, density := make([]uint8, linesPerBlock), random.Float64()
		var want []mem.Range
		b := block{start: mem.Addr(blockSize)}
		for line := range marks {
			switch {
			case random.Float64() < density*density:
				marks[line] = 1
			case line > 0 && marks[line-1] == 0:
				want[len(want)-1].End += mem.Addr(lineSize)
			default:
				want = append(want, b.stretch(line, line+1))
			}
		}
		b.free = packLines(marks).not()
		if holes, _ := b.survey(); holes != len(want) {
			t.Fatalf("%v has %d holes, not %d", marks, len(want), holes)
		}
		for len(want) > 0 {
			size, first := 1+mem.Size(random.Uint64N(uint64(want[random.IntN(len(want))].Size()))), 0
			for want[first].Size() < size {
				first++
			}
			if hole := b.takeHole(size); hole != want[first] {
				t.Fatalf("the first hole of %d bytes in %v is %#x, not %#x", size, marks, want[first], hole)
			}
			want = slices.Delete(want, first, first+1)
		}
		if b.free != (lineSet{}) || b.marked() != packLines(marks) {
			t.Fatalf("after all holes of %v were taken, %x is free and %x marked", marks, b.free, b.marked())
		}
	}
}
