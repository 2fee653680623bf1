package dashboard

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/textfile"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
)

// maxFormBytes holds the largest sweep file, even if all of it is percent-encoded, and the fields.
const maxFormBytes = 3*yamlfile.MaxBytes + 256<<10

// newSweepPage has two tabs, of which one is shown and counts. Both are sent, so
// that neither loses what was typed.
type newSweepPage struct {
	frame
	Form *sweepForm
	// File is what was pasted, and Pasting says that it is the tab that counts.
	File    string
	Pasting bool
	// Unfit says that the form cannot show File.
	Unfit   bool
	Preview preview
	Key     string
}

// preview is what would happen if the form were submitted.
type preview struct {
	Summary  string   `json:"summary"`
	Warnings []string `json:"warnings"`
	// Problem is an error, and Field is where it belongs, if anywhere.
	Problem string `json:"problem"`
	Field   string `json:"field"`
	File    string `json:"file"`

	// blank says that the problem is only that nothing is chosen yet.
	blank bool
}

const (
	// fileField is the text area of a pasted file. It and formMode are the values of modeField.
	fileField = "file"
	formMode  = "form"
	modeField = "mode"
)

// newSweepPage takes the form's fields from its address, where page.js keeps them.
func (s *server) newSweepPage(c *gin.Context) error {
	values := c.Request.URL.Query()
	if !values.Has("typed") {
		values = defaultFormValues()
		maps.Copy(values, c.Request.URL.Query())
	}
	if from := c.Query("from"); from != "" {
		file, err := s.sweepFile(from)
		if err != nil {
			return err
		}
		values.Set(fileField, textfile.String(file))
		values.Set(modeField, fileField)
		if fields := formValuesOf(values.Get(fileField), s.farm.Catalog()); fields != nil {
			values = fields
		}
	}
	return s.showForm(c, values)
}

// showForm answers with a form that is not yet submitted, so that a blank is no mistake.
func (s *server) showForm(c *gin.Context, values url.Values) error {
	page := s.fillForm(values)
	page.Preview = page.unhurried()
	return page.render(s, c, http.StatusOK)
}

func (p *newSweepPage) unhurried() preview {
	switch {
	case !p.Preview.blank:
		return p.Preview
	case p.Pasting:
		return preview{Summary: "Paste a sweep file to see the number of trials."}
	}
	return preview{Summary: "Choose collectors and workloads to see the number of trials.", File: p.Preview.File}
}

// switchTab shows the same sweep in the other tab, if that loses nothing.
func (s *server) switchTab(values url.Values, mode string) (url.Values, error) {
	known, file := s.farm.Catalog(), pastedFile(values)
	built, err := newSweepForm(known, values).text()
	if err != nil {
		return nil, err
	}
	fields := formValuesOf(file, known)
	switch {
	case mode == formMode && file == built:
		values.Del(fileField)
	case mode == formMode && fields != nil:
		values = fields
	case mode == formMode:
	case fields != nil && !sameSweep(file, built, known), file == "" && (values.Has("collectors") || values.Has("workloads")):
		values.Set(fileField, built)
	}
	values.Set(modeField, mode)
	return values, nil
}

// pastedFile undoes what a browser does to the lines of a text area.
func pastedFile(values url.Values) string {
	if file := values.Get(fileField); strings.TrimSpace(file) != "" {
		return strings.ReplaceAll(file, "\r\n", "\n")
	}
	return ""
}

// fillForm turns the form's values into a sweep file, and checks it.
func (s *server) fillForm(values url.Values) *newSweepPage {
	known, mode := s.farm.Catalog(), values.Get(modeField)
	page := &newSweepPage{
		frame: frame{Title: "New sweep", Section: "new"}, Key: rand.Text(),
		Form: newSweepForm(known, values), File: pastedFile(values), Pasting: mode == fileField || mode == "" && values.Has(fileField),
	}
	p := &page.Preview
	if page.Pasting {
		p.File, p.blank = page.File, page.File == ""
	} else {
		page.Unfit = page.File != "" && formValuesOf(page.File, known) == nil
		var err error
		if p.File, err = page.Form.text(); err != nil {
			p.Problem = err.Error()
			return page
		}
		for _, group := range []*choices{page.Form.Collectors, page.Form.Workloads} {
			if len(values[group.ID]) == 0 {
				p.Problem, p.Field, p.blank = "Choose at least one of the "+group.ID+".", group.ID, true
				return page
			}
		}
	}
	forecast, err := s.farm.Preview([]byte(p.File))
	switch problem, placed := errors.AsType[*yamlfile.Error](err); {
	case err == nil:
		p.Summary, p.Warnings = describeForecast(forecast)
	case !placed:
		p.Problem = err.Error()
	case !page.Pasting:
		p.Problem, p.Field = problem.Message, fieldOf(problem)
	case problem.Line > 0:
		p.Problem, p.Field = fmt.Sprintf("Line %d, column %d: %s", problem.Line, problem.Column, problem.Message), fileField
	default:
		p.Problem, p.Field = problem.Message, fileField
	}
	return page
}

func describeForecast(f coordinator.Forecast) (summary string, warnings []string) {
	r, cells := f.Sweep.Repeats, analysis.Plural(f.Cells, "cell")
	summary = fmt.Sprintf("%s: %s × %s", analysis.Plural(f.Cells*r.Max, "trial"), cells, analysis.Plural(r.Max, "repeat"))
	if r.Min < r.Max {
		summary = fmt.Sprintf("%s to %s: %s × %d to %d repeats", analysis.GroupDigits(int64(f.Cells*r.Min)), analysis.Plural(f.Cells*r.Max, "trial"), cells, r.Min, r.Max)
	}
	const most = 20
	if warnings = f.Warnings; len(warnings) > most {
		warnings = append(warnings[:most], fmt.Sprintf("and %d more of the kind", len(warnings)-most))
	}
	if few := report.FewRepeats(f.Cells, f.Cells*r.Max, f.Sweep); few != "" {
		warnings = append(warnings, few)
	}
	return summary, warnings
}

func (p *newSweepPage) render(s *server, c *gin.Context, status int) error {
	if place := p.Form.problems[p.Preview.Field]; place != nil {
		*place = p.Preview.Problem
	}
	return render(s, c, status, "new", p)
}

func (s *server) previewForm(c *gin.Context) error {
	values, err := readForm(c, maxFormBytes)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, s.fillForm(values).unhurried(), nil)
}

func (s *server) submitForm(c *gin.Context) error {
	values, err := readForm(c, maxFormBytes)
	if err != nil {
		return err
	}
	if mode := values.Get("switch"); mode != "" {
		if values, err = s.switchTab(values, mode); err != nil {
			return err
		}
		return s.showForm(c, values)
	}
	if values.Has("count") {
		return s.showForm(c, values)
	}
	page := s.fillForm(values)
	if page.Preview.Problem != "" {
		return page.render(s, c, http.StatusUnprocessableEntity)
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
