package gcengine

import "github.com/gcfarm/gcfarm/gcengine/internal/option"

// Option describes one setting of a collector or one parameter of a workload.
type Option struct {
	Name string `json:"name"`
	// Kind is "int", "float", "bool", "size", "duration", "percent" or "choice".
	Kind string `json:"kind"`
	// Default is the value used when none is given.
	Default string `json:"default"`
	Help    string `json:"help"`
	// Choices lists the values of a choice. For other kinds it lists the words
	// accepted besides a number, such as "auto".
	Choices []string `json:"choices,omitempty"`
	// Min and Max bound a number, in bytes, nanoseconds or percent as the kind
	// implies. A Max of 0 sets no upper bound.
	Min float64 `json:"min"`
	Max float64 `json:"max,omitempty"`
	// PowerOfTwo admits no other number.
	PowerOfTwo bool `json:"power_of_two,omitempty"`
}

// Normalize checks a value and returns its one canonical spelling, so that
// "1024m" and "1GiB" compare equal.
func (o Option) Normalize(value string) (string, error) { return option.Option(o).Normalize(value) }

// ParseSize reads a size such as 256MiB, 256 MB, 256m or 1.5GiB, in any letter
// case. Every unit is a power of 1024. A number with no unit counts bytes.
func ParseSize(text string) (int64, error) { return option.ParseSize(text) }

// FormatSize writes a size exactly, in the largest unit that divides it.
func FormatSize(bytes int64) string { return option.FormatSize(bytes) }
