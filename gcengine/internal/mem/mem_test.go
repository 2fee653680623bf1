package mem

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"
)

func newMetadata(t *testing.T) *Metadata {
	m := NewMetadata()
	t.Cleanup(m.Release)
	return m
}

func TestBitmapAgreesWithASet(t *testing.T) {
	const end = 6 * BitmapSpan
	account := newMetadata(t).Account("test")
	address := rapid.Map(rapid.IntRange(1, end/Word-1), func(i int) Addr { return Addr(i) * Word })
	rapid.Check(t, func(t *rapid.T) {
		b, set := NewBitmap(account, end), rapid.SliceOfNDistinct(address, 0, 12, rapid.ID).Draw(t, "set")
		defer b.Free(account)
		for _, a := range set {
			b.Set(a)
		}
		if len(set) > 0 {
			b.Unset(set[0])
			set = set[1:]
		}
		low, high := address.Draw(t, "low"), address.Draw(t, "high")
		low, high = min(low, high), max(low, high)
		next, previous := high, Addr(0)
		for _, a := range set {
			if a >= low && a <= high {
				next, previous = min(next, a), max(previous, a)
			}
		}
		if got := b.Next(low, high); got != next {
			t.Errorf("Next gives %d, want %d", got, next)
		}
		if got := b.Previous(high+3, low); got != previous {
			t.Errorf("Previous gives %d, want %d", got, previous)
		}
		if b.Count(Range{End: end}) != len(set) || b.Has(low) != slices.Contains(set, low) {
			t.Error("Count or Has is wrong")
		}
	})
}

func TestBitmapKeepsHighAddressBits(t *testing.T) {
	if Race {
		t.Skip("the race detector would need real memory for the whole bitmap")
	}
	const low, high = 4096, 1<<35 + 4096
	b := NewBitmap(newMetadata(t).Account("test"), high+BitmapSpan)
	if b.Set(high); !b.Has(high) || b.Has(low) || b.Next(high-2048, high+Word) != high {
		t.Error("an index was cut to 32 bits")
	}
}

func TestEachBitIsClaimedOnce(t *testing.T) {
	const end = 1 << 20
	b := NewBitmap(newMetadata(t).Account("test"), end)
	var won atomic.Int64
	var threads sync.WaitGroup
	for range 4 {
		threads.Go(func() {
			for a := Addr(0); a < end; a += Word {
				if b.Claim(a) {
					won.Add(1)
				}
			}
		})
	}
	if threads.Wait(); won.Load() != end/Word {
		t.Errorf("%d claims of %d bits succeeded", won.Load(), end/Word)
	}
}

// TestRecordsAreZeroedAndNeverShared has threads allocate, scribble and free.
func TestRecordsAreZeroedAndNeverShared(t *testing.T) {
	account := newMetadata(t).Account("test")
	var threads sync.WaitGroup
	for mark := uint64(1); mark <= 4; mark++ {
		threads.Go(func() {
			var held [8][]uint64
			for i := range 2000 {
				old := held[i%len(held)]
				if slices.ContainsFunc(old, func(word uint64) bool { return word != mark }) {
					t.Error("another thread wrote to a record")
				}
				Free(account, old)
				record := Alloc[uint64](account, [...]int{1, 2, 3, 60, 5000}[i%5])
				if slices.Max(record) != 0 {
					t.Error("a new record is not zeroed")
				}
				for j := range record {
					record[j] = mark
				}
				held[i%len(held)] = record
			}
			for _, record := range held {
				Free(account, record)
			}
		})
	}
	if threads.Wait(); account.Used() != 0 {
		t.Errorf("%d bytes are still charged", account.Used())
	}
}

func TestPeaksAreReportedByKind(t *testing.T) {
	m, counters := newMetadata(t), map[string]int64{}
	cards := Alloc[byte](m.Account("cards"), 1000)
	Free(m.Account("cards"), cards)
	if again := Alloc[byte](m.Account("cards"), 600); &again[0] != &cards[0] {
		t.Error("a freed record was not recycled")
	}
	Alloc[uint64](m.Account("marks"), 1<<13)
	m.Account("unused")
	m.Report(counters)
	if len(counters) != 3 || counters["metadata.cards.peak_bytes"] != 1024 || counters["metadata.peak_bytes"] != 1024+1<<16 {
		t.Errorf("got %v", counters)
	}
	m.Reset()
	if m.Report(counters); counters["metadata.peak_bytes"] != 0 {
		t.Errorf("after Reset: %v", counters)
	}
}

func TestVectorGrows(t *testing.T) {
	account := newMetadata(t).Account("test")
	v := NewVector[int](account)
	for i := range 20_000 {
		v.Push(i)
	}
	for i := v.Len() - 1; i >= 0; i-- {
		if got := v.Pop(); got != i {
			t.Fatalf("item %d is %d", i, got)
		}
	}
	if v.Free(); account.Used() != 0 {
		t.Errorf("%d bytes are still charged", account.Used())
	}
}

func TestReservationSeparatesNilObjectsAndRoots(t *testing.T) {
	r, err := Reserve(MiB+KiB, 128*KiB, HugePages)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Release()
	if r.Objects.Start != Addr(128*KiB) || r.Objects.Size() != MiB+KiB || r.Roots.Start < r.Objects.End {
		t.Errorf("objects at %#x, roots at %#x", r.Objects, r.Roots)
	}
	for _, a := range []Addr{r.Objects.Start, r.Objects.End - Word, r.Roots.Start, r.Roots.End - Word} {
		if !r.CompareAndSwap(a, 0, 7) || r.Load(a) != 7 {
			t.Errorf("the word at %#x is not fresh, writable memory", a)
		}
	}
}
