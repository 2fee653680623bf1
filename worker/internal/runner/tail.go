package runner

import (
	"fmt"
	"strings"
)

const (
	headBytes = 1 << 10
	tailBytes = 4 << 10
)

// tail keeps the end of a stream of any length. It keeps the start too, which
// is where Go names the cause of a crash before it lists the goroutines.
type tail struct {
	head, end []byte
	dropped   int
}

func (t *tail) Write(p []byte) (int, error) {
	n := min(headBytes-len(t.head), len(p))
	t.head = append(t.head, p[:n]...)
	t.end = append(t.end, p[n:]...)
	if excess := len(t.end) - tailBytes; excess > 0 {
		t.dropped += excess
		t.end = t.end[:copy(t.end, t.end[excess:])]
	}
	return len(p), nil
}

func (t *tail) String() string {
	gap := ""
	if t.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", t.dropped)
	}
	return strings.TrimSpace(strings.ToValidUTF8(string(t.head)+gap+string(t.end), "?"))
}
