package tables

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/internal/layout"
)

// SalvageAdvice ends each message about damage.
const SalvageAdvice = "'gcfarm restore --salvage' copies all that is sound"

// SweepDamage says that a sweep is damaged. From then on it is set aside: only its
// status can be read, and nothing is written to it.
type SweepDamage struct{ Sweep, What string }

func (e *SweepDamage) Error() string {
	return fmt.Sprintf("sweep %s is damaged in the store (%s); %s", e.Sweep, e.What, SalvageAdvice)
}

func (e *SweepDamage) Unwrap() error { return ErrDamaged }

// SetAside notes that the sweep with a number is damaged.
func (d *DB) SetAside(number uint64, what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.damage[number] == "" {
		d.damage[number] = what
	}
}

func (d *DB) damageOf(number uint64) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.damage[number]
}

// damaged reports a flaw, and sets its sweep aside unless only an artifact has it.
func (t *Tx) damaged(at layout.Place, what string) error {
	if at.Sweep == 0 {
		return fmt.Errorf("the store is %w (%s); %s", ErrDamaged, what, SalvageAdvice)
	}
	if at.Table != layout.Artifacts {
		t.db.SetAside(at.Sweep, what)
	}
	return &SweepDamage{t.idOf(at.Sweep), what}
}

// idOf searches the index, so it is only for a sweep whose own entry may be unreadable.
func (t *Tx) idOf(number uint64) string {
	for id, known := range t.numbers {
		if known == number {
			return id
		}
	}
	want, c := string(layout.NumberKey(number)), layout.Place{Table: layout.IDs}.Bucket(t.tx).Cursor()
	for id, value := c.First(); id != nil; id, value = c.Next() {
		if content, _, _ := layout.Unseal(id, value); string(content) == want {
			return string(id)
		}
	}
	return fmt.Sprint("number ", number)
}

// guard runs a transaction. Pages are checked when the store opens; one that goes
// bad afterwards makes bbolt panic or fault, which must not end the process.
func (d *DB) guard(begin func(func(*bolt.Tx) error) error, fn func(*Tx) error) (err error) {
	t := &Tx{db: d, numbers: map[string]uint64{}, opened: map[layout.Place]*bolt.Bucket{}}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			if cause, _ := r.(error); !errors.As(cause, new(memoryFault)) && !panickedInBolt() {
				panic(r)
			}
			err = t.damaged(layout.Place{Sweep: t.at.Sweep}, fmt.Sprint("a page is broken: ", r))
		}
	}()
	return begin(func(tx *bolt.Tx) error {
		t.tx = tx
		err := fn(t)
		t.at = layout.Place{} // a commit touches every sweep
		return err
	})
}

type memoryFault interface {
	runtime.Error
	Addr() uintptr
}

// panickedInBolt is for a deferred function, below which the panic's frames still are.
func panickedInBolt() bool {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}
