package runtimes

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

// code gathers the digests of the files that a program is made of. Their paths and
// order do not count, so a program has one ID on every worker.
type code struct {
	// began is when the program started. What it wrote itself is not its code, and
	// would differ in every trial.
	began   time.Time
	seen    map[string]bool
	digests map[string]bool
}

// codeFile matches the arguments that name code.
var codeFile = regexp.MustCompile(`\.(jar|war|java|exe|dll)$`)

// maxWalked bounds the search of one folder on a class path, which may be ".".
const maxWalked = 100_000

// programID returns a digest of the code that the process that did the work ran, or "".
func (p *plan) programID(worker *member, began time.Time) string {
	c := code{began: began, seen: map[string]bool{}, digests: map[string]bool{}}
	declared := identity{argv: append([]string{""}, p.program.Args...), environ: p.environ(), dir: p.program.Dir}
	for _, id := range []identity{declared, worker.identity} {
		switch {
		case p.runtime.Kind == catalog.Go || len(id.argv) < 2:
		case p.runtime.Kind == catalog.JVM:
			c.addJava(id)
		default:
			c.addAssemblies(id)
		}
	}
	if p.runtime.Kind == catalog.Go {
		c.addFile(p.goExecutable(worker))
	} else if len(c.digests) == 0 && len(p.program.Command) > 0 {
		c.addFile(p.launcherPath)
	}
	if len(c.digests) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(c.digests)), "")))
	return hex.EncodeToString(sum[:8])
}

func inFolder(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// addJava adds the jar or source file, the class path, the module path and Tomcat's applications.
func (c code) addJava(id identity) {
	args := id.javaArgs()
	flags := runtimeFlags(catalog.JVM, args)
	var classPath, modulePath string
	for i, flag := range flags {
		name, value, joined := strings.Cut(flag, "=")
		if !joined && i+1 < len(flags) {
			value = flags[i+1]
		}
		switch name {
		case "-cp", "-classpath", "--class-path", "-Djava.class.path":
			classPath = value
		case "-p", "--module-path":
			modulePath = value
		case "-Dcatalina.base":
			c.addWebApps(filepath.Join(inFolder(id.dir, value), "webapps"))
		}
	}
	if main := args[len(flags):]; len(main) > 0 && (slices.Contains(flags, "-jar") || codeFile.MatchString(main[0])) {
		c.addJar(inFolder(id.dir, main[0]))
	} else if modulePath == "" {
		classPath = cmp.Or(classPath, id.variable("CLASSPATH"), ".")
	}
	for _, entry := range filepath.SplitList(modulePath) {
		c.addEntry(inFolder(id.dir, entry))
		c.addEntry(filepath.Join(inFolder(id.dir, entry), "*"))
	}
	for _, entry := range filepath.SplitList(classPath) {
		c.addEntry(inFolder(id.dir, entry))
	}
}

// addWebApps leaves out the folder that Tomcat unpacks from an archive, which is there
// only after the first trial.
func (c code) addWebApps(dir string) {
	c.addEach(dir, ".war", c.addJar)
	entries, _ := os.ReadDir(dir) // There may be none.
	for _, entry := range entries {
		if app := filepath.Join(dir, entry.Name()); !c.seen[app+".war"] {
			c.addEntry(filepath.Join(app, "WEB-INF", "classes"))
			c.addEntry(filepath.Join(app, "WEB-INF", "lib", "*"))
		}
	}
}

// addEntry adds an entry of a class path: a jar, the classes under a folder, or folder/*.
func (c code) addEntry(path string) {
	if dir, ok := strings.CutSuffix(path, "*"); ok {
		c.addEach(dir, ".jar", c.addJar)
		return
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		c.addJar(path)
		return
	}
	walked := 0
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch walked++; {
		case walked > maxWalked:
			return fs.SkipAll
		case err != nil, entry.IsDir() && name != "." && strings.ContainsAny(entry.Name(), ".- "):
			return fs.SkipDir // It is no package.
		case strings.HasSuffix(name, ".class"):
			c.addFile(filepath.Join(path, name))
		}
		return nil
	})
}

func (code) addEach(dir, extension string, add func(path string)) {
	entries, _ := os.ReadDir(dir) // A runtime passes over a missing folder too.
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), extension) {
			add(filepath.Join(dir, entry.Name()))
		}
	}
}

var manifestClassPath = regexp.MustCompile(`(?m)^Class-Path: (.*)$`)

// addJar adds a file, and the entries that its manifest puts on the class path.
func (c code) addJar(path string) {
	if c.seen[path] || !c.addFile(path) {
		return
	}
	jar, err := zip.OpenReader(path)
	if err != nil {
		return
	}
	defer func() { _ = jar.Close() }()
	manifest, _ := fs.ReadFile(jar, "META-INF/MANIFEST.MF") // A jar need not have one.
	unfolded := strings.NewReplacer("\r\n ", "", "\n ", "").Replace(string(manifest))
	if match := manifestClassPath.FindStringSubmatch(unfolded); match != nil {
		for entry := range strings.FieldsSeq(match[1]) {
			if u, err := url.Parse(entry); err == nil && u.Path != "" {
				c.addEntry(inFolder(filepath.Dir(path), u.Path))
			}
		}
	}
}

// addAssemblies adds Mono's program, and the libraries beside it.
func (c code) addAssemblies(id identity) {
	if i := slices.IndexFunc(id.argv[1:], codeFile.MatchString); i >= 0 {
		path := inFolder(id.dir, id.argv[i+1])
		c.addFile(path)
		c.addEach(filepath.Dir(path), ".dll", func(path string) { c.addFile(path) })
	}
}

// addFile reports whether there was such a file, and it was new.
func (c code) addFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || c.seen[path] || !info.Mode().IsRegular() || info.ModTime().After(c.began) && info.ModTime().Before(time.Now()) {
		return false
	}
	c.seen[path] = true
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return false
	}
	c.digests[string(hash.Sum(nil))] = true
	return true
}
