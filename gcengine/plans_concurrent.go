package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
	"github.com/gcfarm/gcfarm/gcengine/internal/zgc"
)

func concurrentPlans() []vm.Plan { return []vm.Plan{zgc.Plan()} }
