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
		Params: withThreads(
			gcengine.Option{Name: "rate", Kind: option.Int, Default: "15000", Min: 1, Max: 1e9, Help: "Requests that arrive at each thread in a second"},
			gcengine.Option{Name: "requests", Kind: option.Int, Default: "30000", Min: 1, Max: 1e8, Help: "Timed requests of each thread"},
			gcengine.Option{Name: "objects", Kind: option.Int, Default: "500000", Min: sessionObjects, Max: 2e9, Help: "Live objects in the shared sessions, 32 bytes each"},
			gcengine.Option{Name: "garbage", Kind: option.Size, Default: "16KiB", Max: mostListBytes, Help: "Temporary objects of a request"},
		),
		DefaultHeap: engineHeap,
		run:         runServer,
		requests:    func(params option.Values) int { return params.Int("requests") },
		known: func(params option.Values) (uint64, bool) {
			return uint64(params.Int("requests")) * (sumTo(int(params.Size("garbage"))/cellBytes) + sumTo(historyCells) + 1), true
		},
	}
}

type sessions struct {
	table
	session, history, response gcengine.Type
}

func runServer(r *round) error {
	var s sessions
	err := r.heap.Run(func(m *gcengine.Mutator) error {
		s = sessions{
			newTable(m, "server.Sessions", r.params.Int("objects")/sessionObjects),
			defineCell(m, "server.Session"), defineCell(m, "server.History"), defineCell(m, "server.Response"),
		}
		for i := range s.size {
			s.swap(m, i, s.newSession(m, i))
		}
		return nil
	})
	if err != nil {
		return err
	}
	opened := r.clock.now()
	if err := r.parallel(func(t *thread) error { s.serve(t, opened); return nil }); err != nil {
		return err
	}
	return r.heap.Run(func(m *gcengine.Mutator) (err error) {
		s.each(m, func(i int, session gcengine.Ref) {
			r.result.Checksum += m.Word(session, cellValue)
			if r.thorough && readHistory(m, session, i) != sumTo(historyCells) {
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
func (s *sessions) serve(t *thread, opened time.Duration) {
	m, random := t.m, splitmix(t.index+1)
	gap, cells := float64(time.Second)/float64(t.params.Int("rate")), int(t.params.Size("garbage"))/cellBytes
	for n := range t.params.Int("requests") {
		arrival := opened + time.Duration(gap*(float64(n)+float64(t.index+1)/float64(t.threads)))
		for early := arrival - t.clock.now(); early > 0; early = arrival - t.clock.now() {
			m.Block(gcengine.Nil, func() { sleep(early) })
		}
		t.checksum += sumList(m, newList(m, s.response, 0, cells))

		i := random.below(s.size)
		next := s.newSession(m, i)
		for page, slot := s.slot(m, i); ; {
			old := m.Load(page, slot)
			m.SetWord(next, cellValue, m.Word(old, cellValue)+1)
			if m.CompareAndSwap(page, slot, old, next) {
				t.checksum += readHistory(m, old, i)
				break
			}
		}
		t.finish(arrival)
	}
}

// sleep waits in the kernel. Go's timers round a short wait up to a millisecond,
// which would hide most pauses, and spinning would take a CPU from the collector.
func sleep(d time.Duration) {
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	// A signal can only end the wait early, and the caller reads the clock.
	_, _ = unix.Select(0, nil, nil, nil, &timeout)
}
