package runtimes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// placeholder matches {name}. Other braces, as in JSON, and ${NAME}, which
// belongs to a shell, are left alone.
var placeholder = regexp.MustCompile(`\$?\{[A-Za-z][\w-]*\}`)

// The placeholders that the worker fills: a free port, and an empty folder.
const (
	portParam    = "port"
	scratchParam = "scratch"
)

// expand replaces the placeholders of one argument. The result stays one argument.
func expand(text string, values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := values[match[1:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

// inHome replaces the ~ that a path starts with, as a shell does.
func inHome(text string) string {
	if home, err := os.UserHomeDir(); err == nil && (text == "~" || strings.HasPrefix(text, "~/")) {
		return home + text[1:]
	}
	return text
}

// placeholders returns the value of each, given those of the parameters.
func (p *Program) placeholders(params map[string]string, port int, scratch string) map[string]string {
	values := map[string]string{portParam: strconv.Itoa(port), scratchParam: scratch}
	for _, o := range p.Params {
		values[o.Name] = cmp.Or(params[o.Name], o.Default)
		for _, choice := range o.Choices {
			if strings.EqualFold(choice, values[o.Name]) {
				values[o.Name] = choice
			}
		}
	}
	return values
}

// sampleValues stand in for a trial's while the file is checked.
func (p *Program) sampleValues() map[string]string { return p.placeholders(nil, 1, "/") }

func (p *Program) checkPlaceholders(list ...string) error {
	values := p.sampleValues()
	for _, match := range placeholder.FindAllString(strings.Join(list, " "), -1) {
		if _, known := values[match[1:len(match)-1]]; match[0] != '$' && !known {
			return fmt.Errorf("%s is neither {port}, {scratch} nor one of the params of %s", match, p.Name)
		}
	}
	return nil
}

// expanded returns a copy of the program, with its placeholders and each ~ replaced.
func (p *Program) expanded(values map[string]string) Program {
	text := func(text string) string { return expand(text, values) }
	path := func(word string) string { return inHome(text(word)) }
	paths := func(words []string) []string { return mapped(words, path) }
	q := *p
	q.Args, q.Command, q.Driver = paths(p.Args), paths(p.Command), paths(p.Driver)
	q.Setup, q.Teardown = mapped(p.Setup, paths), mapped(p.Teardown, paths)
	q.Stdin, q.Ready, q.Env = path(p.Stdin), text(p.Ready), mappedValues(p.Env, path)
	if p.Dir == "{"+scratchParam+"}" {
		q.Dir = text(p.Dir)
	}
	if l := p.Load; l != nil {
		q.Load = &Load{Rate: text(l.Rate), Duration: text(l.Duration), Timeout: text(l.Timeout), Connections: text(l.Connections), URL: text(l.URL)}
		for _, r := range l.Requests {
			r.URL, r.Body, r.Headers = text(r.URL), text(r.Body), mappedValues(r.Headers, text)
			q.Load.Requests = append(q.Load.Requests, r)
		}
	}
	return q
}

func mapped[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = change(items[i])
	}
	return items
}

func mappedValues(entries map[string]string, change func(string) string) map[string]string {
	entries = maps.Clone(entries)
	for name, value := range entries {
		entries[name] = change(value)
	}
	return entries
}
