package coordinator_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestRepeatedSubmissionIsOneSweep(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	file := []byte(grid(1, 1))
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			if _, err := r.Submit(t.Context(), file, "key"); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	r.restart()
	again := farmtest.Must(r.Submit(t.Context(), file, "key"))(t)
	if page := farmtest.Must(r.Sweeps("", 0))(t); len(page.Sweeps) != 1 || page.Sweeps[0].ID != again.ID {
		t.Errorf("sweeps: %+v", page)
	}
	if _, err := r.Submit(t.Context(), []byte(grid(2, 1)), "key"); !errors.Is(err, coordinator.ErrConflict) {
		t.Errorf("another file with the same key: %v", err)
	}
}

func TestBadRequestsAreClassified(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	_, err := r.Submit(t.Context(), []byte("collectors: semispcae\nworkloads: splay"), "")
	if place, ok := errors.AsType[*yamlfile.Error](err); !ok || place.Line != 1 || !errors.Is(err, coordinator.ErrInvalid) {
		t.Errorf("a bad file: %v", err)
	}
	if _, err := r.Sweep("latest"); !errors.Is(err, coordinator.ErrNotFound) {
		t.Errorf("latest of none: %v", err)
	}
	if _, err := r.Sweeps("x", 1); !errors.Is(err, coordinator.ErrInvalid) {
		t.Errorf("a bad cursor: %v", err)
	}
	for _, id := range []string{"", "a-b-c", "abc-0-0"} {
		if _, err := r.Trial(id); !errors.Is(err, coordinator.ErrNotFound) {
			t.Errorf("trial %q: %v", id, err)
		}
	}
	for _, records := range [][]trial.Record{nil, {{Collector: "jvm/g1", Status: "fine"}}} {
		if _, err := r.Import(t.Context(), coordinator.Import{Records: records}, ""); !errors.Is(err, coordinator.ErrInvalid) {
			t.Errorf("importing %v: %v", records, err)
		}
	}
}

func TestDeleteRemovesOnlyAnEndedSweep(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("w", succeed)
	kept, deleted := r.run(grid(1, 2))[0], r.run(grid(1, 2))[0]
	waiting := r.submit(grid(1, 1) + "hardware: absent")
	if err := r.Delete(t.Context(), waiting); !errors.Is(err, coordinator.ErrConflict) {
		t.Errorf("deleting a running sweep: %v", err)
	}
	farmtest.Check(t, r.Delete(t.Context(), deleted.Sweep))
	if _, err := r.Trial(deleted.ID); !errors.Is(err, coordinator.ErrNotFound) {
		t.Errorf("a deleted trial: %v", err)
	}
	if history := farmtest.Must(r.History(kept.ID, 0))(t); len(history) != 1 || len(farmtest.Must(r.Sweeps("", 0))(t).Sweeps) != 2 {
		t.Errorf("history: %+v", history)
	}
}

func TestHistoryFollowsACellOverSweepsAndBuilds(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.workerOf("w", wire.Offer{Hardware: "small", CPUs: 1, Builds: []string{"a", "b"}}, succeed)
	first := r.run(grid(1, 2))[0]
	r.run("collectors: marksweep\nworkloads: splay\nheaps: 16MiB\nrepeats: 1")
	last := r.run(grid(3, 3) + "builds: [a, b]")[0]
	history := farmtest.Must(r.History(first.ID, 0))(t)
	if len(history) != 2 || len(history[0].Records) != 2 || len(history[1].Records) != 6 || history[1].Sweep.ID != last.Sweep {
		t.Errorf("history: %+v", history)
	}
	if latest := farmtest.Must(r.History(first.ID, 1))(t); len(latest) != 1 || latest[0].Sweep.ID != last.Sweep {
		t.Errorf("the latest only: %+v", latest)
	}
}

func TestImportsAreDoneSweepsAndArePaged(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	g1 := trial.Record{Collector: "jvm/g1", Workload: "shop", Status: trial.OK, Timeline: &trial.Timeline{Thinned: true}}
	zgc := trial.Record{Collector: "jvm/zgc", Workload: "shop", Status: trial.OK}
	for i := range 5 {
		farmtest.Must(r.Import(t.Context(), coordinator.Import{Name: fmt.Sprint(i), Records: []trial.Record{g1, zgc, g1}}, ""))(t)
	}
	status, records := r.status("latest"), r.Finish("latest")
	if status.State != coordinator.Done || status.Cells != 2 || !status.Imported || records[2].Repeat != 1 {
		t.Errorf("%+v holds %+v", status, records)
	}
	if farmtest.Must(r.Trial(records[0].ID))(t).Timeline == nil || farmtest.Must(r.Summaries("latest"))(t)[0].Timeline != nil {
		t.Error("the timeline belongs in the whole record, and only there")
	}
	var names []string
	for page := farmtest.Must(r.Sweeps("", 2))(t); ; page = farmtest.Must(r.Sweeps(page.Next, 2))(t) {
		for _, s := range page.Sweeps {
			names = append(names, s.Name)
		}
		if page.Next == "" {
			break
		}
	}
	if got := strings.Join(names, ""); got != "43210" {
		t.Errorf("pages list %s", got)
	}
}

func TestStalledExportAndBackupHoldNothingUp(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("w", succeed)
	id := r.run(grid(2, 1))[0].Sweep
	backup, _, err := r.Backup(t.Context())
	farmtest.Check(t, err)
	defer func() { farmtest.Check(t, backup.Close()) }()
	for _, err := range r.Trials(id) {
		farmtest.Check(t, err)
		farmtest.AllHave(t, r.run(grid(5, 2)), 10, trial.OK)
		r.Stop() // which waits for every open transaction
		return
	}
	t.Error("the sweep has no trials")
}
