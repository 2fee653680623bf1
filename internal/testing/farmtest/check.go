package farmtest

import (
	"iter"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Patience is how long a test waits for what should take a moment.
const Patience = 90 * time.Second

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must turns a value and an error into a function that returns the value, or ends
// the test.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Collect reads a sequence of trials, or ends the test.
func Collect(t testing.TB, trials iter.Seq2[trial.Record, error]) (records []trial.Record) {
	t.Helper()
	for record, err := range trials {
		Check(t, err)
		records = append(records, record)
	}
	return records
}

// AllHave ends the test unless there are n records, all of one status.
func AllHave(t testing.TB, records []trial.Record, n int, status trial.Status) {
	t.Helper()
	if len(records) != n {
		t.Fatalf("got %d records, want %d", len(records), n)
	}
	for _, r := range records {
		if r.Status != status {
			t.Fatalf("trial %s is %s (%s), want %s", r.ID, r.Status, r.Error, status)
		}
	}
}
