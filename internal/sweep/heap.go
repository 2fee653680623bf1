package sweep

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

const (
	minHeapBytes = 1 << 20
	minMultiple  = 0.1
	maxMultiple  = 1000
)

// Heap is a heap limit: either a size, or a multiple of the workload's minimum
// heap. Its text form is "512MiB" or "2x".
type Heap struct {
	Bytes    int64
	Multiple float64
}

// ParseHeap reads a size with a unit, or a multiple.
func ParseHeap(text string) (Heap, error) {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 {
		return Heap{}, fmt.Errorf("heap %s has no unit, so it is ambiguous; write a size such as %[1]sMiB", text)
	}
	if digits := strings.TrimRight(text, "xX×"); digits != text {
		multiple, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil || !(multiple >= minMultiple && multiple <= maxMultiple) {
			return Heap{}, fmt.Errorf("heap %q is not a multiple from %vx to %vx", text, minMultiple, maxMultiple)
		}
		return Heap{Multiple: multiple}, nil
	}
	bytes, err := gcengine.ParseSize(text)
	switch {
	case err != nil:
		return Heap{}, fmt.Errorf("heap: %w", err)
	case bytes < minHeapBytes:
		return Heap{}, fmt.Errorf("heap %s is below the minimum of %s", text, gcengine.FormatSize(minHeapBytes))
	}
	return Heap{Bytes: bytes}, nil
}

func parseMinHeap(text string) (int64, error) {
	h, err := ParseHeap(text)
	if h.Multiple != 0 {
		return 0, fmt.Errorf("min_heap is what %s would be a multiple of; write a size such as 64MiB", text)
	}
	return h.Bytes, err
}

func (h Heap) String() string {
	if h.Multiple != 0 {
		return strconv.FormatFloat(h.Multiple, 'f', -1, 64) + "x"
	}
	return gcengine.FormatSize(h.Bytes)
}

// MarshalText implements encoding.TextMarshaler.
func (h Heap) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. It sets no limits, so
// that whatever was stored can be read.
func (h *Heap) UnmarshalText(text []byte) (err error) {
	*h = Heap{}
	if digits, ok := strings.CutSuffix(string(text), "x"); ok {
		h.Multiple, err = strconv.ParseFloat(digits, 64)
	} else {
		h.Bytes, err = gcengine.ParseSize(string(text))
	}
	return err
}
