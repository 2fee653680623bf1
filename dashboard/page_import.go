package dashboard

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
)

const (
	// maxLogBytes bounds an uploaded log, as it is sent and once it is unpacked.
	maxLogBytes = 256 << 20
	// maxLogFormBytes bounds the rest of the form.
	maxLogFormBytes = 16 << 10
)

type importPage struct {
	frame
	Key, Workload, Problem string
	Each                   bool
	Limit                  int64
	Command                string
}

func newImportPage(c *gin.Context, typed url.Values) importPage {
	page := importPage{
		frame: frame{Title: "Import a GC log", Section: "import"}, Key: rand.Text(), Limit: maxLogBytes,
		Workload: strings.TrimSpace(typed.Get("workload")), Each: typed.Has("each"),
	}
	flags := commandLine{"--save"}.flag("--workload", page.Workload)
	if page.Each {
		flags = append(flags, "--each")
	}
	page.Command = "gcfarm import gc.log* " + flags.on(c).String()
	return page
}

func (s *server) addLogPages(r routes) {
	r.get("/import", func(c *gin.Context) error {
		return render(s, c, http.StatusOK, "import", newImportPage(c, c.Request.URL.Query()))
	})
	r.post("/import", s.uploadLog)
	r.get("/trials/:id/suggestion.yaml", s.getSuggestion)
}

func (s *server) uploadLog(c *gin.Context) error {
	end, err := s.take(c.Request.Context(), s.imports)
	if err != nil {
		return err
	}
	defer end()
	c.Request.Body = io.NopCloser(movingBody(c, maxLogBytes+maxLogFormBytes))
	typed := url.Values{}
	target, err := s.storeLog(c, typed)
	if err == nil {
		c.Redirect(http.StatusSeeOther, target)
		return nil
	}
	status := statusOf(err)
	if status >= http.StatusInternalServerError {
		return err
	}
	page := newImportPage(c, typed)
	page.Problem = err.Error()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, gclog.ErrTooLong) {
		status, page.Problem = http.StatusRequestEntityTooLarge, tooLongForPage
	} else {
		// A browser shows the answer only once it has sent all.
		_, _ = io.Copy(io.Discard, c.Request.Body)
	}
	return render(s, c, status, "import", page)
}

var tooLongForPage = fmt.Sprintf("The log is over the limit of %s. gcfarm import --save reads one of any size.", gcengine.FormatSize(maxLogBytes))

// storeLog reads the form into typed, as far as its file, which it reads as a stream.
// It returns the page of what it stored.
func (s *server) storeLog(c *gin.Context, typed url.Values) (target string, err error) {
	parts, err := c.Request.MultipartReader()
	if err != nil {
		return "", refuse(http.StatusBadRequest, "reading the form: %w", err)
	}
	for room := int64(maxLogFormBytes); room > 0; {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF), err == nil && part.FormName() == "log" && part.FileName() == "":
			return "", refuse(http.StatusBadRequest, "choose a log")
		case err != nil:
			return "", refuse(http.StatusBadRequest, "reading the form: %w", err)
		case part.FormName() == "log" && c.Request.ContentLength > maxLogBytes+maxLogFormBytes:
			return "", badRequest(gclog.ErrTooLong)
		case part.FormName() == "log":
			return s.storeRuns(c, typed, strings.ToValidUTF8(part.FileName(), "?"), part)
		}
		value, err := io.ReadAll(io.LimitReader(part, room))
		if err != nil {
			return "", refuse(http.StatusBadRequest, "reading the form: %w", err)
		}
		typed.Set(part.FormName(), string(value))
		room -= int64(len(part.FormName()) + len(value) + 1)
	}
	return "", refuse(http.StatusBadRequest, "the form's fields are over the limit of %s", gcengine.FormatSize(maxLogFormBytes))
}

func (s *server) storeRuns(c *gin.Context, typed url.Values, name string, log io.Reader) (target string, err error) {
	ctx, form := c.Request.Context(), newImportPage(c, typed)
	runs, err := gclog.ImportUpload(ctx, name, log, maxLogBytes, form.Each)
	if errors.Is(err, gclog.ErrMixedRuns) {
		return "", refuse(http.StatusBadRequest, "%w; tick the box that splits it into runs", err)
	} else if err != nil {
		return "", badRequest(err)
	}
	gclog.Label(runs, form.Workload, "")
	request := coordinator.Import{Name: "import of " + name}
	for _, run := range runs {
		request.Records = append(request.Records, run.Record)
	}
	contents, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	status, err := s.farm.Import(ctx, request, formKey(typed, contents))
	if err != nil {
		return "", err
	}
	if len(runs) == 1 {
		for r, err := range s.farm.Trials(status.ID) {
			return "/trials/" + url.PathEscape(r.ID), err
		}
	}
	return sweepPath(status.ID), nil
}

// getSuggestion sends the sweep file that gcfarm import --suggest would write.
func (s *server) getSuggestion(c *gin.Context) error {
	record, err := s.farm.Trial(c.Param("id"))
	if err != nil {
		return err
	}
	if !analysis.Imported(&record) {
		return refuse(http.StatusNotFound, "trial %s is not from a log", record.ID)
	}
	text, err := diagnosis.SweepFile(&record)
	if err != nil {
		return err
	}
	attach(c, "application/yaml", "sweep.yaml")
	c.String(http.StatusOK, "%s", text)
	return nil
}
