package retainer

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// state is what a census knows of one object: its set, and three flags.
type state uint32

const (
	// queued marks an object that is on the work stack.
	queued state = 1 << (31 - iota)
	// scanned marks one that has left it at least once.
	scanned
	// keyed marks the key of a reachable ephemeron.
	keyed

	setMask = keyed - 1
)

func (s state) set() setID { return setID(s & setMask) }

// pageSpan is the heap memory that one page of a table covers.
const pageSpan = 16 * mem.KiB

const pageStates = int(pageSpan / mem.Word)

// table holds a state for each word of the heap. Only the spans in which a
// census meets an object get a page.
type table struct {
	account *mem.Account
	// directory holds 1 + the index in pages of each span's page, or 0.
	directory []uint32
	pages     []page
}

type page struct {
	states []state
	start  mem.Addr
}

func newTable(account *mem.Account, end mem.Addr) table {
	return table{account: account, directory: mem.Alloc[uint32](account, int(mem.Size(end)/pageSpan)+1)}
}

// at returns the state of obj, which stays in place until drain.
func (t *table) at(obj mem.Addr) *state {
	entry := &t.directory[mem.Size(obj)/pageSpan]
	if *entry == 0 {
		t.pages = append(t.pages, page{mem.Alloc[state](t.account, pageStates), obj &^ mem.Addr(pageSpan-1)})
		*entry = uint32(len(t.pages))
	}
	return &t.pages[*entry-1].states[mem.Size(obj)%pageSpan/mem.Word]
}

// drain visits each object that has a set, and leaves the table empty.
func (t *table) drain(visit func(obj mem.Addr, set setID)) {
	for _, p := range t.pages {
		for i, s := range p.states {
			if s.set() != empty {
				visit(p.start+mem.Addr(i)*mem.Word, s.set())
			}
		}
		t.directory[mem.Size(p.start)/pageSpan] = 0
		mem.Free(t.account, p.states)
	}
	t.pages = t.pages[:0]
}
