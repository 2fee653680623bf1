package dashboard

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/internal/yamlfile"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	maxPageSize = 1000
	maxKeyBytes = 255
	// stallLimit is how long a transfer that keeps others waiting may make no progress.
	stallLimit = 30 * time.Second
)

func (s *server) listSweeps(c *gin.Context) error {
	limit, err := strconv.Atoi(c.DefaultQuery("limit", "50"))
	if err != nil || limit < 1 || limit > maxPageSize {
		return refuse(http.StatusBadRequest, "limit %q is not a number from 1 to %d", c.Query("limit"), maxPageSize)
	}
	page, err := s.farm.Sweeps(c.Query("cursor"), limit)
	if page.Sweeps == nil {
		page.Sweeps = []coordinator.SweepStatus{}
	}
	return reply(c, http.StatusOK, page, err)
}

// reply answers with a value as JSON, unless getting it failed.
func reply[T any](c *gin.Context, status int, value T, err error) error {
	if err != nil {
		return err
	}
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.Data(status, "application/json; charset=utf-8", append(body, '\n'))
	return nil
}

func created(c *gin.Context, status coordinator.SweepStatus, err error) error {
	if err == nil {
		c.Header("Location", "/api/v1/sweeps/"+status.ID)
	}
	return reply(c, http.StatusCreated, status, err)
}

func idempotencyKey(c *gin.Context) (string, error) {
	key := c.GetHeader("Idempotency-Key")
	if len(key) > maxKeyBytes {
		return "", refuse(http.StatusBadRequest, "the Idempotency-Key is longer than %d bytes", maxKeyBytes)
	}
	return key, nil
}

func (s *server) submitSweep(c *gin.Context) error {
	switch mediaType(c) {
	case "application/yaml", "application/x-yaml", "text/yaml", "text/x-yaml", "application/json":
	default:
		return refuse(http.StatusUnsupportedMediaType, "send the sweep file with Content-Type application/yaml or application/json, not %q", mediaType(c))
	}
	key, err := idempotencyKey(c)
	if err != nil {
		return err
	}
	file, err := readBody(c, yamlfile.MaxBytes)
	if err != nil {
		return err
	}
	status, err := s.farm.Submit(c.Request.Context(), file, key)
	return created(c, status, err)
}

func (s *server) getSweep(c *gin.Context) error {
	status, err := s.farm.Sweep(c.Param("id"))
	return reply(c, http.StatusOK, status, err)
}

func (s *server) cancelSweep(c *gin.Context) error {
	status, err := s.farm.Cancel(c.Request.Context(), c.Param("id"))
	return reply(c, http.StatusOK, status, err)
}

func (s *server) deleteSweep(c *gin.Context) error {
	if err := s.farm.Delete(c.Request.Context(), c.Param("id")); err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return nil
}

func (s *server) exportTrials(c *gin.Context) error {
	format, err := export.Lookup(c.DefaultQuery("format", "jsonl"))
	if err != nil {
		return badRequest(err)
	}
	// Resolved once, since "latest" may change between two readings.
	status, err := s.farm.Sweep(c.Param("id"))
	if err != nil {
		return err
	}
	attach(c, format.MediaType, "gcfarm-"+status.ID+format.Extension)
	// A format may read all trials once before it writes, and so before it misses its client.
	trials := func(yield func(trial.Record, error) bool) {
		for record, err := range s.farm.Trials(status.ID) {
			if err = cmp.Or(err, c.Request.Context().Err()); !yield(record, err) || err != nil {
				return
			}
		}
	}
	return s.stream(c, func(w io.Writer) error { return format.Write(w, trials) })
}

// sweepFile returns a sweep's file as it was submitted.
func (s *server) sweepFile(ref string) ([]byte, error) {
	file, err := s.farm.Source(ref)
	if err == nil && len(file) == 0 {
		return nil, refuse(http.StatusNotFound, "sweep %s was imported, so it has no sweep file", ref)
	}
	return file, err
}

func (s *server) getSweepFile(c *gin.Context) error {
	file, err := s.sweepFile(c.Param("id"))
	if err != nil {
		return err
	}
	attach(c, "application/yaml", "sweep.yaml")
	_, err = c.Writer.Write(file)
	return err
}

func (s *server) getTrial(c *gin.Context) error {
	record, err := s.farm.Trial(c.Param("id"))
	return reply(c, http.StatusOK, record, err)
}

func (s *server) getArtifact(c *gin.Context) error {
	file, err := s.farm.Artifact(c.Param("id"), c.Param("name"))
	if err != nil {
		return err
	}
	// ServeContent keeps errors to itself. Damage at the start still gets its status.
	if _, err := file.ReadAt(make([]byte, 1), 0); err != nil && file.Size() > 0 {
		return err
	}
	attach(c, "application/octet-stream", c.Param("id")+"-"+c.Param("name"))
	var failure error
	var mu sync.Mutex // several ranges are read on another goroutine
	http.ServeContent(c.Writer, c.Request, "", time.Time{}, struct {
		io.Reader
		io.Seeker
	}{readerFunc(func(p []byte) (int, error) {
		n, err := file.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			mu.Lock()
			defer mu.Unlock()
			failure = err
		}
		return n, err
	}), file})
	mu.Lock()
	defer mu.Unlock()
	return failure
}

func (s *server) getBackup(c *gin.Context) error {
	snapshot, size, err := s.farm.Backup(c.Request.Context())
	if err != nil {
		return err
	}
	defer snapshot.Close()
	attach(c, "application/octet-stream", "gcfarm.db")
	c.Header("Content-Length", strconv.FormatInt(size, 10))
	connection := http.NewResponseController(c.Writer)
	defer func() { _ = connection.SetWriteDeadline(time.Time{}) }()
	_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
		_ = connection.SetWriteDeadline(time.Now().Add(stallLimit)) // not every server has deadlines
		return c.Writer.Write(p)
	}), snapshot)
	return err
}
