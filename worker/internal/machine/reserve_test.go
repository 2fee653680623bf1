package machine

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/cpulist"
)

// reserveNow returns nil if the request would have to wait.
func reserveNow(t *testing.T, h *Host, request Request) *Reservation {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request.Waiting = cancel
	r, err := h.Reserve(ctx, request)
	if err != nil && ctx.Err() == nil {
		t.Fatal(err)
	}
	if r != nil {
		t.Cleanup(r.Close)
	}
	return r
}

func TestPlacement(t *testing.T) {
	for name, c := range map[string]struct {
		allowed      string
		cpus         int
		want, driver string
		sharesCores  bool
	}{
		"one thread of each core":      {allowed: "0-15", cpus: 3, want: "1-3"},
		"the node that is big enough":  {allowed: "2-7", cpus: 3, want: "5-7"},
		"two nodes before two threads": {allowed: "0-15", cpus: 6, want: "2-7"},
		"a container":                  {allowed: "4-5", cpus: 2, want: "4-5"},
		"threads when cores run out":   {allowed: "4-5,12-13", cpus: 3, want: "4-5,13", sharesCores: true},
		"a driver on other cores":      {allowed: "4-5,12-13", cpus: 1, want: "5", driver: "4,12"},
	} {
		r := reserveNow(t, twoSockets(t).host(t, c.allowed), Request{CPUs: c.cpus, Driver: c.driver != "", LockDir: t.TempDir()})
		if cpulist.Format(r.CPUs) != c.want || cpulist.Format(r.DriverCPUs) != c.driver || r.sharesCores != c.sharesCores {
			t.Errorf("%s: %+v", name, r.Placement)
		}
	}
}

func TestWorkersNeverShareACore(t *testing.T) {
	request := Request{CPUs: 1, LockDir: filepath.Join(t.TempDir(), "new")}
	first := reserveNow(t, twoSockets(t).host(t, "4"), request)
	sibling := twoSockets(t).host(t, "12")
	if r := reserveNow(t, sibling, request); r != nil {
		t.Fatalf("CPU %v was given out beside its sibling", r.CPUs)
	}
	if r := reserveNow(t, twoSockets(t).host(t, "3-4"), request); r == nil || !slices.Equal(r.CPUs, []int{3}) {
		t.Fatalf("the free core was not found: %+v", r)
	}
	first.Close()
	if reserveNow(t, sibling, request) == nil {
		t.Error("the core stayed locked")
	}
}

func TestALargeTrialIsNotOvertaken(t *testing.T) {
	h, dir := twoSockets(t).host(t, "0-1"), t.TempDir()
	small := reserveNow(t, h, Request{CPUs: 1, LockDir: dir})
	waiting, thaw, got := make(chan struct{}), make(chan struct{}), make(chan *Reservation)
	go func() {
		r, _ := h.Reserve(t.Context(), Request{CPUs: 2, LockDir: dir, Waiting: func() { close(waiting); <-thaw }})
		got <- r
	}()
	<-waiting
	lines, _ := filepath.Glob(filepath.Join(dir, "line-*"))
	lastSeen := func(when time.Time) {
		if err := os.Chtimes(lines[0], when, when); err != nil {
			t.Fatal(err)
		}
	}

	lastSeen(time.Now().Add(time.Hour))
	if reserveNow(t, h, Request{CPUs: 1, LockDir: dir}) != nil {
		t.Fatal("a small trial passed the one that was first in line")
	}
	lastSeen(time.Now().Add(-time.Hour))
	passing := reserveNow(t, h, Request{CPUs: 1, LockDir: dir})
	if passing == nil {
		t.Fatal("a frozen process holds up the line")
	}
	passing.Close()
	small.Close()
	close(thaw)
	if r := <-got; r == nil || len(r.CPUs) != 2 {
		t.Errorf("the large trial got %+v", r)
	}
}
