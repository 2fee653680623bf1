package forward

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Arena supplies the tables of one relocation set. It keeps its memory from
// cycle to cycle, since mapping it anew costs more than filling it.
type Arena struct {
	account   *mem.Account
	blockSize int
	blocks    [][]atomic.Uint64
	// The first taken blocks are in use, and rest is what the last has left.
	taken int
	rest  []atomic.Uint64
}

// NewArena returns an arena for tables of at most so many objects.
func NewArena(account *mem.Account, mostObjects int) *Arena {
	return &Arena{account: account, blockSize: Size(mostObjects)}
}

// New returns an empty table for so many objects.
func (a *Arena) New(objects int) Table {
	size := Size(objects)
	if len(a.rest) < size {
		if a.taken == len(a.blocks) {
			a.blocks = append(a.blocks, mem.Alloc[atomic.Uint64](a.account, a.blockSize))
		}
		a.rest = a.blocks[a.taken]
		a.taken++
	}
	t := Table{a.rest[:size]}
	a.rest = a.rest[size:]
	clear(t.entries)
	return t
}

// Reset takes back all tables. No thread may still be using one.
func (a *Arena) Reset() { a.taken, a.rest = 0, nil }
