package runtimes

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

func (f *programsFile) programs(list *yamlfile.Node) error {
	for _, n := range list.List() {
		p := &Program{Dir: f.dir, Env: map[string]string{}, Heap: defaultProgramHeap}
		err := n.Fields("key of a program",
			yamlfile.One("name", &p.Name, f.parseProgramName).Required(),
			yamlfile.One("kind", &p.Kind, parseKind).Required(),
			yamlfile.One("dir", &p.Dir, f.parseDir).OrBlank(),
			yamlfile.One("heap", &p.Heap, parseHeap).OrBlank(),
			// The keys after params may hold its placeholders.
			yamlfile.Key("params", func(n *yamlfile.Node) error { return n.Each(parseParamName, p.readParam) }),
			words("args", &p.Args, p.checkArgs, p.checkPlaceholders).Required(),
			yamlfile.Key("env", func(n *yamlfile.Node) error { return n.Each(parseVariable, p.readVariable) }),
			yamlfile.One("ready", &p.Ready, p.parseReady).OrBlank(),
			words("driver", &p.Driver, p.checkPlaceholders),
		)
		if err != nil {
			return err
		}
		if (p.Ready == "") != (len(p.Driver) == 0) {
			return n.Errorf("service %s needs both ready and driver", p.Name)
		}
		f.host.Programs = append(f.host.Programs, *p)
	}
	return nil
}

func (f *programsFile) parseProgramName(text string) (string, error) {
	name, err := parseName(text)
	switch {
	case isBuiltin(name):
		err = fmt.Errorf("%q is a built-in workload; give the program another name", name)
	case slices.ContainsFunc(f.host.Programs, func(p Program) bool { return p.Name == name }):
		err = fmt.Errorf("two programs are named %q", name)
	}
	return name, err
}

func (f *programsFile) parseDir(text string) (string, error) {
	dir := f.resolve(text)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("dir %s is not a folder", dir)
	}
	return dir, nil
}

func parseHeap(text string) (int64, error) {
	heap, err := gcengine.ParseSize(text)
	if err != nil || heap < mib {
		return 0, fmt.Errorf("heap %q is not a size of at least 1MiB", text)
	}
	return heap, nil
}

func (p *Program) checkArgs(args ...string) error {
	if len(args) == 0 {
		return fmt.Errorf("program %s has no args", p.Name)
	}
	return checkArgs(p.Kind, args)
}

func parseVariable(name string) (string, error) {
	if overridesTrial(name) {
		return "", fmt.Errorf("%s would override the heap, collector or log of the trial; remove it", name)
	}
	return name, nil
}

func (p *Program) readVariable(name string, n *yamlfile.Node) (err error) {
	if p.Env[name], err = n.Text(name); err != nil {
		return err
	}
	return p.checkPlaceholders(p.Env[name])
}

func (p *Program) parseReady(text string) (string, error) {
	u, err := url.Parse(placeholder.ReplaceAllString(text, "1"))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "tcp") {
		return "", fmt.Errorf("ready is %q, and must be like http://127.0.0.1:{port}/health or tcp://127.0.0.1:{port}", text)
	}
	return text, p.checkPlaceholders(text)
}

func (p *Program) checkPlaceholders(list ...string) error {
	for _, match := range placeholder.FindAllString(strings.Join(list, " "), -1) {
		name := match[1 : len(match)-1]
		declared := slices.ContainsFunc(p.Params, func(o gcengine.Option) bool { return o.Name == name })
		if match[0] != '$' && name != portParam && !declared {
			return fmt.Errorf("%s is neither {port} nor one of the params of %s", match, p.Name)
		}
	}
	return nil
}
