// Package policy makes g1's sizing decisions. It is a pure model: it is told
// what was measured, and reads neither a heap nor a clock.
//
// A pause is predicted to take
//
//	fixed + cards × time per card + bytes copied × time per byte
//
// and the young generation is the largest for which that meets the goal and the
// copies fit beside the reserve. A pause that promotes in place copies nothing, and
// has a time of its own for each young byte.
package policy

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const (
	// reserve is the share of the heap that is kept free against bad predictions.
	reserve = 0.10
	// aim is the share of the goal that pauses are planned to take. They scatter
	// around the plan, and the goal is for most of them, not for their mean.
	aim = 0.7
	// loggedShare is the share of the goal for cards that were not refined.
	loggedShare = 0.1
	// lasting is the survival from which a second copy within the young generation
	// costs more than the promotions that it would save.
	lasting = 0.8
	// mostInPlace is the most pauses in a row that promote in place. They learn
	// nothing of survival, so a change of phase goes unnoticed for that long.
	mostInPlace = 7

	// Less work than this says nothing about its cost per unit.
	leastBytes = 64 * mem.KiB
	leastCards = 128
	// leastCost stands in for a cost that a coarse clock measured as 0.
	leastCost = 0.01
)

// Config is what the user chose.
type Config struct {
	Regions    int
	RegionSize mem.Size
	Goal       time.Duration
	// YoungMin and YoungMax bound the young generation, as shares of the heap.
	YoungMin, YoungMax float64
	// IHOP is the share of the heap that old regions fill when marking starts.
	// With AdaptiveIHOP it holds only until a cycle has been measured.
	IHOP         float64
	AdaptiveIHOP bool
	// MaxTenuring is the highest tenuring age.
	MaxTenuring int
	// InPlace lets plans promote in place.
	InPlace bool
}

// Policy is the model of one heap. Its times are in nanoseconds.
type Policy struct {
	config Config

	fixed, perCard, perByte, perByteInPlace series
	// survival is the share of young bytes that a pause copies, and youngCards
	// the cards that it scans for them.
	survival, youngCards series
	// oldRate is the bytes that enter old regions in a nanosecond, and oldGrowth
	// in a pause.
	oldRate, oldGrowth, cycleTime series

	ages     Ages
	tenuring int
	// lasted counts the latest evacuations in a row in which nearly all survived,
	// and inPlace the pauses since then that promoted in place.
	lasted, inPlace int
	// youngSize is that of the latest plan.
	youngSize mem.Size

	grownSinceCycle  mem.Size
	pausesSinceCycle int

	candidates []Candidate
	perPause   int
}

// New returns a policy that has measured nothing. Its guesses are cautious.
func New(config Config) *Policy {
	return &Policy{
		config: config, tenuring: config.MaxTenuring,
		fixed: series{mean: 100e3}, perCard: series{mean: 300}, perByte: series{mean: 1}, perByteInPlace: series{mean: 1},
		survival: series{mean: 1},
	}
}

// Pause is what an evacuation pause measured.
type Pause struct {
	// Total includes the other three.
	Total, CardTime, CopyTime, InPlaceTime time.Duration
	// Cards were scanned, of which OldCards for the sake of old regions.
	Cards, OldCards int
	// Young bytes were collected. Of the bytes that Survived, OldLive were
	// expected from old regions.
	Young, Survived, OldLive mem.Size
	// InPlace bytes were promoted without being collected.
	InPlace mem.Size
	// OldGrowth bytes were promoted or allocated as humongous in the Interval
	// since the end of the previous pause.
	OldGrowth mem.Size
	Interval  time.Duration
	// Ages describes the survivor regions afterwards.
	Ages Ages
}

// RecordPause learns from a pause.
func (p *Policy) RecordPause(m Pause) {
	fixed := m.Total - m.InPlaceTime
	if m.InPlace >= leastBytes {
		p.perByteInPlace.add(float64(m.InPlaceTime) / float64(m.InPlace))
	}
	if m.Cards >= leastCards {
		p.perCard.add(float64(m.CardTime) / float64(m.Cards))
		fixed -= m.CardTime
	}
	if m.Survived >= leastBytes {
		p.perByte.add(float64(m.CopyTime) / float64(m.Survived))
		fixed -= m.CopyTime
	}
	p.fixed.add(float64(max(fixed, 0)))
	p.youngCards.add(float64(max(m.Cards-m.OldCards, 0)))
	if m.Young > 0 {
		survival := min(float64(m.Survived-min(m.OldLive, m.Survived))/float64(m.Young), 1)
		p.survival.add(survival)
		if p.lasted, p.inPlace = p.lasted+1, 0; survival < lasting {
			p.lasted = 0
		}
	} else if m.InPlace > 0 {
		p.inPlace++
	}
	p.oldGrowth.add(float64(m.OldGrowth))
	p.grownSinceCycle += m.OldGrowth
	p.pausesSinceCycle++
	if m.Interval > 0 {
		p.oldRate.add(float64(m.OldGrowth) / float64(m.Interval))
	}
	p.tenuring = tenuringAge(&p.ages, &m.Ages, p.config.MaxTenuring)
	p.ages = m.Ages
}

func (p *Policy) heap() float64 { return float64(p.config.Regions) * float64(p.config.RegionSize) }

func (p *Policy) budget() float64 { return aim * float64(p.config.Goal) }

// survivors predicts how many of so many young bytes a pause copies.
func (p *Policy) survivors(young float64) float64 { return young * min(p.survival.predict(), 1) }

// youngTime predicts a pause that collects so many young bytes.
func (p *Policy) youngTime(young float64) float64 {
	return p.fixed.predict() + p.youngCards.predict()*p.perCard.predict() + p.survivors(young)*p.perByte.predict()
}

// Plan is the shape of the young generation until the next pause.
type Plan struct {
	// Eden is the regions that mutators may fill, at least 1.
	Eden int
	// Survivors is the most regions that the pause may copy young objects to.
	// The rest is promoted, as are objects of TenuringAge.
	Survivors, TenuringAge int
	// InPlace says that copying would free too little to pay, so that the young
	// regions should become old as they are.
	InPlace bool
	// LoggedCards is how many dirty cards may be left for the pause.
	LoggedCards int
}

// Plan sizes the young generation, given the regions that are free or eden, and
// the bytes that survived in it.
func (p *Policy) Plan(available int, survivors mem.Size) Plan {
	region, held := float64(p.config.RegionSize), float64(survivors)
	_, oldTime, oldLive := p.dueOld()
	room := float64(available)*region - oldLive

	// The largest eden for which a condition holds, as all are monotonic.
	largest := func(holds func(eden float64) bool) int {
		low, high := 0, available
		for low < high {
			if middle := (low + high + 1) / 2; holds(float64(middle) * region) {
				low = middle
			} else {
				high = middle - 1
			}
		}
		return low
	}
	inPlace := p.config.InPlace && p.inPlace < min(2*(p.lasted-1), mostInPlace)
	byTime := largest(func(eden float64) bool {
		if inPlace {
			return p.youngTime(0)+(eden+held)*p.perByteInPlace.predict()+oldTime <= p.budget()
		}
		return p.youngTime(eden+held)+oldTime <= p.budget()
	})
	bySpace := largest(func(eden float64) bool {
		// Running out of room costs far more than a smaller eden, so there is also
		// room for survival to double.
		copies := p.survivors(eden + held)
		return eden+held <= p.config.YoungMax*p.heap() && eden+max(copies+reserve*p.heap(), min(2*copies, eden+held)) <= room
	})
	// The minimum may use the reserve, but leaves room for its own copies.
	least := largest(func(eden float64) bool {
		return eden+held <= min(p.config.YoungMin, p.config.YoungMax)*p.heap() && 2*eden+held <= float64(available)*region
	})
	eden := max(min(byTime, bySpace), least, 1)
	p.youngSize = mem.Size(eden)*p.config.RegionSize + survivors

	// An object that is promoted and then dies keeps young ones alive until it
	// has been marked. But copying it again takes time from the pause, so beyond an
	// eighth of the young generation survivors get only half of that time.
	young := float64(p.youngSize)
	kept := max(young/8, min(young/2, p.budget()/2/max(p.perByte.predict(), leastCost)))
	if p.survival.sampled && p.survival.mean >= lasting {
		kept = 0
	}
	return Plan{
		Eden:        eden,
		Survivors:   max(int(kept/region), 1),
		TenuringAge: p.tenuring,
		InPlace:     inPlace,
		LoggedCards: int(loggedShare * float64(p.config.Goal) / max(p.perCard.predict(), leastCost)),
	}
}
