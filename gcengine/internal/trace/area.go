package trace

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// Treatment says what a trace does with a stretch of the heap.
type Treatment uint8

// The treatments. With none, objects count as live and are not entered.
const (
	// Mark marks the objects here in place.
	Mark Treatment = 1 << iota
	// Move evacuates the objects here.
	Move
	// Age sends those evacuated from here to the Young buffer, one older,
	// until they reach the tenuring age.
	Age
	// Remember reports each slot elsewhere that ends up pointing here.
	Remember
	// Unrecorded exempts the slots here from Remember.
	Unrecorded

	interesting = Mark | Move | Remember
)

// Area gives a treatment to each granule of the heap.
type Area struct {
	table []Treatment
	shift uint8
}

// NewArea returns an area with granules of 1<<shift bytes, none of them treated,
// for the addresses below end. The granule of nil must stay untreated.
func NewArea(account *mem.Account, end mem.Addr, shift uint8) Area {
	return Area{table: mem.Alloc[Treatment](account, int(end>>shift)+1), shift: shift}
}

// Of returns the treatment at a heap address.
func (a Area) Of(addr mem.Addr) Treatment { return a.table[addr>>(a.shift&63)] }

// Set gives a treatment to the granules that r touches.
func (a Area) Set(r mem.Range, t Treatment) {
	if r.Size() > 0 {
		granules := a.table[r.Start>>a.shift : (r.End-1)>>a.shift+1]
		granules[0] = t
		for n := 1; n < len(granules); n *= 2 {
			copy(granules[n:], granules[:n])
		}
	}
}
