// Package roots manages reference slots outside objects: the chunks of root
// stacks, and tables of handles. They lie above the objects in the same address
// space, so tracers and barriers treat them as any other slot.
package roots

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// ChunkSize is the unit in which root slots are handed out and scanned.
const ChunkSize = 4 * mem.KiB

// SlotsCounter names the count of the slots that collections have been given.
const SlotsCounter = "gc.root_slots"

// Count returns the number of slots in ranges.
func Count(ranges []mem.Range) (slots int64) {
	for _, r := range ranges {
		slots += int64(r.Size() / mem.Word)
	}
	return slots
}

// Area hands out chunks of root slots. It is safe for concurrent use.
type Area struct {
	memory  mem.Memory
	account *mem.Account
	chunks  int

	mu     sync.Mutex
	unused mem.Range
	free   []mem.Addr
}

// NewArea returns an area over r.
func NewArea(m mem.Memory, r mem.Range, account *mem.Account) *Area {
	return &Area{memory: m, unused: r, account: account, chunks: int(r.Size() / ChunkSize)}
}

// Take returns a chunk of unspecified content, or 0 if none is left.
func (a *Area) Take() mem.Addr {
	a.mu.Lock()
	defer a.mu.Unlock()
	var chunk mem.Addr
	if n := len(a.free); n > 0 {
		chunk, a.free = a.free[n-1], a.free[:n-1]
	} else if chunk = a.unused.Take(ChunkSize); chunk == 0 {
		return 0
	}
	a.account.Charge(int64(ChunkSize))
	return chunk
}

// Give takes a chunk back.
func (a *Area) Give(chunk mem.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.free = append(a.free, chunk)
	a.account.Charge(-int64(ChunkSize))
}
