package runtimes

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

// scalar is a YAML scalar as it was written, so that 1.10 and 007 stay what they are.
type scalar string

func (s *scalar) UnmarshalYAML(node ast.Node) error {
	switch n := node.(type) {
	case *ast.StringNode:
		*s = scalar(n.Value)
	case *ast.LiteralNode:
		*s = scalar(n.Value.Value)
	case ast.ScalarNode:
		*s = scalar(n.GetToken().Value)
	default:
		return &yaml.SyntaxError{
			Message: `expected a single value; quote one that holds braces, as in "{rate}"`, Token: node.GetToken(),
		}
	}
	return nil
}

type runtimeEntry struct {
	Kind scalar `yaml:"kind"`
	Path scalar `yaml:"path"`
}

type programEntry struct {
	Name   scalar                `yaml:"name"`
	Kind   scalar                `yaml:"kind"`
	Args   []scalar              `yaml:"args"`
	Dir    scalar                `yaml:"dir"`
	Env    map[string]scalar     `yaml:"env"`
	Heap   scalar                `yaml:"heap"`
	Params map[string]paramEntry `yaml:"params"`
	Ready  scalar                `yaml:"ready"`
	Driver []scalar              `yaml:"driver"`
}

// programsFile is a parsed file, kept to place errors.
type programsFile struct {
	path string
	// dir is the file's folder, against which relative paths are resolved.
	dir  string
	tree *ast.File
}

func readProgramsFile(path string) (*Host, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("programs file: %w", err)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	data = []byte(strings.ReplaceAll(string(data), "\r\n", "\n"))
	f := programsFile{path: path}
	if f.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	var doc struct {
		Runtimes map[string]runtimeEntry `yaml:"runtimes"`
		Programs []programEntry          `yaml:"programs"`
	}
	if f.tree, err = parser.ParseBytes(data, 0); err == nil {
		err = yaml.UnmarshalWithOptions(data, &doc, yaml.Strict())
	}
	if placed, ok := errors.AsType[yaml.Error](err); ok {
		at := placed.GetToken().Position
		return nil, fmt.Errorf("%s:%d:%d: %s", path, at.Line, at.Column, placed.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(doc.Runtimes)+len(doc.Programs) == 0 {
		return nil, fmt.Errorf("%s: it declares neither runtimes nor programs", path)
	}

	host := &Host{}
	for _, name := range slices.Sorted(maps.Keys(doc.Runtimes)) {
		r, err := f.runtime(name, doc.Runtimes[name])
		if err != nil {
			return nil, err
		}
		host.Runtimes = append(host.Runtimes, r)
	}
	for i, entry := range doc.Programs {
		at := fmt.Sprintf("$.programs[%d]", i)
		p, err := f.program(at, entry)
		if err != nil {
			return nil, err
		}
		if _, taken := host.Offer().Program(p.Name); taken {
			return nil, f.errorAt(at+".name", fmt.Errorf("two programs are named %q", p.Name))
		}
		host.Programs = append(host.Programs, p)
	}
	return host, nil
}

// errorAt places an error at a YAML path, or at the nearest parent that exists.
func (f programsFile) errorAt(at string, cause error) error {
	for ; strings.Contains(at, "."); at = at[:strings.LastIndex(at, ".")] {
		path, err := yaml.PathString(at)
		if err != nil {
			continue
		}
		if node, err := path.FilterFile(f.tree); err == nil && node != nil {
			position := node.GetToken().Position
			return fmt.Errorf("%s:%d:%d: %w", f.path, position.Line, position.Column, cause)
		}
	}
	return fmt.Errorf("%s: %w", f.path, cause)
}

func (f programsFile) resolve(path scalar) string {
	if filepath.IsAbs(string(path)) {
		return string(path)
	}
	return filepath.Join(f.dir, string(path))
}

func parseKind(text scalar) (catalog.Kind, error) {
	kind := catalog.Kind(strings.ToLower(string(text)))
	if !slices.Contains(catalog.RuntimeKinds(), kind) {
		return "", fmt.Errorf("kind is %q, and must be jvm, mono or go", text)
	}
	return kind, nil
}

func (f programsFile) runtime(name string, entry runtimeEntry) (Runtime, error) {
	at := "$.runtimes.'" + name + "'"
	r := Runtime{RuntimeOffer: catalog.RuntimeOffer{Name: strings.ToLower(name)}, Path: string(entry.Path)}
	if !namePattern.MatchString(r.Name) {
		return r, f.errorAt(at, fmt.Errorf("%q cannot name a runtime; %s", name, nameRule))
	}
	var err error
	if r.Kind, err = parseKind(entry.Kind); err != nil {
		return r, f.errorAt(at+".kind", err)
	}
	if r.Path == "" {
		return r, f.errorAt(at, fmt.Errorf("runtime %s needs the path of its %s", name, r.Kind.Launcher()))
	}
	if strings.ContainsRune(r.Path, filepath.Separator) {
		r.Path = f.resolve(entry.Path)
	}
	if info, err := os.Stat(r.Path); err == nil && info.IsDir() {
		r.Path = filepath.Join(r.Path, "bin", r.Kind.Launcher())
	}
	return r, nil
}

func (f programsFile) program(at string, entry programEntry) (Program, error) {
	p := Program{
		Name: strings.ToLower(string(entry.Name)), Args: texts(entry.Args), Dir: f.resolve(entry.Dir),
		Env: map[string]string{}, Heap: defaultProgramHeap, Ready: string(entry.Ready), Driver: texts(entry.Driver),
	}
	var err error
	if p.Kind, err = parseKind(entry.Kind); err != nil {
		return p, f.errorAt(at+".kind", err)
	}
	for name, value := range entry.Env {
		p.Env[name] = string(value)
	}
	if entry.Heap != "" {
		p.Heap, err = gcengine.ParseSize(string(entry.Heap))
		if err != nil || p.Heap < mib {
			return p, f.errorAt(at+".heap", fmt.Errorf("heap %q is not a size of at least 1MiB", entry.Heap))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Params)) {
		param, err := parseParam(name, entry.Params[name])
		if err != nil {
			return p, f.errorAt(at+".params."+name, err)
		}
		p.Params = append(p.Params, param)
	}
	for _, field := range []struct {
		key string
		err error
	}{
		{"name", p.checkName()},
		{"args", p.checkArgs()},
		{"dir", p.checkDir()},
		{"env", p.checkEnv()},
		{"ready", p.checkReady()},
		{"driver", p.checkPlaceholders(p.Driver...)},
	} {
		if field.err != nil {
			return p, f.errorAt(at+"."+field.key, field.err)
		}
	}
	return p, nil
}

func texts(list []scalar) []string {
	var out []string
	for _, s := range list {
		out = append(out, string(s))
	}
	return out
}
