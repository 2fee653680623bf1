package catalog

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
)

var update = flag.Bool("update", false, "rewrite the tables of options in the docs")

// optionTable matches a table with the comment that says what it lists: the options of the
// real runtimes, those that a collector adds to the ones of all, or some of a collector's by name.
var optionTable = regexp.MustCompile(`<!-- options of ([\w-]+)(?:: ([\w -]+))? -->\n(?:\|.*\n)*`)

func TestTheDocsListEveryOptionAsTheCodeHasIt(t *testing.T) {
	top, _ := filepath.Glob("../../docs/*.md") // the patterns are valid
	pages, _ := filepath.Glob("../../docs/collectors/*.md")
	var all strings.Builder
	for _, path := range append(pages, top...) {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		want := optionTable.ReplaceAllStringFunc(string(page), func(table string) string {
			comment, _, _ := strings.Cut(table, "\n")
			match := optionTable.FindStringSubmatch(table)
			if table = runtimesTable(); match[1] != "runtimes" {
				table = engineTable(match[1], strings.Fields(match[2]))
			}
			all.WriteString(table)
			return comment + "\n" + table
		})
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
				t.Fatal(err)
			}
		} else if want != string(page) {
			t.Errorf("a table of options in %s is out of date; run go test ./internal/catalog -update", filepath.Base(path))
		}
	}
	for _, c := range Builtin().Collectors {
		for _, o := range c.Options {
			if !strings.Contains(all.String(), "`"+o.Name+"`") {
				t.Errorf("no table has %s of %s; see optionTable for how to ask for one", o.Name, c.Name)
			}
		}
	}
}

func optionsOf(collector string) []gcengine.Option {
	for _, c := range Builtin().Collectors {
		if c.Name == collector {
			return c.Options
		}
	}
	return nil
}

func engineTable(collector string, names []string) string {
	table := "| Option | Default | Takes | Meaning |\n| --- | --- | --- | --- |\n"
	for _, o := range optionsOf(collector) {
		common := o.Name == "conc-threads" || slices.ContainsFunc(optionsOf("nogc"), func(other gcengine.Option) bool { return other.Name == o.Name })
		if !slices.Contains(names, o.Name) && (len(names) > 0 || common) {
			continue
		}
		var takes []string
		if o.Kind != "choice" {
			takes = append(takes, o.Kind)
		}
		for _, word := range o.Choices {
			takes = append(takes, "`"+word+"`")
		}
		table += fmt.Sprintf("| `%s` | `%s` | %s | %s |\n", o.Name, o.Default, strings.Join(takes, ", "), o.Help)
	}
	return table
}

// runtimesTable has a row for each set of collectors that share options.
func runtimesTable() string {
	var names, rows []string
	takers, options := map[string][]string{}, map[string][]string{}
	for _, c := range RuntimeCollectors() {
		for _, o := range c.Options {
			if takers[o.Name] == nil {
				names = append(names, o.Name)
			}
			takers[o.Name] = append(takers[o.Name], "`"+c.Name+"`")
		}
	}
	for _, name := range names {
		row := strings.Join(takers[name], ", ")
		if options[row] == nil {
			rows = append(rows, row)
		}
		options[row] = append(options[row], "`"+name+"`")
	}
	table := "| Collectors | Options |\n| --- | --- |\n"
	for _, row := range rows {
		table += fmt.Sprintf("| %s | %s |\n", row, strings.Join(options[row], ", "))
	}
	return table
}
