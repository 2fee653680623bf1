package gcengine

import "github.com/gcfarm/gcfarm/gcengine/internal/vm"

func concurrentPlans() []vm.Plan { return nil }
