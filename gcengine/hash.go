package gcengine

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// IdentityHash returns a number that stays the same for as long as obj lives,
// wherever it moves. It does not keep obj alive. Hashes are evenly spread, and
// depend only on the order in which a round first asks for them, so one thread gets
// the same ones on every collector. obj is not Nil. It is a safepoint.
//
// The first call for an object takes about 40 bytes of a side table. Objects that
// are never asked for cost nothing.
func (m *Mutator) IdentityHash(obj Ref) uint32 {
	m.t.Header(mem.Addr(obj))
	m.Push(obj)
	m.Lock(&m.round.hashing)
	defer m.round.hashing.Unlock()
	return m.round.hashes.Hash(&m.t, mem.Addr(m.Pop()))
}
