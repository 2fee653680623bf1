package vm

import "github.com/gcfarm/gcfarm/gcengine/internal/option"

// observerOptions are the settings of the event log and the retainer profiler.
func observerOptions() []option.Option {
	return []option.Option{
		{Name: "event-level", Kind: option.Choice, Default: "collection", Choices: []string{"collection", "object"},
			Help: "What an event log records; object adds every allocation, copy, pin and cleared reference"},
		{Name: "event-limit", Kind: option.Size, Default: "off", Choices: []string{"off"}, Min: 4096,
			Help: "Start a new event log file at this size, and keep the last two"},
		{Name: "retainer-interval", Kind: option.Size, Default: "auto", Choices: []string{"auto"}, Min: 1024,
			Help: "Allocation between two censuses of a retainer profile"},
		{Name: "retainer-set-max", Kind: option.Int, Default: "8", Min: 1, Max: 1024,
			Help: "The largest retainer set that is shown by its members rather than as MANY"},
	}
}
