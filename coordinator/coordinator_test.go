package coordinator_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/store"
)

func TestStartRefusesABadConfig(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	s := farmtest.Must(store.Open(filepath.Join(t.TempDir(), store.FileName)))(t)
	defer func() { farmtest.Check(t, s.Close()) }()
	for want, config := range map[string]coordinator.Config{
		"too short": {Lease: time.Millisecond}, "artifact limit (-1)": {ArtifactLimit: -1}, "replicas (-1)": {Replicas: -1},
	} {
		if _, err := coordinator.Start(s, r.jetStream().Conn(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}

func TestSecondCoordinatorOnOneNATSIsRefused(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	s := farmtest.Must(store.Open(filepath.Join(t.TempDir(), store.FileName)))(t)
	defer func() { farmtest.Check(t, s.Close()) }()
	second, err := coordinator.Start(s, r.jetStream().Conn(), coordinator.Config{})
	if err == nil {
		second.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "another coordinator") {
		t.Errorf("got %v", err)
	}
}
