package policy

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const regions = 1000

func newPolicy(goal time.Duration) *Policy {
	return New(Config{
		Regions: regions, RegionSize: mem.MiB, Goal: goal,
		YoungMin: 0.05, YoungMax: 0.6, IHOP: 0.45, AdaptiveIHOP: true, MaxTenuring: 15, InPlace: true,
	})
}

// program is a simulated program and machine, whose survivors are promoted and
// die before the next pause.
type program struct {
	survival, nanosPerByte, noise float64
	free                          int
}

// run returns the pauses and the edens of n collections.
func (s program) run(p *Policy, n int) (pauses []time.Duration, edens []int) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		eden := p.Plan(s.free, 0).Eden
		young := mem.Size(eden) * mem.MiB
		survived := mem.Size(float64(young) * s.survival)
		m := Pause{Young: young, Survived: survived, Cards: 2000, CardTime: 400 * time.Microsecond}
		m.CopyTime = time.Duration(float64(survived) * s.nanosPerByte * (1 + s.noise*random.NormFloat64()))
		m.Total = 200*time.Microsecond + m.CardTime + m.CopyTime
		p.RecordPause(m)
		pauses, edens = append(pauses, m.Total), append(edens, eden)
	}
	return pauses, edens
}

func percentile(pauses []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(pauses))[len(pauses)*p/100]
}

func TestSeries(t *testing.T) {
	s := series{mean: 99}
	if s.predict() != 99 {
		t.Errorf("the guess came back as %v", s.predict())
	}
	s.add(10)
	s.add(20)
	if want := 13 + math.Sqrt(0.3*49)/2; math.Abs(s.predict()-want) > 1e-9 {
		t.Errorf("got %v, want %v", s.predict(), want)
	}
}

func TestNoisyPausesMeetTheGoalAndUseIt(t *testing.T) {
	for _, goal := range []time.Duration{10 * time.Millisecond, 25 * time.Millisecond, 60 * time.Millisecond} {
		pauses, _ := program{survival: 0.1, nanosPerByte: 1, noise: 0.2, free: 900}.run(newPolicy(goal), 500)
		if p50, p95 := percentile(pauses, 50), percentile(pauses, 95); p95 > goal || p50 < goal/2 {
			t.Errorf("goal %v: the median is %v and the 95th percentile %v", goal, p50, p95)
		}
	}
}

func TestFollowsAChangeOfPhase(t *testing.T) {
	const goal = 50 * time.Millisecond
	p, calm, busy := newPolicy(goal), program{survival: 0.02, nanosPerByte: 1, free: 900}, program{survival: 0.5, nanosPerByte: 1, free: 900}
	calm.run(p, 30)
	if pauses, _ := busy.run(p, 30); pauses[0] < goal || slices.Max(pauses[3:]) > goal {
		t.Errorf("after survival rose, the pauses were %v", pauses)
	}
	if _, edens := calm.run(p, 30); edens[29] != 600 {
		t.Errorf("after survival fell, the edens were %v", edens)
	}
}

func TestBounds(t *testing.T) {
	for name, c := range map[string]struct {
		goal     time.Duration
		survival float64
		free     int
		want     int
	}{
		"an impossible goal gives the minimum":   {time.Microsecond, 0.5, 900, 50},
		"an easy goal gives the maximum":         {time.Hour, 0.01, 900, 600},
		"the reserve stays free":                 {time.Hour, 0, 300, 200},
		"the copies fit beside the reserve":      {time.Hour, 1, 300, 100},
		"there is room for survival to double":   {time.Hour, 0.25, 750, 500},
		"the minimum leaves room for its copies": {time.Hour, 1, 40, 20},
		"a full heap still gets a region":        {time.Hour, 1, 0, 1},
	} {
		if _, edens := (program{survival: c.survival, nanosPerByte: 1, free: c.free}).run(newPolicy(c.goal), 5); edens[4] != c.want {
			t.Errorf("%s: the edens are %v, want %d", name, edens, c.want)
		}
	}
}

func TestTenuring(t *testing.T) {
	p := newPolicy(time.Second)
	for i, c := range []struct {
		ages Ages
		want int
	}{{Ages{1: 1000}, 15}, {Ages{1: 1000, 2: 300}, 15}, {Ages{1: 1000, 2: 300, 3: 290}, 3}, {Ages{1: 1000, 2: 900}, 2}, {Ages{1: 10}, 15}} {
		p.RecordPause(Pause{Ages: c.ages})
		if got := p.Plan(500, 0).TenuringAge; got != c.want {
			t.Errorf("pause %d: the tenuring age is %d, want %d", i, got, c.want)
		}
	}
}

func TestObjectsThatLastArePromotedAtOnce(t *testing.T) {
	p := newPolicy(time.Second)
	program{survival: 0.95, nanosPerByte: 1, free: 900}.run(p, 5)
	if plan := p.Plan(900, 0); plan.Survivors != 1 {
		t.Errorf("with nearly all surviving, the plan is %+v", plan)
	}
	program{survival: 0.3, nanosPerByte: 1, free: 900}.run(p, 2)
	if plan := p.Plan(900, 0); plan.Survivors < plan.Eden/8 {
		t.Errorf("once most die young, the plan is %+v", plan)
	}
}

func TestPromotionInPlaceGrowsBolderAndKeepsLooking(t *testing.T) {
	p := newPolicy(time.Second)
	pauses := func(n int, survival float64) (kinds string) {
		for range n {
			if p.Plan(regions/2, 0).InPlace {
				p.RecordPause(Pause{InPlace: mem.MiB})
				kinds += "i"
			} else {
				p.RecordPause(Pause{Young: mem.MiB, Survived: mem.Size(survival * float64(mem.MiB))})
				kinds += "C"
			}
		}
		return kinds
	}
	if got, want := pauses(26, 0.9), "CCiiCiiiiCiiiiiiCiiiiiiiCi"; got != want {
		t.Errorf("while nearly all survives: %s, want %s", got, want)
	}
	if got, want := pauses(10, 0.5), "iiiiiiCCCC"; got != want {
		t.Errorf("once half does: %s, want %s", got, want)
	}
}

func TestEdenFitsTheKindOfPauseThatEndsIt(t *testing.T) {
	const size = 50 * mem.MiB
	copying := Pause{Young: size, Survived: size, CopyTime: 50 * time.Millisecond, Total: 50 * time.Millisecond}
	for allowed, want := range map[bool]int{true: 350, false: 70} {
		p := newPolicy(100 * time.Millisecond)
		p.config.InPlace = allowed
		p.RecordPause(copying)
		p.RecordPause(copying)
		p.RecordPause(Pause{InPlace: size, InPlaceTime: 10 * time.Millisecond, Total: 10 * time.Millisecond})
		if plan := p.Plan(regions, 0); plan.InPlace != allowed || plan.Eden < want-1 || plan.Eden > want {
			t.Errorf("allowed %t: %+v, want an eden of %d", allowed, plan, want)
		}
	}
}

// A cycle that starts at the threshold must end before the old regions leave less
// than the young generation and the reserve.
func TestMarkingStartsInTime(t *testing.T) {
	previous := mem.Size(math.MaxInt64)
	for _, mibPerSecond := range []mem.Size{10, 100, 400} {
		p := newPolicy(time.Microsecond)
		if got := p.markingThreshold(); got != 450*mem.MiB {
			t.Fatalf("the first threshold is %d", got)
		}
		p.RecordPause(Pause{OldGrowth: mibPerSecond * mem.MiB, Interval: time.Second})
		p.RecordCycle(time.Second)
		young, threshold := mem.Size(p.Plan(500, 0).Eden)*mem.MiB, p.markingThreshold()
		if peak := threshold + mibPerSecond*mem.MiB + young; peak > 900*mem.MiB || peak < 700*mem.MiB || threshold >= previous {
			t.Errorf("at %d MiB/s the threshold is %d MiB, and the heap fills to %d MiB", mibPerSecond, threshold/mem.MiB, peak/mem.MiB)
		}
		previous = threshold
	}
}

func TestSettledOldRegionsAreRarelyMarked(t *testing.T) {
	for growth, want := range map[mem.Size]int{0: 4, 20 * mem.MiB: 64} {
		p, cycles := newPolicy(time.Second), 0
		for range 64 {
			if p.RecordPause(Pause{OldGrowth: growth}); p.MarkingDue(880 * mem.MiB) {
				p.RecordCycle(time.Millisecond)
				cycles++
			}
		}
		if cycles != want {
			t.Errorf("with %d bytes promoted in a pause: %d cycles in 64 pauses, want %d", growth, cycles, want)
		}
	}
}

func TestMixedPauses(t *testing.T) {
	for _, c := range []struct {
		goal        time.Duration
		growth      mem.Size
		least, most int
	}{{time.Hour, 0, 1, 1}, {time.Microsecond, 100 * mem.MiB, 8, 8}, {time.Microsecond, 2 * mem.MiB, 30, 40}} {
		p, garbage := newPolicy(c.goal), mem.Size(0)
		p.RecordPause(Pause{OldGrowth: c.growth})
		var candidates []Candidate
		for i, percent := range rand.New(rand.NewPCG(3, 4)).Perm(400) {
			c := Candidate{Region: remset.Region(i), Live: mem.MiB * mem.Size(percent) / 400}
			if candidates = append(candidates, c); percent < 340 {
				garbage += mem.MiB - c.Live
			}
		}
		p.SetCandidates(candidates)
		pauses, last := 0, mem.Size(0)
		for ; p.Mixed(); pauses++ {
			for _, c := range p.TakeOld(0, 50*mem.MiB, 500) {
				if c.Live < last || c.Live >= mem.MiB*85/100 {
					t.Fatalf("a region with %d bytes live came after one with %d", c.Live, last)
				}
				last, garbage = c.Live, garbage-(mem.MiB-c.Live)
			}
		}
		if pauses < c.least || pauses > c.most || garbage >= 50*mem.MiB || garbage < 49*mem.MiB {
			t.Errorf("%+v: %d pauses left %d bytes to gain", c, pauses, garbage)
		}
	}
}

func TestMixedPausesRespectRoomAndCards(t *testing.T) {
	p := newPolicy(time.Hour)
	candidates := make([]Candidate, 400)
	for i := range candidates {
		candidates[i] = Candidate{Region: remset.Region(i), Live: mem.MiB / 2, Cards: 400 - i}
	}
	p.SetCandidates(candidates)
	if taken := p.TakeOld(0, 0, 6); len(taken) != 10 || taken[0].Region != 399 {
		t.Errorf("with 6 free regions it took %v", taken)
	}
	if taken := p.TakeOld(0, 0, 0); len(taken) != 1 {
		t.Errorf("with no free region it took %d", len(taken))
	}
}
