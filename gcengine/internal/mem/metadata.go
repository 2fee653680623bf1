package mem

import (
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	smallestRecord Size = 16
	// Requests up to largestRecord are rounded to a power of two and carved
	// from slabs. Larger ones get a mapping of their own.
	largestRecord = 32 * KiB
	slabSize      = 256 * KiB
	// After so many slabs, the next ones get huge pages.
	smallSlabs = 16
	// spareLimit bounds the freed mappings that are kept for reuse.
	spareLimit = 16 * MiB
)

// Metadata allocates side structures outside Go's heap and charges each to its
// kind. It is safe for concurrent use.
type Metadata struct {
	// Pages is for large mappings. Set it before the first.
	Pages Pages

	mu       sync.Mutex
	accounts map[string]*Account
	total    Account
	records  [16][]unsafe.Pointer // freed records, by log2 of their size
	slab     []byte
	slabs    int
	inUse    map[unsafe.Pointer][]byte
	spare    map[Size][][]byte
	spareSum Size
}

// Account is the metadata of one kind.
type Account struct {
	owner      *Metadata
	used, peak atomic.Int64
}

// NewMetadata returns an empty allocator.
func NewMetadata() *Metadata {
	return &Metadata{accounts: map[string]*Account{}, inUse: map[unsafe.Pointer][]byte{}, spare: map[Size][][]byte{}}
}

// Account returns the account of a kind, such as "cards".
func (m *Metadata) Account(kind string) *Account {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.accounts[kind] == nil {
		m.accounts[kind] = &Account{owner: m}
	}
	return m.accounts[kind]
}

// Report adds the peak of each kind that was used, and the peak of their sum,
// to a set of counters.
func (m *Metadata) Report(counters map[string]int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for kind, a := range m.accounts {
		if peak := a.peak.Load(); peak > 0 {
			counters["metadata."+kind+".peak_bytes"] = peak
		}
	}
	counters["metadata.peak_bytes"] = m.total.peak.Load()
}

// Reset frees everything at once, and keeps the pages for the next round.
func (m *Metadata) Reset() {
	for _, b := range m.inUse {
		m.keep(b)
	}
	clear(m.inUse)
	clear(m.accounts)
	m.total.used.Store(0)
	m.total.peak.Store(0)
	m.records, m.slab, m.slabs = [16][]unsafe.Pointer{}, nil, 0
}

// Release returns all memory to the system.
func (m *Metadata) Release() {
	m.Reset()
	for _, list := range m.spare {
		for _, b := range list {
			unmapBytes(b)
		}
	}
	clear(m.spare)
}

// Charge records n more bytes, or fewer if n is negative. Alloc and Free call
// it; call it directly only for a structure that lives elsewhere.
func (a *Account) Charge(n int64) {
	a.add(n)
	a.owner.total.add(n)
}

// Used returns the bytes now charged.
func (a *Account) Used() int64 { return a.used.Load() }

func (a *Account) add(n int64) {
	used := a.used.Add(n)
	for peak := a.peak.Load(); used > peak && !a.peak.CompareAndSwap(peak, used); {
		peak = a.peak.Load()
	}
}

// Alloc returns n zero elements. Go's collector does not see them, so T must
// hold no pointer into Go's heap.
func Alloc[T any](a *Account, n int) []T {
	if n == 0 {
		return nil
	}
	var element T
	size := rounded(Size(n) * Size(unsafe.Sizeof(element)))
	a.Charge(int64(size))
	p, dirty := a.owner.take(size)
	if dirty {
		clear(unsafe.Slice((*byte)(p), size))
	}
	return unsafe.Slice((*T)(p), n)
}

// Free takes back a slice from Alloc, which must have its original capacity.
func Free[T any](a *Account, s []T) {
	if cap(s) == 0 {
		return
	}
	size := rounded(Size(cap(s)) * Size(unsafe.Sizeof(s[0])))
	a.Charge(-int64(size))
	a.owner.give(unsafe.Pointer(unsafe.SliceData(s)), size)
}

func rounded(n Size) Size {
	if n > largestRecord {
		return n.AlignUp(4 * KiB)
	}
	return max(smallestRecord, 1<<bits.Len64(uint64(n-1)))
}

func (m *Metadata) take(size Size) (p unsafe.Pointer, dirty bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if size > largestRecord {
		b, dirty := m.mapping(size)
		return unsafe.Pointer(&b[0]), dirty
	}
	if free := &m.records[bits.TrailingZeros64(uint64(size))]; len(*free) > 0 {
		p, *free = (*free)[len(*free)-1], (*free)[:len(*free)-1]
		return p, true
	}
	if Size(len(m.slab)) < size {
		next := slabSize
		if m.slabs++; m.slabs > smallSlabs {
			next = 2 * hugePage
		}
		m.slab, _ = m.mapping(next)
	}
	p, m.slab = unsafe.Pointer(&m.slab[0]), m.slab[size:]
	return p, true
}

func (m *Metadata) mapping(size Size) (b []byte, dirty bool) {
	if list := m.spare[size]; len(list) > 0 {
		b, dirty = list[len(list)-1], true
		m.spare[size] = list[:len(list)-1]
		m.spareSum -= size
	} else {
		var err error
		if b, err = mapBytes(size); err != nil {
			// No collection can go on without its tables.
			panic(fmt.Sprintf("gcengine: mapping %d bytes of metadata: %v", size, err))
		}
		if size >= hugePage {
			advise(b, m.Pages)
		}
	}
	m.inUse[unsafe.Pointer(&b[0])] = b
	return b, dirty
}

func (m *Metadata) give(p unsafe.Pointer, size Size) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if size <= largestRecord {
		free := &m.records[bits.TrailingZeros64(uint64(size))]
		*free = append(*free, p)
		return
	}
	b := m.inUse[p]
	delete(m.inUse, p)
	if m.spareSum+size > spareLimit {
		unmapBytes(b)
		return
	}
	m.keep(b)
}

func (m *Metadata) keep(b []byte) {
	size := Size(len(b))
	m.spare[size] = append(m.spare[size], b)
	m.spareSum += size
}
