package dashboard

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/textfile"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

// maxFormBytes holds the largest sweep file, even if all of it is percent-encoded.
const maxFormBytes = 3*yamlfile.MaxBytes + 4<<10

type newSweepPage struct {
	frame
	// Form is nil if the sweep is pasted as a file.
	Form    *sweepForm
	Preview preview
	Key     string
}

// preview is what would happen if the form were submitted.
type preview struct {
	Summary string `json:"summary"`
	Warning string `json:"warning"`
	// Problem is an error, and Field is where it belongs, if anywhere.
	Problem string `json:"problem"`
	Field   string `json:"field"`
	File    string `json:"file"`
}

// fileField is the text area of a pasted file.
const fileField = "file"

func (s *server) newSweepPage(c *gin.Context) error {
	values := defaultFormValues()
	if from := c.Query("from"); from != "" {
		file, err := s.sweepFile(from)
		if err != nil {
			return err
		}
		values.Set(fileField, textfile.String(file))
	} else if c.Query("mode") == fileField {
		values.Set(fileField, "")
	}
	page := s.fillForm(values)
	if page.Preview.Problem != "" && c.Query("from") == "" {
		// An empty form is not yet a mistake.
		page.Preview = preview{Summary: "Choose collectors and workloads to see the number of trials.", File: page.Preview.File}
		if page.Form == nil {
			page.Preview.Summary = "Paste a sweep file to see the number of trials."
		}
	}
	return page.render(s, c, http.StatusOK)
}

// fillForm turns the form's values into a sweep file, and checks it.
func (s *server) fillForm(values url.Values) *newSweepPage {
	page := &newSweepPage{frame: frame{Title: "New sweep", Section: "new"}, Key: rand.Text()}
	known := s.farm.Catalog()
	p := &page.Preview
	if values.Has(fileField) {
		p.File = values.Get(fileField)
	} else {
		page.Form = newSweepForm(known, values)
		var err error
		if p.File, err = page.Form.text(); err != nil {
			p.Problem = err.Error()
			return page
		}
		for _, group := range []*choices{page.Form.Collectors, page.Form.Workloads} {
			if !slices.ContainsFunc(group.Items, func(c choice) bool { return c.Current }) {
				p.Problem, p.Field = "Choose at least one of the "+group.ID+".", group.ID
				return page
			}
		}
	}
	parsed, err := sweep.Parse("", []byte(p.File), known)
	if err == nil {
		p.Summary, p.Warning, err = s.size(parsed)
	}
	switch problem, placed := errors.AsType[*yamlfile.Error](err); {
	case err == nil:
	case !placed:
		p.Problem = err.Error()
	case page.Form != nil:
		p.Problem, p.Field = problem.Message, fieldOf(problem)
	case problem.Line > 0:
		p.Problem, p.Field = fmt.Sprintf("Line %d, column %d: %s", problem.Line, problem.Column, problem.Message), fileField
	default:
		p.Problem, p.Field = problem.Message, fileField
	}
	return page
}

// size counts a sweep's trials on the workers that are live now.
func (s *server) size(parsed *sweep.Sweep) (summary, warning string, err error) {
	var classes []string
	for _, w := range s.farm.Workers() {
		if !slices.Contains(classes, w.Hardware) {
			classes = append(classes, w.Hardware)
		}
	}
	cells, err := parsed.Cells(classes)
	if err != nil {
		return "", "", err
	}
	r := parsed.Repeats
	summary = fmt.Sprintf("%s: %s × %s", analysis.Plural(len(cells)*r.Max, "trial"), analysis.Plural(len(cells), "cell"), analysis.Plural(r.Max, "repeat"))
	if r.Min < r.Max {
		summary = fmt.Sprintf("%s to %s: %s × %d to %d repeats", analysis.GroupDigits(int64(len(cells)*r.Min)),
			analysis.Plural(len(cells)*r.Max, "trial"), analysis.Plural(len(cells), "cell"), r.Min, r.Max)
	}
	if few := report.FewRepeats(len(cells), len(cells)*r.Max, parsed); few != "" {
		warning = "Warning: " + few + "."
	}
	if len(classes) == 0 {
		warning = strings.TrimSpace("No worker is live, so the sweep will wait for one. " + warning)
	}
	return summary, warning, nil
}

func (p *newSweepPage) render(s *server, c *gin.Context, status int) error {
	if p.Form != nil {
		if place := p.Form.problems[p.Preview.Field]; place != nil {
			*place = p.Preview.Problem
		}
	}
	return render(s, c, status, "new", p)
}

func (s *server) previewForm(c *gin.Context) error {
	values, err := readForm(c, maxFormBytes)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, s.fillForm(values).Preview, nil)
}

func (s *server) submitForm(c *gin.Context) error {
	values, err := readForm(c, maxFormBytes)
	if err != nil {
		return err
	}
	page := s.fillForm(values)
	switch {
	case page.Preview.Problem != "":
		return page.render(s, c, http.StatusUnprocessableEntity)
	case values.Has("count"):
		return page.render(s, c, http.StatusOK)
	}
	file := []byte(page.Preview.File)
	status, err := s.farm.Submit(c.Request.Context(), file, formKey(values, file))
	if err != nil {
		// The form comes back filled in, so that nothing typed is lost.
		page.Preview.Problem = err.Error()
		return page.render(s, c, statusOf(err))
	}
	return showSweep(c, status, nil)
}

// formKey makes one sweep of a form that is sent twice, and two of one that the
// user went back to and changed.
func formKey(values url.Values, file []byte) string {
	if values.Get("key") == "" {
		return ""
	}
	return fmt.Sprintf("form-%x", sha256.Sum256(append([]byte(values.Get("key")), file...)))
}
