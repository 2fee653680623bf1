package retainer

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Holder is a collector that has strong roots of its own, such as toggle
// references.
type Holder interface {
	// HeldObjects visits their objects, in a pause, and changes nothing.
	HeldObjects(visit func(obj mem.Addr))
}

// Hoarder is an Allocator whose newest objects the collector's Walk finds only
// after Retire.
type Hoarder interface {
	// WalkUnretired visits those objects, in a pause, and changes nothing.
	WalkUnretired(visit func(obj mem.Addr))
}

// root is an address, and the label that it gives to its object.
type root struct {
	addr  mem.Addr
	label setID
}

func (w *walker) addRoots() {
	h, system := w.heap, w.sets.single(System)
	w.ambiguous.Clear()
	for _, t := range h.Mutators() {
		w.addThread(t)
	}
	for _, slots := range h.Globals.Ranges(nil) {
		for slot := slots.Start; slot < slots.End; slot += mem.Word {
			if obj := w.target(slot); obj != 0 {
				w.add(obj, w.sets.single("global "+w.globalName(slot)))
			}
		}
	}
	for _, slots := range h.Refs.Pending.Ranges(h.Refs.Ready.Ranges(h.Handles.Ranges(nil))) {
		w.addSlots(slots, system)
	}
	if holder, ok := h.Collector.(Holder); ok {
		holder.HeldObjects(func(obj mem.Addr) { w.add(obj, system) })
	}
	h.EachPin(func(word mem.Addr, cause vm.PinCause) {
		switch cause {
		case vm.PinOther:
			w.add(word, system)
		case vm.PinStatic:
			w.ambiguous.Push(root{word, system})
		case vm.PinStack: // addThread has charged it to its thread
		}
	})
	w.addAmbiguous()
}

// addThread adds a thread's stack, which also holds what the thread waits on.
func (w *walker) addThread(t *vm.Thread) {
	h, label := w.heap, w.sets.single(t.Name)
	for chunk := t.TopChunk(); chunk != nil; chunk = chunk.Below {
		for slots := t.Slots(chunk); slots.Size() > 0; slots.Start += mem.Word {
			w.add(h.ResolveLocal(chunk, h.Memory.Load(slots.Start)), label)
		}
	}
	for _, word := range t.Ambiguous {
		if h.Objects.Contains(word) {
			w.ambiguous.Push(root{word, label})
		}
	}
}

// addAmbiguous adds the objects that the words in ambiguous point into.
func (w *walker) addAmbiguous() {
	words := w.ambiguous.Items
	if len(words) == 0 {
		return
	}
	slices.SortFunc(words, func(a, b root) int { return cmp.Compare(a.addr, b.addr) })
	w.walkHeap(func(obj mem.Addr) {
		end := obj.Plus(object.Load(w.heap.Memory, obj).Size())
		i, _ := slices.BinarySearchFunc(words, obj, func(r root, a mem.Addr) int { return cmp.Compare(r.addr, a) })
		for ; i < len(words) && words[i].addr < end; i++ {
			w.add(obj, words[i].label)
		}
	})
}

// walkHeap visits all objects. Retiring the threads' buffers would change what
// the collector does next, so their unused parts only look filled meanwhile.
func (w *walker) walkHeap(visit func(obj mem.Addr)) {
	h := w.heap
	overwritten := map[mem.Addr]uint64{}
	for _, t := range h.Mutators() {
		if unused := t.Buffer(); unused.Size() > 0 {
			overwritten[unused.Start] = h.Memory.Load(unused.Start)
			object.Fill(h.Memory, unused)
		}
		if hoarder, ok := t.Allocator.(Hoarder); ok {
			hoarder.WalkUnretired(visit)
		}
	}
	h.Collector.Walk(visit)
	for addr, word := range overwritten {
		h.Memory.Store(addr, word)
	}
}

// addFinalizable adds the finalizable objects that nothing has reached, which
// the collector must keep for their finalizers.
func (w *walker) addFinalizable() {
	system := w.sets.single(System)
	for _, slots := range w.heap.Refs.Finalizable.Ranges(nil) {
		for slot := slots.Start; slot < slots.End; slot += mem.Word {
			if obj := w.target(slot); obj != 0 && w.table.at(obj).set() == empty {
				w.add(obj, system)
			}
		}
	}
}
