package dashboard

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/store/trial"
)

//go:embed templates assets
var files embed.FS

// frame is what the layout needs of every page.
type frame struct {
	Title string
	// Section is the entry of the main navigation that the page belongs to.
	Section string
	// Live makes the page refresh itself.
	Live bool
}

// templates holds each page with the layout and the shared parts, whose file
// names begin with "shared".
type templates map[string]*template.Template

func parseTemplates() templates {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"bytes":     func(n int64) string { return analysis.Bytes.Format(float64(n)) },
		"count":     func(n int) string { return analysis.GroupDigits(int64(n)) },
		"plural":    analysis.Plural,
		"join":      strings.Join,
		"colour":    func(collector string) string { return chart.StyleOf(collector).Hex() },
		"cpuList":   cpuList,
		"sweepName": sweepName,
		"describe":  describeMachine,
		"roughly":   func(ns int64) string { return roughly(time.Duration(ns)) },
		"since":     func(t time.Time) string { return roughly(time.Since(t)) },
		"failures":  failedTrials,
		"trialsRun": trialsRun,
	}).ParseFS(files, "templates/shared*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	pages := templates{}
	for _, name := range names {
		if page := strings.TrimSuffix(path.Base(name), ".html"); !strings.HasPrefix(page, "shared") {
			pages[page] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
		}
	}
	return pages
}

// render answers with a page, whose data embeds a frame. Nothing is sent unless
// all of it could be made.
func render[Page any](s *server, c *gin.Context, status int, name string, page Page) error {
	if err := c.Request.Context().Err(); err != nil {
		return err
	}
	var body bytes.Buffer
	err := s.pages[name].ExecuteTemplate(&body, "layout", struct {
		Page     Page
		SignedIn bool
		Unready  error
	}{page, s.hasSession(c.Request), s.farm.Ready()})
	if err != nil {
		return err
	}
	c.Data(status, "text/html; charset=utf-8", body.Bytes())
	return nil
}

func serveAsset(c *gin.Context) error {
	name := c.Param("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		return refuse(http.StatusNotFound, "there is no asset %q", name)
	}
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(content))
	return nil
}

func sweepName(status coordinator.SweepStatus) string { return cmp.Or(status.Name, "Sweep "+status.ID) }

func failedTrials(status coordinator.SweepStatus) int {
	return status.Finished - status.Statuses[trial.OK] - status.Statuses[trial.Cancelled]
}

// trialsRun counts a sweep's trials, and says so if it was cancelled before all had run.
func trialsRun(status coordinator.SweepStatus) string {
	text := analysis.Plural(status.Total, "trial")
	if cancelled := status.Statuses[trial.Cancelled]; cancelled > 0 {
		return analysis.GroupDigits(int64(status.Finished-cancelled)) + " of " + text
	}
	return text
}

// cpuList names CPUs so that their numbers are not taken for a count.
func cpuList(cpus []int) string {
	switch len(cpus) {
	case 0:
		return ""
	case 1:
		return "CPU " + cpulist.Format(cpus)
	}
	return "CPUs " + cpulist.Format(cpus)
}

func describeMachine(m trial.Machine) string {
	var parts []string
	if m.CPUModel != "" {
		parts = append(parts, m.CPUModel)
	}
	if m.Cores > 0 {
		parts = append(parts, analysis.Plural(m.Cores, "core"))
	}
	if m.Threads > m.Cores {
		parts = append(parts, analysis.Plural(m.Threads, "thread"))
	}
	if m.MemoryBytes > 0 {
		parts = append(parts, analysis.Bytes.Format(float64(m.MemoryBytes)))
	}
	return strings.Join(append(parts, strings.TrimSpace(m.OS+"/"+m.Arch+" "+m.Kernel)), " · ")
}

func roughly(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 0))
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.1f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}
