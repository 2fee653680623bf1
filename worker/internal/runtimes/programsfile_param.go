package runtimes

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

func parseParamName(name string) (string, error) {
	if name == portParam || placeholder.FindString("{"+name+"}") != "{"+name+"}" {
		return "", fmt.Errorf("%q cannot name a parameter; start with a letter, and leave port to the worker", name)
	}
	return name, nil
}

// readParam accepts numbers and listed words only: free text from a sweep
// could be a flag, a path or a command.
func (p *Program) readParam(name string, n *yamlfile.Node) error {
	o := gcengine.Option{Name: name, Kind: "choice"}
	var lowest, highest string
	err := n.Fields("key of a parameter",
		yamlfile.Key("default", func(n *yamlfile.Node) (err error) { o.Default, err = n.Text("default"); return err }),
		yamlfile.One("min", &lowest, yamlfile.AsIs).OrBlank(),
		yamlfile.One("max", &highest, yamlfile.AsIs).OrBlank(),
		words("choices", &o.Choices),
		yamlfile.One("help", &o.Help, yamlfile.AsIs).OrBlank(),
	)
	switch {
	case err != nil:
	case o.Default == "":
		err = fmt.Errorf("parameter %s needs a default", name)
	case len(o.Choices) == 0:
		err = makeNumber(&o, lowest, highest)
	case !slices.Contains(o.Choices, o.Default):
		err = fmt.Errorf("the default of %s, %q, is not among its choices", name, o.Default)
	}
	p.Params = append(p.Params, o)
	return err
}

// makeNumber gives a parameter its range, and the kind that its numbers show.
func makeNumber(o *gcengine.Option, lowest, highest string) (err error) {
	o.Kind = "int"
	var numbers [3]float64
	for i, text := range []string{o.Default, lowest, highest} {
		if text == "" {
			continue
		}
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("parameter %s: %q is not a number; list the words that it may take under choices", o.Name, text)
		}
		if _, err := strconv.ParseInt(text, 10, 64); err != nil {
			o.Kind = "float"
		}
		numbers[i] = n
	}
	if o.Min, o.Max = numbers[1], numbers[2]; highest != "" && o.Max == 0 {
		return fmt.Errorf("parameter %s: a max of 0 is not supported", o.Name)
	}
	if o.Default, err = o.Normalize(o.Default); err != nil {
		return fmt.Errorf("the default of %w", err)
	}
	return nil
}
