package retainer

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// walker computes retainer sets as a fixed point. A plain object passes its set
// on to what it refers to, again whenever that set grows. A retainer passes on
// its own label, once.
type walker struct {
	heap       *vm.Heap
	globalName func(slot mem.Addr) string
	types      []object.Type

	sets  *sets
	table table
	work  mem.Vector[mem.Addr]
	// typeSets holds the set of the label of each retainer type met so far.
	typeSets []setID
	// values holds the values of reachable ephemerons, chained by key, and
	// lastValue 1 + the index at which each key's chain starts.
	values    mem.Vector[chained]
	lastValue map[mem.Addr]uint32
	// ambiguous holds the roots that may point anywhere into an object.
	ambiguous mem.Vector[root]
}

type chained struct {
	value mem.Addr
	next  uint32
}

func newWalker(h *vm.Heap, globalName func(slot mem.Addr) string) *walker {
	account := h.Meta.Account("retainers")
	return &walker{
		heap: h, globalName: globalName,
		sets: newSets(h.Options.Int("retainer-set-max")), table: newTable(account, h.Objects.End),
		work: mem.NewVector[mem.Addr](account), values: mem.NewVector[chained](account),
		lastValue: map[mem.Addr]uint32{}, ambiguous: mem.NewVector[root](account),
	}
}

// walk takes a census, in a pause.
func (w *walker) walk() []Set {
	w.types = w.heap.Types.All()
	w.sets.reset()
	w.typeSets = append(w.typeSets[:0], make([]setID, len(w.types))...)
	w.values.Clear()
	clear(w.lastValue)

	w.addRoots()
	w.propagate()
	w.addFinalizable()
	w.propagate()
	return w.tally()
}

// add adds labels to the set of obj, which may be nil.
func (w *walker) add(obj mem.Addr, labels setID) {
	if !w.heap.Objects.Contains(obj) {
		return
	}
	s := w.table.at(obj)
	if set := w.sets.union(s.set(), labels); set != s.set() {
		if *s&queued == 0 {
			w.work.Push(obj)
		}
		*s = *s&^setMask | state(set) | queued
	}
}

func (w *walker) target(slot mem.Addr) mem.Addr { return w.heap.Resolve(w.heap.Memory.Load(slot)) }

func (w *walker) addSlots(slots mem.Range, labels setID) {
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		if word := w.heap.Memory.Load(slot); word != 0 {
			w.add(w.heap.Resolve(word), labels)
		}
	}
}

func (w *walker) propagate() {
	for w.work.Len() > 0 {
		obj := w.work.Pop()
		s, h := w.table.at(obj), object.Load(w.heap.Memory, obj)
		if !w.heap.Types.Valid(h) || obj.Plus(h.Size()) > w.heap.Objects.End {
			// An ambiguous word can point at a dead object, whose slots dangle.
			*s &^= setMask | queued
			continue
		}
		before := *s
		*s = before&^queued | scanned

		strong := mem.Range{Start: obj.Slot(h.WeakSlots()), End: h.Slots(obj).End}
		if w.types[h.Type()].Flags&object.Retainer == 0 {
			w.addSlots(strong, before.set())
		} else if before&scanned == 0 {
			w.addSlots(strong, w.typeSet(h.Type()))
		}
		if h.Type() == object.Ephemeron && before&scanned == 0 {
			w.addEphemeron(obj)
		}
		if before&keyed != 0 {
			for i := w.lastValue[obj]; i != 0; i = w.values.Items[i-1].next {
				w.add(w.values.Items[i-1].value, before.set())
			}
		}
	}
}

func (w *walker) typeSet(id object.TypeID) setID {
	if w.typeSets[id] == empty {
		w.typeSets[id] = w.sets.single(w.types[id].Name)
	}
	return w.typeSets[id]
}

// addEphemeron gives an ephemeron's value the set of its key, now and later.
func (w *walker) addEphemeron(ephemeron mem.Addr) {
	key, value := w.target(ephemeron.Slot(object.KeySlot)), w.target(ephemeron.Slot(object.ValueSlot))
	if !w.heap.Objects.Contains(key) {
		return
	}
	w.values.Push(chained{value, w.lastValue[key]})
	w.lastValue[key] = uint32(w.values.Len())
	s := w.table.at(key)
	if *s |= keyed; s.set() != empty {
		w.add(value, s.set())
	}
}

// tally adds up the objects by set and type, and empties the table.
func (w *walker) tally() []Set {
	type class struct {
		set setID
		typ object.TypeID
	}
	shares := map[class]*Share{}
	// Neighbours are mostly of a few classes, which spares the map.
	var recent [64]struct {
		class
		share *Share
	}
	w.table.drain(func(obj mem.Addr, set setID) {
		h := object.Load(w.heap.Memory, obj)
		c := class{set, h.Type()}
		r := &recent[(uint(c.set)*11+uint(c.typ))%uint(len(recent))]
		if r.class != c {
			if shares[c] == nil {
				shares[c] = &Share{Type: w.types[c.typ].Name}
			}
			r.class, r.share = c, shares[c]
		}
		r.share.Bytes += int64(h.Size())
		r.share.Objects++
	})

	sets := make([]Set, len(w.sets.members))
	for c, share := range shares {
		sets[c.set].Labels = w.sets.members[c.set]
		sets[c.set].include(*share)
	}
	sets = slices.Clone(slices.DeleteFunc(sets, func(s Set) bool { return s.Objects == 0 }))
	for i := range sets {
		sets[i].Types = byFallingSize(sets[i].Types)
	}
	slices.SortFunc(sets, func(a, b Set) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), slices.Compare(a.Labels, b.Labels)) })
	return sets
}

func (s *Set) include(share Share) {
	s.Bytes += share.Bytes
	s.Objects += share.Objects
	s.Types = append(s.Types, share)
}

// byFallingSize sorts shares, and joins those of types that have the same name.
func byFallingSize(shares []Share) []Share {
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Compare(a.Type, b.Type) })
	joined := shares[:1]
	for _, share := range shares[1:] {
		if last := &joined[len(joined)-1]; last.Type == share.Type {
			last.Bytes += share.Bytes
			last.Objects += share.Objects
		} else {
			joined = append(joined, share)
		}
	}
	slices.SortStableFunc(joined, func(a, b Share) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return joined
}
