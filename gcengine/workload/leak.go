package workload

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

func leak() Workload {
	return Workload{
		Name:    "leak",
		Summary: "A healthy service with one planted leak, a list of listeners, for the retainer profile to find",
		Params: []gcengine.Option{
			{Name: "requests", Kind: option.Int, Default: "1000000", Min: 1, Max: 1e9, Help: "Requests, each of which opens a session"},
			{Name: "sessions", Kind: option.Int, Default: "4096", Min: 1, Max: 1e8, Help: "Sessions that are open at once"},
			{Name: "size", Kind: option.Int, Default: "512", Min: 8, Max: 1 << 24, Help: "Bytes in a session's buffer"},
			{Name: "leak-every", Kind: option.Int, Default: "20", Max: 1e9, Help: "One request in so many forgets to remove its listener; 0 mends the leak"},
		},
		DefaultHeap: 256 * mib,
		Run:         copies(runLeak),
		Checksum: perThread(func(params Params) (uint64, bool) {
			n, sum := uint64(params.Int("requests")), uint64(0)
			if every := uint64(params.Int("leak-every")); every > 0 {
				sum = every * (n / every * (n/every + 1) / 2)
			}
			return sum + n*(n+1), true
		}),
	}
}

// The slots of the leak workload's records.
const (
	leakSessionBuffer, leakSessionID = 0, 1
	leakListenerSession              = 0
	leakListItems, leakListLength    = 0, 1
)

// leakyService serves requests. Each opens a session in place of the oldest, and
// listens for changes while it builds its reply.
type leakyService struct {
	*Thread
	size                                    int
	session, buffer, reply, listener, items gcengine.Type
	sessions, listeners                     gcengine.Root
	err                                     error
}

// runLeak sums the number of each request as its reply and its session give it,
// and those of the sessions that leaked.
func runLeak(t *Thread) error {
	m, open, every := t.Mutator, t.Params.Int("sessions"), t.Params.Int("leak-every")
	s := &leakyService{
		Thread: t, size: t.Params.Int("size"),
		session:  m.Define(gcengine.TypeSpec{Name: "leak.Session", Refs: 1, Words: 1}),
		buffer:   m.Define(gcengine.TypeSpec{Name: "leak.Buffer", Layout: gcengine.RawArray}),
		reply:    m.Define(gcengine.TypeSpec{Name: "leak.Reply", Layout: gcengine.RawArray}),
		listener: m.Define(gcengine.TypeSpec{Name: "leak.Listener", Refs: 1}),
		items:    m.Define(gcengine.TypeSpec{Name: "leak.ListenerArray", Layout: gcengine.RefArray}),
	}
	s.sessions = m.NewGlobal("sessions", m.NewArray(m.Define(gcengine.TypeSpec{Name: "leak.Sessions", Layout: gcengine.RefArray, Retainer: true}), open))
	s.listeners = m.NewGlobal("listeners", m.New(m.Define(gcengine.TypeSpec{Name: "leak.Listeners", Refs: 1, Words: 1, Retainer: true})))

	for i := range t.Params.Int("requests") {
		s.serve(uint64(i+1), i%open, every > 0 && (i+1)%every == 0)
	}
	for slot := range open {
		s.read(m.Load(m.Get(s.sessions), slot))
		m.Poll()
	}
	for i := range int(m.Word(m.Get(s.listeners), leakListLength)) {
		s.read(m.Load(m.Load(m.Load(m.Get(s.listeners), leakListItems), i), leakListenerSession))
		m.Poll()
	}
	m.Release(s.sessions)
	m.Release(s.listeners)
	return s.err
}

func (s *leakyService) serve(id uint64, slot int, forgetful bool) {
	const replyBytes = 128
	m := s.Mutator
	m.Push(m.NewArray(s.buffer, s.size))
	m.SetWord(m.Peek(), 0, id)
	session := m.New(s.session)
	m.Store(session, leakSessionBuffer, m.Pop())
	m.SetWord(session, leakSessionID, id)
	s.read(m.Load(m.Get(s.sessions), slot))
	m.Store(m.Get(s.sessions), slot, session)

	listener := m.New(s.listener)
	m.Store(listener, leakListenerSession, m.Load(m.Get(s.sessions), slot))
	s.subscribe(listener)
	reply := m.NewArray(s.reply, replyBytes)
	m.SetWord(reply, 0, m.Word(m.Load(m.Get(s.sessions), slot), leakSessionID))
	s.Checksum += m.Word(reply, 0)
	if !forgetful {
		s.unsubscribe()
	}
	s.Operations++
}

func (s *leakyService) subscribe(listener gcengine.Ref) {
	m := s.Mutator
	list := m.Get(s.listeners)
	n := int(m.Word(list, leakListLength))
	if n == 0 && m.Load(list, leakListItems) == gcengine.Nil || n == m.Len(m.Load(list, leakListItems)) {
		m.Push(listener)
		m.Push(m.NewArray(s.items, max(2*n, 8)))
		for i := range n {
			m.Store(m.Peek(), i, m.Load(m.Load(m.Get(s.listeners), leakListItems), i))
			m.Poll()
		}
		list = m.Get(s.listeners)
		m.Store(list, leakListItems, m.Pop())
		listener = m.Pop()
	}
	m.Store(m.Load(list, leakListItems), n, listener)
	m.SetWord(list, leakListLength, uint64(n+1))
}

// unsubscribe removes the newest listener.
func (s *leakyService) unsubscribe() {
	m := s.Mutator
	list := m.Get(s.listeners)
	last := m.Word(list, leakListLength) - 1
	m.Store(m.Load(list, leakListItems), int(last), gcengine.Nil)
	m.SetWord(list, leakListLength, last)
}

// read adds the number in a session's buffer to the checksum.
func (s *leakyService) read(session gcengine.Ref) {
	if session == gcengine.Nil {
		return
	}
	id := s.Mutator.Word(s.Mutator.Load(session, leakSessionBuffer), 0)
	if s.Checksum += id; s.Thorough && id != s.Mutator.Word(session, leakSessionID) {
		s.err = fmt.Errorf("%w: a session has the buffer of request %d", ErrWrongContent, id)
	}
}
