package runtimes

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

func (f *programsFile) programs(list *yamlfile.Node) error {
	for _, n := range list.List() {
		p := &Program{Dir: f.dir, Env: map[string]string{}, Heap: defaultProgramHeap}
		err := n.Fields("key of a program", slices.Concat([]yamlfile.Field{
			yamlfile.One("name", &p.Name, f.parseProgramName).Required(),
			yamlfile.One("kind", &p.Kind, parseKind).Required(),
			yamlfile.One("heap", &p.Heap, parseHeap).OrBlank(),
			// The keys after params may hold its placeholders.
			yamlfile.Key("params", func(n *yamlfile.Node) error { return n.Each(parseParamName, p.readParam) }),
		}, f.startFields(p), []yamlfile.Field{
			yamlfile.One("ready", &p.Ready, p.parseReady).OrBlank(),
			words("driver", &p.Driver, p.checkPlaceholders),
			yamlfile.Key("load", p.readLoad).OrBlank(),
			yamlfile.Key("flags", func(n *yamlfile.Node) error { return n.Each(parseSetName, p.readFlagSet) }),
			// A build starts from all the rest.
			yamlfile.Key("builds", func(n *yamlfile.Node) error { return f.builds(p, n) }),
		})...)
		if err != nil {
			return err
		}
		if err := p.checkWhole(); err != nil {
			return n.Wrap(err)
		}
		f.host.Programs = append(f.host.Programs, *p)
	}
	return nil
}

// startFields are the keys that say how a program is started, which a build may change.
func (f *programsFile) startFields(p *Program) []yamlfile.Field {
	return []yamlfile.Field{
		yamlfile.One("dir", &p.Dir, f.parseDir).OrBlank(),
		words("args", &p.Args, p.checkArgs, p.checkPlaceholders),
		words("command", &p.Command, p.checkPlaceholders),
		yamlfile.One("flags_env", &p.FlagsEnv, parseFlagsEnv).OrBlank(),
		yamlfile.Key("env", func(n *yamlfile.Node) error { return n.Each(parseVariable, p.readVariable) }),
		yamlfile.One("stdin", &p.Stdin, p.parseText).OrBlank(),
		p.steps("setup", &p.Setup),
		p.steps("teardown", &p.Teardown),
	}
}

func (f *programsFile) builds(p *Program, n *yamlfile.Node) error {
	builds := map[string]Program{}
	err := n.Each(parseName, func(name string, n *yamlfile.Node) error {
		build := *p
		build.Env, build.Args, build.Command = maps.Clone(p.Env), nil, nil
		if err := n.Fields("key of a build", f.startFields(&build)...); err != nil {
			return err
		}
		if !build.starts() {
			build.Args, build.Command = p.Args, p.Command
		}
		builds[name] = build
		return build.checkStart()
	})
	if len(builds) > 0 {
		p.Builds = builds
	}
	return err
}

// checkWhole refuses keys that do not go together.
func (p *Program) checkWhole() error {
	switch {
	case p.Load != nil && len(p.Driver) > 0:
		return fmt.Errorf("service %s has both load and driver; keep one", p.Name)
	case p.Load == nil && (p.Ready == "") != (len(p.Driver) == 0):
		return fmt.Errorf("service %s needs load, or both ready and driver", p.Name)
	case !p.starts() && len(p.Builds) > 0:
		return nil
	}
	return p.checkStart()
}

func (p *Program) checkStart() error {
	switch {
	case !p.starts():
		return errors.New("this entry has no args or command")
	case len(p.Args) > 0 && len(p.Command) > 0:
		return fmt.Errorf("program %s has both args and command; put a launcher's arguments in command", p.Name)
	case p.FlagsEnv != "" && (p.Kind != catalog.JVM || len(p.Command) == 0):
		return errors.New("flags_env goes only with the command of a jvm program")
	}
	return nil
}

func (f *programsFile) parseProgramName(text string) (string, error) {
	name, err := parseName(text)
	switch {
	case catalog.IsBuiltin(name):
		err = fmt.Errorf("%q is a built-in workload; give the program another name", name)
	case slices.ContainsFunc(f.host.Programs, func(p Program) bool { return p.Name == name }):
		err = fmt.Errorf("two programs are named %q", name)
	}
	return name, err
}

func (f *programsFile) parseDir(text string) (string, error) {
	if text == "{"+scratchParam+"}" {
		return text, nil
	}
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
		return nil
	}
	return checkArgs(p.Kind, args)
}

// steps returns a field that is one command, or a list of them.
func (p *Program) steps(name string, target *[][]string) yamlfile.Field {
	return yamlfile.Key(name, func(n *yamlfile.Node) error {
		commands := []*yamlfile.Node{n}
		if items := n.List(); len(items) > 0 && items[0].IsList() {
			commands = items
		}
		*target = nil
		for _, command := range commands {
			argv, err := readWords(name, command, p.checkPlaceholders)
			if err != nil {
				return command.Wrap(err)
			} else if len(argv) > 0 {
				*target = append(*target, argv)
			}
		}
		return nil
	})
}

func parseSetName(text string) (string, error) {
	name, err := parseName(text)
	if name == catalog.RuntimeDefault {
		err = fmt.Errorf("%q stands for no set of flags; give this one another name", name)
	}
	return name, err
}

// assignment matches NAME=VALUE, which is a flag of Go's or Mono's.
var assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=`)

func (p *Program) readFlagSet(name string, n *yamlfile.Node) (err error) {
	if p.Flags == nil {
		p.Flags = map[string][]string{}
	}
	p.Flags[name], err = readWords("a set of flags", n, func(flags ...string) error {
		for _, flag := range flags {
			if match := assignment.FindStringSubmatch(flag); match != nil && p.Kind != catalog.JVM {
				if _, err := parseVariable(match[1]); err != nil {
					return err
				}
			} else if p.Kind == catalog.Go {
				return fmt.Errorf("%q is not like GODEBUG=name=1, and Go's runtime takes only variables", flag)
			}
		}
		flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return p.Kind != catalog.JVM && assignment.MatchString(flag) })
		if n := len(runtimeFlags(p.Kind, flags)); n < len(flags) {
			return fmt.Errorf("%q is not a flag of %s", flags[n], p.Kind.Launcher())
		}
		return p.checkArgs(flags...)
	})
	return err
}

// parseFlagsEnv checks the name of the variable that carries a JVM's flags to its launcher.
func parseFlagsEnv(name string) (string, error) {
	if assignment.FindString(name+"=") != name+"=" {
		return "", fmt.Errorf("%q is not the name of a variable, such as JAVA_OPTS", name)
	}
	return name, nil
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

func (p *Program) parseText(text string) (string, error) { return text, p.checkPlaceholders(text) }

func (p *Program) parseReady(text string) (string, error) {
	u, err := url.Parse(placeholder.ReplaceAllString(text, "1"))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "tcp") {
		return "", fmt.Errorf("ready is %q, and must be like http://127.0.0.1:{port}/health or tcp://127.0.0.1:{port}", text)
	}
	return p.parseText(text)
}
