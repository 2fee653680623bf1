package runtimes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

// programsFile is a file while it is read.
type programsFile struct {
	host Host
	// dir is the file's folder, against which relative paths are resolved.
	dir string
}

func readProgramsFile(path string) (*Host, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("programs file: %w", err)
	}
	var f programsFile
	if f.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	// The file is the worker's own, and a class path can be very long.
	root, err := yamlfile.Parse(data, yamlfile.Limits{Marks: yamlfile.MaxBytes, ValueBytes: yamlfile.MaxBytes})
	if err == nil {
		err = root.Fields("key",
			yamlfile.Key("runtimes", func(n *yamlfile.Node) error { return n.Each(parseName, f.runtime) }),
			yamlfile.Key("programs", f.programs),
		)
	}
	if err == nil && len(f.host.Runtimes)+len(f.host.Programs) == 0 {
		err = errors.New("it declares neither runtimes nor programs")
	}
	if err != nil {
		return nil, yamlfile.In(path, err)
	}
	return &f.host, nil
}

func (f *programsFile) resolve(path string) string { return inFolder(f.dir, inHome(path)) }

func (f *programsFile) runtime(name string, n *yamlfile.Node) error {
	r := Runtime{RuntimeOffer: catalog.RuntimeOffer{Name: name}}
	err := n.Fields("key of a runtime",
		yamlfile.One("kind", &r.Kind, parseKind).Required(),
		yamlfile.One("path", &r.Path, yamlfile.AsIs).OrBlank(),
	)
	if err != nil {
		return err
	}
	if r.Path == "" {
		return fmt.Errorf("runtime %s needs the path of its %s", name, r.Kind.Launcher())
	}
	if strings.ContainsRune(r.Path, filepath.Separator) {
		r.Path = f.resolve(r.Path)
	}
	if info, err := os.Stat(r.Path); err == nil && info.IsDir() {
		r.Path = filepath.Join(r.Path, "bin", r.Kind.Launcher())
	}
	f.host.Runtimes = append(f.host.Runtimes, r)
	return nil
}

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

func parseName(text string) (string, error) {
	name := strings.ToLower(text)
	if !namePattern.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a program, a runtime, a build or a set of flags; use up to 64 letters, digits, dots, dashes and underscores", text)
	}
	return name, nil
}

func parseKind(text string) (catalog.Kind, error) {
	kind := catalog.Kind(strings.ToLower(text))
	if !slices.Contains(catalog.RuntimeKinds(), kind) {
		return "", fmt.Errorf("kind is %q, and must be jvm, mono or go", text)
	}
	return kind, nil
}

// words returns a field that readWords reads.
func words(name string, target *[]string, checks ...func(...string) error) yamlfile.Field {
	return yamlfile.Key(name, func(n *yamlfile.Node) (err error) {
		*target, err = readWords(name, n, checks...)
		return err
	})
}

// readWords reads a list of texts, kept exactly, which must pass the checks. One
// text is no list here: "-jar a.jar" would be one argument.
func readWords(name string, n *yamlfile.Node, checks ...func(...string) error) (list []string, err error) {
	if !n.IsList() && !n.IsNull() {
		return nil, fmt.Errorf("%s is a list, as in [a, b]", name)
	}
	for _, item := range n.List() {
		text, err := item.Text(name)
		if err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	for _, check := range checks {
		if err := check(list...); err != nil {
			return nil, err
		}
	}
	return list, nil
}
