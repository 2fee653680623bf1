package workload

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// A session is immutable: a cell whose number counts its requests, followed by a
// list of history whose numbers derive from the session's index.
const (
	sessionObjects = 10
	historyCells   = sessionObjects - 1
)

func server() Workload {
	return Workload{
		Name:    "server",
		Summary: "Requests that arrive at a fixed rate and update shared sessions: latency in an open loop",
		Params: []gcengine.Option{
			{Name: "rate", Kind: option.Int, Default: "15000", Min: 1, Max: 1e9, Help: "Requests that arrive at each thread in a second"},
			{Name: "requests", Kind: option.Int, Default: "30000", Min: 1, Max: 1e8, Help: "Timed requests of each thread"},
			{Name: "objects", Kind: option.Int, Default: "500000", Min: sessionObjects, Max: 2e9, Help: "Live objects in the shared sessions, 32 bytes each"},
			{Name: "garbage", Kind: option.Size, Default: "16KiB", Max: mostListBytes, Help: "Temporary objects of a request"},
		},
		DefaultHeap: engineHeap,
		Run:         runServer,
		Requests:    func(params Params) int { return params.Int("requests") },
		Checksum: perThread(func(params Params) (uint64, bool) {
			return uint64(params.Int("requests")) * (sumTo(int(params.Size("garbage"))/cellBytes) + sumTo(historyCells) + 1), true
		}),
	}
}

type sessions struct {
	table
	session, history, response gcengine.Type
}

func runServer(r *Round) error {
	var s sessions
	var opened time.Duration
	err := r.Serial(func(t *Thread) error {
		m := t.Mutator
		s = sessions{
			newTable(m, "server.Sessions", r.Params.Int("objects")/sessionObjects),
			defineCell(m, "server.Session"), defineCell(m, "server.History"), defineCell(m, "server.Response"),
		}
		for i := range s.size {
			s.swap(m, i, s.newSession(m, i))
		}
		opened = t.Now()
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.Parallel(func(t *Thread) error { s.serve(t, opened); return nil }); err != nil {
		return err
	}
	return r.Serial(func(t *Thread) (err error) {
		m := t.Mutator
		s.each(m, func(i int, session gcengine.Ref) {
			t.Checksum += m.Word(session, cellValue)
			if r.Thorough && readHistory(m, session, i) != sumTo(historyCells) {
				err = fmt.Errorf("%w: session %d", ErrWrongContent, i)
			}
		})
		return err
	})
}

func (s *sessions) newSession(m *gcengine.Mutator, i int) gcengine.Ref {
	return m.NewPair(s.session, newList(m, s.history, uint64(i), historyCells), gcengine.Nil)
}

func readHistory(m *gcengine.Mutator, session gcengine.Ref, i int) uint64 {
	return sumList(m, m.Load(session, cellNext)) - historyCells*uint64(i)
}

// serve counts each latency from the scheduled arrival, so a request that queues
// behind a pause is charged for it. The threads' arrivals are staggered evenly.
func (s *sessions) serve(t *Thread, opened time.Duration) {
	m, random := t.Mutator, splitmix(t.Index+1)
	gap, cells := float64(time.Second)/float64(t.Params.Int("rate")), int(t.Params.Size("garbage"))/cellBytes
	stagger := float64(t.Index+1) / float64(t.Params.Int(threadsParam))
	for n := range t.Params.Int("requests") {
		arrival := opened + time.Duration(gap*(float64(n)+stagger))
		for early := arrival - t.Now(); early > 0; early = arrival - t.Now() {
			m.Block(gcengine.Nil, func() { sleep(early) })
		}
		t.Checksum += sumList(m, newList(m, s.response, 0, cells))

		i := random.below(s.size)
		next := s.newSession(m, i)
		for page, slot := s.slot(m, i); ; {
			old := m.Load(page, slot)
			m.SetWord(next, cellValue, m.Word(old, cellValue)+1)
			if m.CompareAndSwap(page, slot, old, next) {
				t.Checksum += readHistory(m, old, i)
				break
			}
		}
		t.Finish(arrival)
	}
}

// sleep waits in the kernel. Go's timers round a short wait up to a millisecond,
// which would hide most pauses, and spinning would take a CPU from the collector.
func sleep(d time.Duration) {
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	// A signal can only end the wait early, and the caller reads the clock.
	_, _ = unix.Select(0, nil, nil, nil, &timeout)
}
