package policy

import (
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

func TestTenuringAgeIsWhereSurvivalLevelsOff(t *testing.T) {
	for want, c := range map[page.Age]Cohorts{
		page.Survivor:     {{1000, 100}, {100, 60}, {60, 60}},
		page.Survivor + 1: {{1000, 100}, {100, 30}, {30, 20}},
		page.Eldest:       {{1000, 900}, {900, 100}, {100, 10}, {10, 0}},
	} {
		if got := new(Tenuring).Decide(c); got != want {
			t.Errorf("%v: promotes from age %d, want %d", c, got, want)
		}
	}
}

func TestEdenIsPromotedWhileSurvivorsLast(t *testing.T) {
	var tenuring Tenuring
	var survivors mem.Size
	// cycles returns how many of n cycles promoted eden.
	cycles := func(n int, lasting mem.Size) (direct int) {
		for range n {
			age := tenuring.Decide(Cohorts{{1000, 100}, {survivors, survivors * lasting / 100}})
			if survivors = 100; age == page.Eden {
				survivors, direct = 0, direct+1
			}
		}
		return direct
	}
	if direct := cycles(100, 95); direct < 85 || direct > 95 {
		t.Errorf("eden was promoted in %d of 100 cycles", direct)
	}
	if direct := cycles(100, 10); direct > longestTrust {
		t.Errorf("eden was promoted in %d cycles after survivors began to die", direct)
	}
}

func TestOldCycleIsDueOnceItPays(t *testing.T) {
	const heap, live = 1000, 200
	for _, c := range []struct {
		old    mem.Size
		cycles int
	}{{600, 0}, {400, 41}, {280, 101}, {live, 201}} {
		p := Pacer{Heap: heap}
		p.Old(10*time.Millisecond, live)
		cycles := 0
		for ; p.Next(c.old) == Young && cycles < 1000; cycles++ {
			p.Young(time.Millisecond, c.old, Cohorts{})
		}
		if cycles != c.cycles {
			t.Errorf("with %d old bytes it is due after %d young cycles, want %d", c.old, cycles, c.cycles)
		}
	}
	p := Pacer{Heap: heap}
	if p.Young(time.Hour, 0, Cohorts{}); p.Next(0) != Young {
		t.Error("it is due with nothing old")
	}
}

func TestJointCyclesLastWhileObjectsDieOld(t *testing.T) {
	for option, joint := range map[string]Kind{"auto": Joint, "off": Old} {
		p := Pacer{Heap: 1000, Joint: option}
		expect := func(old mem.Size, want Kind, after string) {
			if got := p.Next(old); got != want {
				t.Errorf("%s: kind %d after %s, want %d", option, got, after, want)
			}
		}
		p.Young(0, 600, Cohorts{{100, 10}})
		expect(600, Old, "a useful young cycle")
		p.Young(0, 100, Cohorts{{100, 90}})
		expect(100, Young, "a futile one, with no old one due")
		expect(600, joint, "a futile one")
		if joint == Joint {
			p.Both(0, 100, Cohorts{page.Survivor: {100, 100}, page.Promoted: {500, 100}})
			expect(100, Joint, "many old objects died")
			p.Both(0, 100, Cohorts{page.Eden: {500, 10}, page.Tenured: {100, 90}})
			expect(100, Young, "few did")
		}
	}
}
