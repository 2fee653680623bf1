package deploy

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/shell"
)

// Format is a way to write settings.
type Format string

// The formats.
const (
	AsFlags      Format = "flags"
	AsEnv        Format = "env"
	AsKubernetes Format = "k8s"
)

// FormatNames lists the formats.
func FormatNames() []string { return []string{string(AsFlags), string(AsEnv), string(AsKubernetes)} }

// ParseFormat finds a format by its name, in any letter case.
func ParseFormat(name string) (Format, error) {
	name, err := catalog.Match("format", name, FormatNames())
	return Format(name), err
}

// Fits returns nil if the settings of a kind of runtime can be written so.
func (f Format) Fits(kind catalog.Kind) error {
	if kind == catalog.Engine && f != AsFlags {
		return fmt.Errorf("the engine reads no variables, so it has no %s form; use flags", f)
	}
	return nil
}

// Line returns the variables and then the flags, as shell words.
func (s *Settings) Line() string {
	var words []string
	for _, word := range s.Env {
		name, value, _ := strings.Cut(word, "=")
		words = append(words, shell.Quote(name)+"="+shell.Quote(value))
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + shell.Join(s.Flags))
}

// Write returns the settings in a format, without a final newline.
func (s *Settings) Write(f Format) (string, error) {
	if err := f.Fits(s.kind()); err != nil {
		return "", err
	}
	switch f {
	case AsEnv:
		var lines []string
		for _, v := range s.environment() {
			lines = append(lines, shell.Quote(v.Name)+"="+shell.Quote(v.Value))
		}
		return strings.Join(lines, "\n"), nil
	case AsKubernetes:
		return s.kubernetes()
	default:
		return s.Line(), nil
	}
}

// Snippet is the settings in one format, with a title.
type Snippet struct{ Title, Text string }

// Snippets returns the settings in each format that fits them.
func (s *Settings) Snippets() []Snippet {
	var snippets []Snippet
	for _, f := range []struct {
		title  string
		format Format
	}{{"Flags", AsFlags}, {"Environment", AsEnv}, {"Kubernetes", AsKubernetes}} {
		if text, err := s.Write(f.format); err == nil {
			snippets = append(snippets, Snippet{f.title, text})
		}
	}
	return snippets
}

// kubernetes returns the env and resources of a container. Its requests equal its
// limits, so that it has the CPUs that the trials had.
func (s *Settings) kubernetes() (string, error) {
	var container struct {
		Env       []variable `yaml:"env"`
		Resources struct {
			Requests map[string]string `yaml:"requests,omitempty"`
			Limits   map[string]string `yaml:"limits,omitempty"`
		} `yaml:"resources,omitempty"`
	}
	for _, v := range s.environment() {
		// Kubernetes would expand $(NAME), and reads $$ as one dollar sign.
		container.Env = append(container.Env, variable{v.Name, strings.ReplaceAll(v.Value, "$", "$$")})
	}
	amounts, comment := map[string]string{}, ""
	if s.CPUs > 0 {
		amounts["cpu"] = strconv.Itoa(s.CPUs)
		if s.kind() == catalog.Go {
			// Go takes no fewer than two from a limit, and before 1.25 ignores it.
			container.Env = append(container.Env, variable{"GOMAXPROCS", amounts["cpu"]})
		}
	}
	if s.MemoryLimitBytes > 0 {
		amounts["memory"], comment = fmt.Sprintf("%dMi", s.MemoryLimitBytes/mib), "# Memory is "+s.Memory()+".\n"
	}
	container.Resources.Requests, container.Resources.Limits = amounts, amounts
	text, err := yaml.Dump(container, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	return comment + strings.TrimSuffix(string(text), "\n"), err
}

// Note says what the settings were measured on, and the memory that they need.
func (s *Settings) Note() string {
	var on []string
	if s.Runtime != "" {
		on = append(on, s.Runtime)
	}
	if s.CPUs == 1 {
		on = append(on, "1 CPU")
	} else if s.CPUs > 1 {
		on = append(on, strconv.Itoa(s.CPUs)+" CPUs")
	}
	note := "Measured with " + strings.Join(on, " on ") + "."
	if s.MemoryLimitBytes > 0 {
		note += " Give a container " + s.Memory() + "."
	}
	return note
}
