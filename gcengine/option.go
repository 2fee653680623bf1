package gcengine

import "github.com/gcfarm/gcfarm/gcengine/internal/option"

// Option describes one setting of a collector or one parameter of a workload:
// its Name, Kind ("int", "float", "bool", "size", "duration", "percent" or
// "choice"), Default, Help, Choices, Min and Max. Its Normalize method checks a
// value and returns the canonical spelling.
type Option = option.Option

// ParseSize reads a size such as 256MiB, 256 MB, 256m or 1.5GiB, in any letter
// case. Every unit is a power of 1024. A number with no unit counts bytes.
func ParseSize(text string) (int64, error) { return option.ParseSize(text) }

// FormatSize writes a size exactly, in the largest unit that divides it.
func FormatSize(bytes int64) string { return option.FormatSize(bytes) }
