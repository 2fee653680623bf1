package forward

import (
	"math"
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Arena supplies the tables of one relocation set. It keeps its memory from
// cycle to cycle, since mapping it anew costs more than filling it.
type Arena struct {
	account *mem.Account
	halved  uint8
	// rest is the part of words that no table has.
	words, rest []uint64
}

// NewArena returns an arena for tables of addresses below end.
func NewArena(account *mem.Account, end mem.Addr) *Arena {
	a := &Arena{account: account}
	if end/mem.Word <= math.MaxUint32 {
		a.halved = 1
	}
	return a
}

// Size returns the bytes of the table for a page with the given live map.
func (a *Arena) Size(live []uint64) mem.Size {
	objects := 0
	for _, word := range live {
		objects += bits.OnesCount64(word)
	}
	return mem.Size(2*len(live)+a.cells(objects)) * mem.Word
}

func (a *Arena) cells(objects int) int { return (objects + int(a.halved)) >> a.halved }

// Reset takes back all tables, which no thread may still be using, and makes
// room for new ones of size bytes in all. It grows ahead of need up to limit.
func (a *Arena) Reset(size, limit mem.Size) {
	if size > mem.Size(len(a.words))*mem.Word {
		mem.Free(a.account, a.words)
		a.words = mem.Alloc[uint64](a.account, int(max(size, min(2*size, limit))/mem.Word))
	}
	a.rest = a.words
}

// New returns an empty table for a page with the given live map.
func (a *Arena) New(live []uint64) Table {
	t, objects := Table{groups: a.take(2 * len(live)), halved: a.halved}, 0
	for i, word := range live {
		t.groups[2*i] = uint64(objects)<<groupSize | word&math.MaxUint32
		t.groups[2*i+1] = uint64(objects+bits.OnesCount32(uint32(word)))<<groupSize | word>>groupSize
		objects += bits.OnesCount64(word)
	}
	t.cells = a.take(a.cells(objects))
	clear(t.cells)
	return t
}

func (a *Arena) take(n int) (words []uint64) {
	words, a.rest = a.rest[:n], a.rest[n:]
	return words
}
