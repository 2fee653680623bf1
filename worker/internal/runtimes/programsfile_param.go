package runtimes

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
)

type paramEntry struct {
	Default scalar   `yaml:"default"`
	Min     scalar   `yaml:"min"`
	Max     scalar   `yaml:"max"`
	Choices []scalar `yaml:"choices"`
	Help    scalar   `yaml:"help"`
}

// parseParam accepts numbers and listed words only: free text from a sweep
// could be a flag, a path or a command.
func parseParam(name string, entry paramEntry) (gcengine.Option, error) {
	o := gcengine.Option{Name: name, Kind: "int", Default: string(entry.Default), Help: string(entry.Help)}
	switch {
	case name == portParam || placeholder.FindString("{"+name+"}") != "{"+name+"}":
		return o, fmt.Errorf("%q cannot name a parameter; start with a letter, and leave port to the worker", name)
	case o.Default == "":
		return o, fmt.Errorf("parameter %s needs a default", name)
	case len(entry.Choices) > 0:
		o.Kind, o.Choices = "choice", texts(entry.Choices)
		if !slices.Contains(o.Choices, o.Default) {
			return o, fmt.Errorf("the default of %s, %q, is not among its choices", name, o.Default)
		}
		return o, nil
	}
	var numbers [3]float64
	for i, text := range []scalar{entry.Default, entry.Min, entry.Max} {
		if text == "" {
			continue
		}
		n, err := strconv.ParseFloat(string(text), 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return o, fmt.Errorf("parameter %s: %q is not a number; list the words that it may take under choices", name, text)
		}
		if _, err := strconv.ParseInt(string(text), 10, 64); err != nil {
			o.Kind = "float"
		}
		numbers[i] = n
	}
	if o.Min, o.Max = numbers[1], numbers[2]; entry.Max != "" && o.Max == 0 {
		return o, fmt.Errorf("parameter %s: a max of 0 is not supported", name)
	}
	var err error
	if o.Default, err = o.Normalize(o.Default); err != nil {
		return o, fmt.Errorf("the default of %w", err)
	}
	return o, nil
}
