package tables

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// Key names one trial.
type Key struct {
	Sweep  string
	Cell   int
	Repeat int
}

// String returns the trial's ID.
func (k Key) String() string {
	return k.Sweep + "-" + strconv.Itoa(k.Cell) + "-" + strconv.Itoa(k.Repeat)
}

// ParseKey is the inverse of Key.String.
func ParseKey(id string) (Key, error) {
	if parts := strings.Split(id, "-"); len(parts) == 3 {
		cell, cellErr := strconv.ParseUint(parts[1], 10, 31)
		repeat, repeatErr := strconv.ParseUint(parts[2], 10, 31)
		if k := (Key{parts[0], int(cell), int(repeat)}); cellErr == nil && repeatErr == nil && k.String() == id {
			return k, nil
		}
	}
	return Key{}, fmt.Errorf("trial %q %w", id, ErrNotFound)
}

// bytes puts the repeat first: trials finish round by round, so the writes of
// one commit fall near the end of the bucket.
func (k Key) bytes() []byte {
	return binary.BigEndian.AppendUint32(indexKey(k.Repeat), uint32(k.Cell))
}

func keyOf(sweep string, b []byte) Key {
	return Key{Sweep: sweep, Repeat: int(binary.BigEndian.Uint32(b)), Cell: int(binary.BigEndian.Uint32(b[4:]))}
}

func indexKey(i int) []byte { return binary.BigEndian.AppendUint32(make([]byte, 0, 8), uint32(i)) }
