package cycler

import (
	"iter"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Spill keeps mark logs small however far the mutators outrun the marker. An object
// that finds its log full gets a bit here, which the marker must read whenever it has
// taken a full log.
type Spill struct {
	// Limit is the length of a full log.
	Limit int
	// bits is made on first use.
	bits func() mem.Bitmap
	end  mem.Addr
}

// LeastLogLimit is the smallest Limit.
const LeastLogLimit = 1024

// NewSpill returns an empty spill, which is charged to logs.
func NewSpill(h *vm.Heap, logs *mem.Account) *Spill {
	return &Spill{
		Limit: max(int(h.Objects.Size()/(8*mem.KiB)), LeastLogLimit), end: h.Objects.End,
		bits: sync.OnceValue(func() mem.Bitmap { return mem.NewBitmap(logs, h.Objects.End) }),
	}
}

// Log adds an object to a log, under the lock by which the marker takes that log.
func (s *Spill) Log(log *mem.Vector[mem.Addr], obj mem.Addr) {
	if log.Len() < s.Limit {
		log.Push(obj)
	} else {
		s.bits().Claim(obj)
	}
}

// Take removes and yields the objects that a marker wants. It calls trace now and
// then, or they would all be gray at once.
func (s *Spill) Take(wants func(mem.Addr) bool, trace func()) iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		bits, taken := s.bits(), 0
		for obj := bits.Next(0, s.end); obj < s.end; obj = bits.Next(obj+mem.Word, s.end) {
			if !wants(obj) {
				continue
			}
			if bits.Release(obj); !yield(obj) {
				return
			}
			if taken++; taken%s.Limit == 0 {
				trace()
			}
		}
	}
}
