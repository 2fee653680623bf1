//go:build slow

package coordinator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A stream has at most 1,000 consumers by default.
func TestMoreNeedsThanNATSAllowsConsumersAllRun(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	var builds, cpus []string
	for i := range 33 {
		builds, cpus = append(builds, fmt.Sprint("b", i)), append(cpus, fmt.Sprint(i+1))
	}
	r.workerOf("w", wire.Offer{Hardware: "large", CPUs: len(cpus), Builds: builds}, succeed)
	many := r.submit(grid(1, 1) + fmt.Sprintf("builds: [%s]\ncpus: [%s]", strings.Join(builds, ","), strings.Join(cpus, ",")))
	farmtest.AllHave(t, r.run(grid(2, 1)), 2, trial.OK)
	farmtest.AllHave(t, r.Finish(many), 33*33, trial.OK)
}
