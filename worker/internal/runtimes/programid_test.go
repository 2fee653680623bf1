package runtimes

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

func TestProgramIDFollowsTheCodeAndNothingElse(t *testing.T) {
	// idOf lays out a program in a new folder, with one file changed.
	idOf := func(args, changed string) string {
		dir := t.TempDir()
		for _, name := range []string{
			"lib/a.jar", "lib/b.jar", "classes/p/A.class", "classes/notes.txt", "data.jar",
			"webapps/a.war", "webapps/a/WEB-INF/lib/a.jar", "webapps/b/WEB-INF/lib/b.jar", "webapps/b/WEB-INF/classes/B.class",
		} {
			if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
				t.Fatal(err)
			}
			write(t, filepath.Join(dir, name), name+map[bool]string{true: "!"}[name == changed])
		}
		var jar strings.Builder
		archive := zip.NewWriter(&jar)
		manifest, _ := archive.Create("META-INF/MANIFEST.MF")
		_, _ = manifest.Write([]byte("Class-Path: app.jar li\r\n b/a.jar\r\n"))
		_ = archive.Close()
		write(t, filepath.Join(dir, "app.jar"), jar.String())
		write(t, filepath.Join(dir, "args"), "# mine\n-cp 'lib/b.jar'")
		p := &plan{runtime: Runtime{RuntimeOffer: catalog.RuntimeOffer{Kind: catalog.JVM}}}
		return p.programID(&member{identity: identity{argv: strings.Fields("java " + args), dir: dir}}, time.Now())
	}
	for args, files := range map[string][2]string{
		"-jar app.jar data.jar":          {"lib/a.jar", "lib/b.jar data.jar"},
		"-cp lib/*:classes Main":         {"lib/a.jar lib/b.jar classes/p/A.class", "classes/notes.txt data.jar"},
		"--module-path=lib -m shop/Main": {"lib/b.jar", "classes/p/A.class"},
		"@args Main":                     {"lib/b.jar", "lib/a.jar webapps/a.war"},
		"-Dcatalina.base=. -cp lib/a.jar Bootstrap": {
			"webapps/a.war webapps/b/WEB-INF/lib/b.jar webapps/b/WEB-INF/classes/B.class", "webapps/a/WEB-INF/lib/a.jar",
		},
	} {
		base := idOf(args, "")
		for i, names := range files {
			for name := range strings.FieldsSeq(names) {
				if id := idOf(args, name); len(id) != 16 || (id == base) != (i == 1) {
					t.Errorf("java %s: with another %s, %q becomes %q", args, name, base, id)
				}
			}
		}
	}
}
