package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// Params holds a checked value for each of a workload's parameters. A method
// panics if there is no such parameter of its kind. A word among a number's
// Choices, such as "auto", reads as 0; "threads" is always a number.
type Params struct {
	table  []option.Option
	values option.Values
}

// Int returns a parameter of the kind "int".
func (p Params) Int(name string) int { return p.of(name, option.Int).Int(name) }

// Float returns a parameter of the kind "float".
func (p Params) Float(name string) float64 { return p.of(name, option.Float).Float(name) }

// Bool returns a parameter of the kind "bool".
func (p Params) Bool(name string) bool { return p.of(name, option.Bool).Bool(name) }

// Size returns a parameter of the kind "size", in bytes.
func (p Params) Size(name string) int64 { return p.of(name, option.Size).Size(name) }

// Duration returns a parameter of the kind "duration".
func (p Params) Duration(name string) time.Duration {
	return p.of(name, option.Duration).Duration(name)
}

// Fraction returns a parameter of the kind "percent", with 100% as 1.
func (p Params) Fraction(name string) float64 { return p.of(name, option.Percent).Fraction(name) }

// Text returns a parameter of any kind, such as "choice", in its canonical spelling.
func (p Params) Text(name string) string { return p.of(name, "").String(name) }

func (p Params) of(name, kind string) option.Values {
	switch i := slices.IndexFunc(p.table, func(o option.Option) bool { return o.Name == name }); {
	case i < 0:
		panic(fmt.Sprintf("workload: there is no parameter %q; declare it in Workload.Params", name))
	case kind != "" && p.table[i].Kind != kind:
		panic(fmt.Sprintf("workload: the parameter %s is of the kind %q, and was read as %q", name, p.table[i].Kind, kind))
	}
	return p.values
}
