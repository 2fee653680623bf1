package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// A pinned device is named by deviceSlots slots of one array, which is enough to
// cement it in a nursery, and is replaced after deviceTransfers.
const (
	deviceSlots     = 2048
	deviceTransfers = 8192
)

func pinnedIO() Workload {
	return Workload{
		Name:    "pinned-io",
		Summary: "Buffers held only by pins and ambiguous interior pointers while the heap churns around them",
		Params: []gcengine.Option{
			{Name: "transfers", Kind: option.Int, Default: "150000", Min: 1, Max: 1e8, Help: "Timed requests, each of which starts a transfer and completes one"},
			{Name: "in-flight", Kind: option.Int, Default: "256", Min: 1, Max: 1e4, Help: "Buffers pinned at a time"},
			{Name: "size", Kind: option.Size, Default: "2KiB", Min: 8, Max: 1 << 30, Help: "Size of a buffer"},
			{Name: "garbage", Kind: option.Size, Default: "4KiB", Max: mostListBytes, Help: "Temporary objects of a request"},
		},
		DefaultHeap: engineHeap,
		Run:         copies(runPinnedIO),
		Requests:    func(params Params) int { return params.Int("transfers") },
		Checksum: perThread(func(params Params) (uint64, bool) {
			n := params.Int("transfers")
			return 2*sumTo(n) + uint64(n)*sumTo(int(params.Size("garbage"))/cellBytes), true
		}),
	}
}

// transfer is a buffer as a device knows it: by its address alone.
type transfer struct {
	pin  gcengine.Pin
	data []byte
}

func runPinnedIO(t *Thread) (err error) {
	m, size, cells := t.Mutator, int(t.Params.Size("size")), int(t.Params.Size("garbage"))/cellBytes
	buffer := m.Define(gcengine.TypeSpec{Name: "io.Buffer", Layout: gcengine.RawArray})
	cell, deviceType := defineCell(m, "io.Cell"), defineCell(m, "io.Device")
	complete := func(tr transfer) {
		if tr.data == nil {
			return
		}
		t.Checksum += binary.LittleEndian.Uint64(tr.data)
		if t.Thorough && bytes.Count(tr.data[8:], tr.data[:1]) != size-8 {
			err = fmt.Errorf("%w: a pinned buffer", ErrWrongContent)
		}
		m.Unpin(tr.pin)
	}

	m.Push(m.NewArray(defineTable(m, "io.Descriptors"), deviceSlots))
	device, inFlight := m.New(deviceType), make([]transfer, t.Params.Int("in-flight"))
	devicePin, start := m.Pin(device), t.Now()
	for i := range t.Params.Int("transfers") {
		if i%deviceTransfers == 0 {
			m.Unpin(devicePin)
			device = m.New(deviceType)
			devicePin = m.Pin(device)
			m.Fill(m.Peek(), 0, deviceSlots, device)
		}
		if m.Load(m.Peek(), i%deviceSlots) != device {
			return fmt.Errorf("%w: the pinned device has moved", ErrWrongContent)
		}

		tr := &inFlight[i%len(inFlight)]
		complete(*tr)
		obj := m.NewArray(buffer, size)
		tr.data = m.Bytes(obj)
		fill(tr.data, byte(i+1))
		binary.LittleEndian.PutUint64(tr.data, uint64(i+1))
		if i%2 == 0 {
			tr.pin = m.Pin(obj)
		} else {
			tr.pin = m.PinAmbiguous(uint64(obj) + uint64(i%size))
		}

		// A native call keeps a pointer into the middle of its argument.
		argument := newList(m, cell, uint64(i), 1)
		m.PushAmbiguous(uint64(argument) + uint64(i%cellBytes))
		t.Checksum += sumList(m, newList(m, cell, 0, cells))
		t.Checksum += m.Word(argument, cellValue)
		m.PopAmbiguous()
		start = t.Finish(start)
	}
	for _, tr := range inFlight {
		complete(tr)
		m.Poll()
	}
	m.Unpin(devicePin)
	return err
}
