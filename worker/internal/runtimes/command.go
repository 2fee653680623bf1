package runtimes

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// TeardownTime is how long a program's teardown may take. It runs after a timeout
// or a cancel too.
const TeardownTime = time.Minute

// command returns the program's own command.
func (p *plan) command(settings catalog.Settings) *exec.Cmd {
	argv := p.program.Command
	switch {
	case len(argv) > 0:
	case p.runtime.Kind == catalog.Go:
		argv = p.program.Args
	default:
		argv = slices.Concat([]string{p.runtime.Path}, settings.Flags, p.program.Args)
	}
	return p.commandIn(argv, p.runtimeEnv(), settings.Env)
}

// runtimeEnv points launchers, and the programs that a program starts, at the trial's runtime.
func (p *plan) runtimeEnv() []string {
	if p.runtime.Home == "" {
		return nil
	}
	env := []string{"PATH=" + filepath.Join(p.runtime.Home, "bin") + string(filepath.ListSeparator) + lookup(p.environ(), "PATH")}
	if p.runtime.Kind == catalog.JVM {
		// Tomcat's and Maven's scripts prefer the other two, if they are set.
		env = append(env, "JAVA_HOME="+p.runtime.Home, "JRE_HOME=", "JAVACMD=")
	}
	return env
}

// environ is the environment of the program and of the commands around it.
func (p *plan) environ() []string {
	env := inheritedEnv()
	for _, name := range slices.Sorted(maps.Keys(p.program.Env)) {
		env = append(env, name+"="+p.program.Env[name])
	}
	return env
}

// commandIn returns a command with the program's folder and environment. No shell
// is involved. A bare name is looked for on that environment's PATH, and then in the folder.
func (p *plan) commandIn(argv []string, env ...[]string) *exec.Cmd {
	environ, name := append(p.environ(), slices.Concat(env...)...), argv[0]
	if strings.ContainsRune(name, filepath.Separator) {
		name = p.program.resolve(name)
	} else {
		for _, dir := range append(filepath.SplitList(lookup(environ, "PATH")), ".") {
			if path, err := exec.LookPath(p.program.resolve(filepath.Join(dir, name))); err == nil {
				name = path
				break
			}
		}
	}
	cmd := exec.Command(name, argv[1:]...)
	cmd.Dir, cmd.Env = p.program.Dir, environ
	return cmd
}

// runSteps runs the commands of a setup or a teardown, off the trial's CPUs if there
// are others. They print to a file, so that one may leave a server running.
func (e *execution) runSteps(ctx context.Context, what string, steps [][]string) error {
	for _, argv := range steps {
		output, err := os.CreateTemp(e.plan.scratch, what)
		if err != nil {
			return err
		}
		cmd := e.plan.commandIn(argv, e.plan.runtimeEnv())
		cmd.Stdout, cmd.Stderr = output, output
		err = machine.StartOn(cmd, e.plan.driverCPUs)
		_ = output.Close() // The command has its own.
		if err != nil {
			return fmt.Errorf("the %s cannot start: %w", what, err)
		}
		stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
		err = cmd.Wait()
		if stop(); ctx.Err() != nil {
			return interrupted(ctx, "in the "+what)
		} else if err != nil {
			return fmt.Errorf("the %s failed: %s: %w; its output ends:\n%s", what, filepath.Base(argv[0]), err, endOf(output.Name()))
		}
	}
	return nil
}

// tearDown runs the teardown however the trial went. Its failure spoils no figure of
// this trial, but may spoil the next.
func (e *execution) tearDown(ctx context.Context, record *trial.Record) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), TeardownTime)
	defer cancel()
	if err := e.runSteps(ctx, "teardown", e.plan.program.Teardown); err != nil {
		warn(record, "teardown-failed", err.Error())
	}
}
