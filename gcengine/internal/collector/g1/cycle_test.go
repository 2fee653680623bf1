package g1_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// scene is a mutator that steps a collector through its cycle.
type scene struct {
	t            *testing.T
	h            *gcengine.Heap
	m            *gcengine.Mutator
	breakpoints  *heaptest.Breakpoints
	held         *heaptest.Hold
	nodes, bytes gcengine.Type
}

// A node has two references, and then its number.
const numberSlot = 2

func addr(obj gcengine.Ref) mem.Addr { return mem.Addr(obj) }

func newScene(t *testing.T, h *gcengine.Heap, m *gcengine.Mutator) *scene {
	return &scene{
		t: t, h: h, m: m,
		nodes: m.Define(gcengine.TypeSpec{Name: "node", Refs: numberSlot, Words: 1}),
		bytes: m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray}),
	}
}

// play runs body on a verified heap in which each young pause starts a cycle if
// anything is old and none is on.
func play(t *testing.T, options string, body func(s *scene, m *gcengine.Mutator)) {
	h := heaptest.New(t, "g1", "ihop=0% adaptive-ihop=false", options)
	heaptest.Inline(t, h)
	breakpoints := heaptest.NewBreakpoints(t, h)
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		s := newScene(t, h, m)
		s.breakpoints = breakpoints
		body(s, m)
	})
}

func (s *scene) node(number uint64) gcengine.Root {
	obj := s.m.New(s.nodes)
	s.m.SetWord(obj, numberSlot, number)
	return s.m.NewHandle(obj)
}

func (s *scene) weak(referent gcengine.Root) gcengine.Root {
	return s.m.NewHandle(s.m.NewReference(gcengine.Weak, s.m.Get(referent), gcengine.Nil, gcengine.Nil))
}

// runTo takes the cycle to a breakpoint, and starts it if none is held.
func (s *scene) runTo(breakpoint string) {
	s.t.Helper()
	next := s.breakpoints.Hold("g1." + breakpoint)
	if s.held == nil {
		s.m.CollectYoung()
	} else {
		s.held.Release()
	}
	next.Await(s.m)
	if s.held = next; breakpoint == "cycle-end" {
		next.Release()
		s.held = nil
	}
}

func (s *scene) check(obj gcengine.Ref, number uint64) {
	s.t.Helper()
	if obj == gcengine.Nil || s.m.Word(obj, numberSlot) != number {
		s.t.Fatalf("node %d is lost", number)
	}
}

func (s *scene) expect(counter string, want int64) {
	s.t.Helper()
	if got := heaptest.Counter(s.t, s.h, counter); got != want {
		s.t.Errorf("%s is %d, want %d", counter, got, want)
	}
}

// The only reference to an old object moves into a young one, which the marker
// never scans, on a thread that then exits.
func TestOverwrittenReferenceIsMarked(t *testing.T) {
	overwrittenReferenceIsMarked(t, func(m *gcengine.Mutator, obj gcengine.Ref) { m.Store(obj, 0, gcengine.Nil) })
	overwrittenReferenceIsMarked(t, func(m *gcengine.Mutator, obj gcengine.Ref) { m.CompareAndSwap(obj, 0, m.Load(obj, 0), gcengine.Nil) })
	overwrittenReferenceIsMarked(t, func(m *gcengine.Mutator, obj gcengine.Ref) { m.Fill(obj, 0, 1, gcengine.Nil) })
}

func overwrittenReferenceIsMarked(t *testing.T, overwrite func(*gcengine.Mutator, gcengine.Ref)) {
	play(t, "", func(s *scene, m *gcengine.Mutator) {
		parent, child := s.node(1), s.node(2)
		m.Store(m.Get(parent), 0, m.Get(child))
		m.Release(child)
		m.Collect()
		s.runTo("mark")
		young := s.node(3)
		m.Block(gcengine.Nil, heaptest.Go(t, s.h, func(m *gcengine.Mutator) {
			m.Store(m.Get(young), 0, m.Load(m.Get(parent), 0))
			overwrite(m, m.Get(parent))
		}))
		s.runTo("cycle-end")
		s.check(m.Load(m.Get(young), 0), 2)
		s.expect("g1.mark_cycles", 1)
	})
}

func TestSurvivorsAreScannedBeforeTheyMove(t *testing.T) {
	play(t, "", func(s *scene, m *gcengine.Mutator) {
		tenured := s.node(1)
		m.Collect()
		young := s.node(2)
		m.Store(m.Get(young), 0, m.Get(tenured))
		m.Release(tenured)
		s.runTo("mark")
		m.CollectYoung()
		s.runTo("cycle-end")
		s.check(m.Load(m.Get(young), 0), 1)
	})
}

func TestReferentReadDuringMarking(t *testing.T) {
	for _, c := range []struct {
		readAt     string
		precleaned int64
	}{{"preclean", 1}, {"remark", 0}} {
		play(t, "", func(s *scene, m *gcengine.Mutator) {
			read, unread := s.node(1), s.node(2)
			readRef, unreadRef := s.weak(read), s.weak(unread)
			m.Collect()
			m.Release(read)
			m.Release(unread)
			s.runTo(c.readAt)
			young := s.node(3)
			referent := m.Referent(m.Get(readRef))
			m.Store(m.Get(young), 0, referent)
			// A pause passes the referent to the marker, and leaves its lists alone.
			m.CollectYoung()
			if c.readAt == "preclean" {
				s.expect("refs.precleaned", 0)
			}
			s.runTo("cycle-end")
			s.check(m.Referent(m.Get(readRef)), 1)
			if m.Referent(m.Get(unreadRef)) != gcengine.Nil {
				t.Error("the cycle did not clear a reference to a dead object")
			}
			s.expect("refs.precleaned", c.precleaned)
			s.expect("refs.weak.cleared", 1)
		})
	}
}

func TestDiscoveryModes(t *testing.T) {
	for mode, wantCleared := range map[string]bool{"reference": false, "referent": true} {
		play(t, "ihop=100% max-tenuring=1 ref-discovery="+mode, func(s *scene, m *gcengine.Mutator) {
			// The API makes no reference that is older than its referent.
			ref := s.weak(s.node(1))
			m.Collect()
			young, thread := s.node(2), heaptest.Thread(m)
			thread.Store(addr(m.Get(ref)), addr(m.Get(ref)).Slot(0), addr(m.Get(young)))
			m.Release(young)
			m.CollectYoung()
			if cleared := m.Referent(m.Get(ref)) == gcengine.Nil; cleared != wantCleared {
				t.Errorf("%s: an old reference to a dead young object is cleared: %t", mode, cleared)
			}
		})
	}
}

func TestFullCollectionAbandonsTheCycle(t *testing.T) {
	for _, breakpoint := range []string{"mark", "preclean", "remark", "scrub", "cleanup"} {
		play(t, "", func(s *scene, m *gcengine.Mutator) {
			garbage, kept, dropped := s.node(0), s.node(1), s.node(2)
			keptRef, droppedRef := s.weak(kept), s.weak(dropped)
			m.Collect()
			m.Release(garbage)
			m.Release(dropped)
			s.runTo(breakpoint)
			m.Collect()
			s.runTo("cycle-end")
			s.expect("g1.abandoned_cycles", 1)
			s.expect("g1.mark_cycles", 0)

			s.runTo("cycle-end")
			s.expect("g1.mark_cycles", 1)
			s.check(m.Referent(m.Get(keptRef)), 1)
			if m.Referent(m.Get(droppedRef)) != gcengine.Nil {
				t.Errorf("abandoned at %s: a dead referent survived", breakpoint)
			}
		})
	}
}

func TestADaemonThatLosesTheRaceForAPauseAddsNone(t *testing.T) {
	for _, pause := range []string{"remark", "cleanup"} {
		play(t, "", func(s *scene, m *gcengine.Mutator) {
			s.node(1)
			m.Collect()
			s.runTo(pause)
			before := len(s.h.Stats().Pauses)
			s.runTo("stop")
			end := s.breakpoints.Hold("g1.cycle-end")
			s.held.Overtake(m, m.Collect)
			end.Await(m)
			if pauses := s.h.Stats().Pauses[before:]; len(pauses) != 1 {
				t.Errorf("the cycle, abandoned before its %s, ended with the pauses %v", pause, pauses)
			}
		})
	}
}

// Until it is scrubbed, a dead object points into a freed region. Neither the card
// that it shares with a live one nor an ambiguous word may lead there.
func TestDeadObjectsBeforeScrubbing(t *testing.T) {
	play(t, "", func(s *scene, m *gcengine.Mutator) {
		dead, live := s.node(1), s.node(2)
		array := m.NewArray(s.bytes, 1<<20)
		m.Store(m.Get(dead), 0, array)
		m.Collect()
		word := uint64(m.Get(dead))
		m.Release(dead)
		s.runTo("scrub")
		if used := s.h.Stats().UsedBytes; used >= 1<<20 {
			t.Fatalf("remark left %d bytes in use", used)
		}
		pin, young := m.PinAmbiguous(word), s.node(3)
		m.Store(m.Get(live), 0, m.Get(young))
		m.Release(young)
		m.CollectYoung()
		s.check(m.Load(m.Get(live), 0), 3)
		m.Collect()
		m.Unpin(pin)
		s.runTo("cycle-end")
	})
}

func TestMixedPauseLeavesPinnedRegions(t *testing.T) {
	play(t, "", func(s *scene, m *gcengine.Mutator) {
		const every = 1024
		var nodes, arrays []gcengine.Root
		for i := range uint64(2 * every) {
			arrays = append(arrays, m.NewHandle(m.NewArray(s.bytes, 1024)))
			nodes = append(nodes, s.node(i))
		}
		m.Collect()
		for _, array := range arrays {
			m.Release(array)
		}
		pinned := m.Get(nodes[every])
		m.Pin(pinned)
		s.runTo("cycle-end")
		before := s.h.Stats().UsedBytes
		m.CollectYoung()
		s.expect("g1.mixed", 1)
		if after := s.h.Stats().UsedBytes; after > before/2 || m.Get(nodes[every]) != pinned {
			t.Errorf("the heap went from %d to %d bytes, and the pinned node from %#x to %#x", before, after, pinned, m.Get(nodes[every]))
		}
		for i, node := range nodes {
			s.check(m.Get(node), uint64(i))
		}
	})
}
