package runtimes

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

const nameRule = "use up to 64 letters, digits, dots, dashes and underscores"

func (p Program) checkName() error {
	if !namePattern.MatchString(p.Name) {
		return fmt.Errorf("%q cannot name a program; %s", p.Name, nameRule)
	}
	if isBuiltin(p.Name) {
		return fmt.Errorf("%q is a built-in workload; give the program another name", p.Name)
	}
	return nil
}

func (p Program) checkArgs() error {
	if len(p.Args) == 0 {
		return fmt.Errorf("program %s has no args", p.Name)
	}
	if err := checkArgs(p.Kind, p.Args); err != nil {
		return err
	}
	return p.checkPlaceholders(p.Args...)
}

func (p Program) checkDir() error {
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("dir %s is not a folder", p.Dir)
	}
	return nil
}

func (p Program) checkEnv() error {
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if overridesTrial(name) {
			return fmt.Errorf("%s would override the heap, collector or log of the trial; remove it", name)
		}
		if err := p.checkPlaceholders(p.Env[name]); err != nil {
			return err
		}
	}
	return nil
}

func (p Program) checkReady() error {
	switch {
	case p.Ready == "" && len(p.Driver) == 0:
		return nil
	case p.Ready == "" || len(p.Driver) == 0:
		return fmt.Errorf("service %s needs both ready and driver", p.Name)
	}
	u, err := url.Parse(placeholder.ReplaceAllString(p.Ready, "1"))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "tcp") {
		return fmt.Errorf("ready is %q, and must be like http://127.0.0.1:{port}/health or tcp://127.0.0.1:{port}", p.Ready)
	}
	return p.checkPlaceholders(p.Ready)
}

func (p Program) checkPlaceholders(list ...string) error {
	for _, match := range placeholder.FindAllString(strings.Join(list, " "), -1) {
		name := match[1 : len(match)-1]
		declared := slices.ContainsFunc(p.Params, func(o gcengine.Option) bool { return o.Name == name })
		if match[0] != '$' && name != portParam && !declared {
			return fmt.Errorf("%s is neither {port} nor one of the params of %s", match, p.Name)
		}
	}
	return nil
}
