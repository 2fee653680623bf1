package option

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseSize reads a size such as 256MiB, 256 MB, 256m or 1.5GiB, in any letter
// case. Every unit is a power of 1024. A number with no unit counts bytes.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(lower, "0123456789.")
	n, err := strconv.ParseFloat(lower[:len(lower)-len(unit)], 64)
	shift := -1
	switch strings.TrimSpace(unit) {
	case "", "b":
		shift = 0
	case "k", "ki", "kb", "kib":
		shift = 10
	case "m", "mi", "mb", "mib":
		shift = 20
	case "g", "gi", "gb", "gib":
		shift = 30
	case "t", "ti", "tb", "tib":
		shift = 40
	}
	if err != nil || shift < 0 {
		return 0, fmt.Errorf("%q is not a size such as 256MiB", text)
	}
	if n *= float64(int64(1) << shift); n >= 1<<53 {
		return 0, fmt.Errorf("size %q is too large", text)
	}
	return int64(n), nil
}

// FormatSize writes a size exactly, in the largest unit that divides it.
func FormatSize(n int64) string {
	unit := "B"
	for _, next := range [...]string{"KiB", "MiB", "GiB", "TiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, next
	}
	return strconv.FormatInt(n, 10) + unit
}
