package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

func ring() Workload {
	return Workload{
		Name:    "ring",
		Summary: "A ring buffer of messages that all survive for a while: the worst case for generations",
		Params: []gcengine.Option{
			{Name: "window", Kind: option.Int, Default: "200000", Min: 1, Max: 1e9, Help: "Messages kept"},
			{Name: "messages", Kind: option.Int, Default: "1000000", Min: 1, Max: 1e8, Help: "Timed requests, a message each"},
			{Name: "size", Kind: option.Int, Default: "1024", Min: 1, Max: 1 << 30, Help: "Bytes in a message"},
		},
		DefaultHeap: 640 * mib,
		Portable:    true,
		Run:         copies(runRing),
		Requests:    func(params Params) int { return params.Int("messages") },
		Checksum: perThread(func(params Params) (uint64, bool) {
			n := uint64(params.Int("messages"))
			return n/256*255*256 + n%256*(n%256-1), true
		}),
	}
}

func runRing(t *Thread) error {
	m, window, size := t.Mutator, t.Params.Int("window"), t.Params.Int("size")
	message := m.Define(gcengine.TypeSpec{Name: "ring.Message", Layout: gcengine.RawArray})
	m.Push(m.NewArray(m.Define(gcengine.TypeSpec{Name: "ring.Buffer", Layout: gcengine.RefArray, Retainer: true}), window))
	var err error
	read := func(slot int) {
		old := m.Load(m.Peek(), slot)
		if old == gcengine.Nil {
			return
		}
		data := m.Bytes(old)
		t.Checksum += uint64(data[0]) + uint64(data[len(data)-1])
		if t.Thorough && bytes.Count(data, data[:1]) != size {
			err = fmt.Errorf("%w: the message in slot %d", ErrWrongContent, slot)
		}
	}

	start := t.Now()
	for i := range t.Params.Int("messages") {
		msg, slot := m.NewArray(message, size), i%window
		fill(m.Bytes(msg), byte(i))
		read(slot)
		m.Store(m.Peek(), slot, msg)
		start = t.Finish(start)
	}
	for slot := range window {
		read(slot)
		m.Poll()
	}
	return err
}

// fill sets every byte of data to value. Go has no fill of its own, and copy is
// its one operation that uses vector instructions.
func fill(data []byte, value byte) {
	const seed = 64
	if len(data) < seed {
		for i := range data {
			data[i] = value
		}
		return
	}
	for i := 0; i < seed; i += 8 {
		binary.LittleEndian.PutUint64(data[i:], uint64(value)*0x0101010101010101)
	}
	for n := seed; n < len(data); n *= 2 {
		copy(data[n:], data[:n])
	}
}
