package gcengine

import "github.com/gcfarm/gcfarm/gcengine/internal/vm"

func regionPlans() []vm.Plan { return nil }
