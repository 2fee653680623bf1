package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/g1"
	"github.com/gcfarm/gcfarm/gcengine/internal/markcompact"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

func regionPlans() []vm.Plan { return []vm.Plan{markcompact.Plan(), g1.Plan()} }
