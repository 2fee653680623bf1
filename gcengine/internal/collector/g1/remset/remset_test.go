package remset

import (
	"maps"
	"math/bits"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const testRegions = 200

func newSets(t *testing.T, config Config) *Sets {
	meta := mem.NewMetadata()
	t.Cleanup(meta.Release)
	if config.Regions == 0 {
		config.Regions = testRegions
	}
	if config.RegionSize == 0 {
		config.RegionSize = mem.MiB
	}
	return New(config, meta.Account("remset"), &event.Counters{})
}

func (s *Sets) card(source Region, index int) Card { return s.firstCard(source) + Card(index) }

// cardsOf iterates over a set in parallel, and checks that the threads together
// yield its occupancy, each card once.
func cardsOf(t *testing.T, s *Sets, to Region) map[Card]bool {
	t.Helper()
	const parts = 3
	var mu sync.Mutex
	var threads sync.WaitGroup
	found, yielded := map[Card]bool{}, 0
	for part := range parts {
		threads.Go(func() {
			s.Each(to, part, parts, func(first Card, cards uint64) {
				mu.Lock()
				defer mu.Unlock()
				for ; cards != 0; cards &= cards - 1 {
					found[first+Card(bits.TrailingZeros64(cards))] = true
					yielded++
				}
			})
		})
	}
	threads.Wait()
	if want := s.Occupancy(to).Cards(); yielded != want || len(found) != want {
		t.Fatalf("iteration yielded %d cards, %d different, but the occupancy is %d", yielded, len(found), want)
	}
	return found
}

func TestKnownValues(t *testing.T) {
	sparse, fine := DefaultLimits(mem.MiB)
	for _, c := range []struct {
		config Config
		want   Occupancy
		cards  int
	}{
		{Config{Sparse: 0, Fine: 4}, Occupancy{Fine: 8, Coarse: 2048}, 2056},
		{Config{Sparse: sparse, Fine: fine}, Occupancy{Sparse: 11}, 11},
	} {
		s := newSets(t, c.config)
		adder := s.NewAdder()
		for source, cards := range []int{3, 3, 3, 1, 1} {
			for i := range cards {
				adder.Add(0, s.card(Region(source+1), 100*i))
			}
		}
		got := s.Occupancy(0)
		if c.want.Bytes = got.Bytes; got != c.want || got.Bytes == 0 || len(cardsOf(t, s, 0)) != c.cards {
			t.Errorf("%+v: the occupancy is %+v, want %+v with %d cards", c.config, got, c.want, c.cards)
		}
	}
}

func TestDefaultLimits(t *testing.T) {
	for size, want := range map[mem.Size][2]int{32 * mem.KiB: {4, 256}, mem.MiB: {4, 256}, 2 * mem.MiB: {8, 512}, 4 * mem.MiB: {12, 512}, 32 * mem.MiB: {24, 1024}} {
		if sparse, fine := DefaultLimits(size); [2]int{sparse, fine} != want {
			t.Errorf("regions of %d: got %d and %d, want %v", size, sparse, fine, want)
		}
	}
}

func TestFullSparseEntryMovesToAFineTable(t *testing.T) {
	s := newSets(t, Config{Sparse: 4, Fine: 4})
	adder := s.NewAdder()
	for _, index := range []int{1, 2, 3, 4, 1} {
		adder.Add(0, s.card(1, index))
	}
	if o := s.Occupancy(0); o.Sparse != 4 || o.Fine != 0 {
		t.Errorf("with four cards: %+v", o)
	}
	adder.Add(0, s.card(1, 5))
	if o := s.Occupancy(0); o.Sparse != 0 || o.Fine != 5 {
		t.Errorf("with five cards: %+v", o)
	}
}

func TestCardsBeyond32Bits(t *testing.T) {
	const regions = 1 << 17
	for _, sparse := range []int{0, 4} {
		s := newSets(t, Config{Regions: regions, RegionSize: 32 * mem.MiB, Sparse: sparse, Fine: 4})
		card := s.card(regions-1, 65535)
		s.NewAdder().Add(1, card)
		if got := cardsOf(t, s, 1); card>>32 == 0 || len(got) != 1 || !got[card] || s.Contains(1, Card(uint32(card)).Start()) {
			t.Errorf("sparse=%d: added %#x and got %v", sparse, card, got)
		}
	}
}

func TestRemovalResetsTheCache(t *testing.T) {
	for name, remove := range map[string]func(*Sets){
		"clear": func(s *Sets) { s.Clear(0) },
		"drop":  func(s *Sets) { s.Drop(0, 1) },
		"scrub": func(s *Sets) { s.Scrub(0, func(Region) bool { return true }, nil) },
	} {
		s := newSets(t, Config{Sparse: 4, Fine: 4})
		adder, card := s.NewAdder(), s.card(1, 7)
		if !adder.Add(0, card) || adder.Add(0, card) {
			t.Errorf("%s: the cache must pass a card once", name)
		}
		if remove(s); s.Contains(0, card.Start()) {
			t.Errorf("%s left the card", name)
		}
		if adder.Add(0, card); !s.Contains(0, card.Start()) {
			t.Errorf("after %s the cache swallowed the card", name)
		}
	}
}

// The set must hold exactly the cards of a plain map, and all those of its
// coarse sources.
func TestAgainstAMap(t *testing.T) {
	for seed, config := range []Config{{Sparse: 4, Fine: 256}, {Sparse: 0, Fine: 4}, {Sparse: 2, Fine: 1}, {Sparse: 9, Fine: 7}} {
		config.RegionSize = 64 * mem.KiB
		s, random := newSets(t, config), rand.New(rand.NewPCG(uint64(seed), 1))
		adder, want := s.NewAdder(), map[Card]bool{}
		source := func() Region { return Region(1 + random.IntN(1+random.IntN(testRegions-1))) }
		coarse := func(c Card) bool {
			from, _ := s.split(c)
			d := s.sets[0].dense.Load()
			return d != nil && d.isCoarse(from)
		}
		for round := range 40 {
			for range 300 {
				card := s.card(source(), random.IntN(s.cardsPerRegion()))
				adder.Add(0, card)
				want[card] = true
			}
			gone, dead := source(), make([]uint64, testRegions*s.cardsPerRegion()/64)
			switch before := s.Occupancy(0).Cards(); round % 8 {
			case 7:
				s.Clear(0)
				clear(want)
			case 2, 5:
				for i := range dead {
					dead[i] = random.Uint64()
				}
				counted := s.scrubbed.Load()
				s.Scrub(0, func(r Region) bool { return r == gone }, dead)
				if removed := before - s.Occupancy(0).Cards(); int(s.scrubbed.Load()-counted) != removed {
					t.Fatalf("%+v: scrubbing removed %d cards and counted %d", config, removed, s.scrubbed.Load()-counted)
				}
			default:
				s.Drop(0, gone)
			}
			maps.DeleteFunc(want, func(c Card, _ bool) bool { return Region(c>>s.shift) == gone || dead[c/64]>>(c%64)&1 != 0 })

			got := cardsOf(t, s, 0)
			for c := s.card(1, 0); c < s.card(testRegions, 0); c++ {
				if expected := want[c] || coarse(c) && Region(c>>s.shift) != gone; got[c] != expected || s.Contains(0, c.Start()+8) != expected {
					t.Fatalf("%+v, round %d: card %d is yielded %t, want %t", config, round, c, got[c], expected)
				}
			}
		}
	}
}

func TestScrubbingFreesEmptiedTables(t *testing.T) {
	s := newSets(t, Config{Sparse: 1, Fine: 8})
	adder, dead := s.NewAdder(), make([]uint64, testRegions*s.cardsPerRegion()/64)
	for _, card := range []Card{s.card(1, 1), s.card(1, 2), s.card(2, 1)} {
		adder.Add(0, card)
		dead[card/64] |= 1 << (card % 64)
	}
	if s.Scrub(0, func(Region) bool { return false }, dead); s.Occupancy(0) != (Occupancy{}) || s.spare == nil {
		t.Errorf("left %+v", s.Occupancy(0))
	}
}

func TestThreadThatHoldsAnEvictedTable(t *testing.T) {
	s := newSets(t, Config{Fine: 1})
	adder := s.NewAdder()
	adder.Add(0, s.card(1, 1))
	held := s.sets[0].dense.Load().find(1)
	adder.Add(0, s.card(2, 2))
	held.add(3)
	if got := cardsOf(t, s, 0); !got[s.card(1, 1)] || !got[s.card(1, 3)] || !got[s.card(2, 2)] || got[s.card(2, 1)] {
		t.Error("the reused table lost a card, or kept one of its former source")
	}
}

func TestPrivateTablesAreMerged(t *testing.T) {
	s := newSets(t, Config{Fine: 64, Private: true})
	adder := s.NewAdder()
	const sources = 20 // more than an adder has private tables
	for source := Region(1); source <= sources; source++ {
		adder.Add(0, s.card(source, 0))
		s.sets[0].dense.Load().find(source).contended.Store(true)
		adder.Add(0, s.card(source, 99))
	}
	if s.Contains(0, s.card(sources, 99).Start()) {
		t.Error("a contended table was written to")
	}
	if adder.Flush(); len(cardsOf(t, s, 0)) != 2*sources {
		t.Errorf("after the merge: %+v", s.Occupancy(0))
	}
}

func TestConcurrentAddsLoseNoCard(t *testing.T) {
	const threads, sets, adds = 8, 100, 30
	for _, config := range []Config{{Fine: 4}, {Sparse: 2, Fine: 2}, {Fine: 4, Private: true}} {
		s := newSets(t, config)
		each := func(thread int, visit func(to Region, card Card)) {
			random := rand.New(rand.NewPCG(uint64(thread), 2))
			for to := range Region(sets) {
				// Sources come in turn, so that tables are evicted while in use.
				for i := range adds {
					visit(to, s.card(Region(1+i/3+random.IntN(3)), random.IntN(256)))
				}
			}
		}
		var adders sync.WaitGroup
		turns := make([]sync.WaitGroup, sets)
		for to := range turns {
			turns[to].Add(threads)
		}
		for thread := range threads {
			adders.Go(func() {
				adder, next := s.NewAdder(), Region(0)
				each(thread, func(to Region, card Card) {
					if to == next {
						turns[to].Done()
						turns[to].Wait()
						next++
					}
					adder.Add(to, card)
				})
				adder.Flush()
			})
		}
		adders.Wait()
		for thread := range threads {
			each(thread, func(to Region, card Card) {
				if !s.Contains(to, card.Start()) {
					t.Fatalf("%+v: set %d lost card %d", config, to, card)
				}
			})
		}
		if s.coarsenings.Load() < sets {
			t.Errorf("%+v: only %d tables were evicted", config, s.coarsenings.Load())
		}
	}
}
