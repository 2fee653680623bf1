package main

import "github.com/gcfarm/gcfarm/gcengine"

// A weak table is a vector of buckets, each a list of ephemerons. An entry lasts as
// long as its key, and is found by the key's identity hash, since addresses change.

// The arguments of weak-ref and weak-set!.
const weakTable, weakKey, weakValue = 0, 1, 2

func (in *interpreter) bucketOf(a arguments) int {
	hash := in.m.IdentityHash(a.ref(weakKey))
	return int(hash) % in.m.Len(a.ref(weakTable))
}

// weakRef returns the newest value of a key, or Nil. On its way it unlinks the
// entries that the collector has cleared.
func (in *interpreter) weakRef(a arguments) (found gcengine.Ref) {
	m, slot := in.m, in.bucketOf(a)
	// The link to the next entry is in the table at first, and then in a pair.
	const holder, key, value = 0, 1, 2
	table, wanted := a.ref(weakTable), a.ref(weakKey)
	f := m.Enter(3)
	f.Set(holder, table)
	f.Set(key, wanted)
	for m.Load(f.Get(holder), slot) != gcengine.Nil {
		k, v := m.Ephemeron(m.Load(m.Load(f.Get(holder), slot), car))
		link := m.Load(f.Get(holder), slot)
		if k == gcengine.Nil {
			m.Store(f.Get(holder), slot, m.Load(link, cdr))
			continue
		}
		if k == f.Get(key) && f.Get(value) == gcengine.Nil {
			f.Set(value, v)
		}
		f.Set(holder, link)
		slot = cdr
	}
	found = f.Get(value)
	m.Leave(f)
	return found
}

func (in *interpreter) weakSet(a arguments) gcengine.Ref {
	m, slot := in.m, in.bucketOf(a)
	entry := m.NewEphemeron(a.ref(weakKey), a.ref(weakValue))
	link := m.NewPair(in.pair, entry, m.Load(a.ref(weakTable), slot))
	m.Store(a.ref(weakTable), slot, link)
	return gcengine.Nil
}
