package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
)

// refusal is an error with its HTTP status.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func badRequest(err error) error { return refusal{err, http.StatusBadRequest} }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case errors.Is(err, coordinator.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, coordinator.ErrInvalid), errors.As(err, new(report.QueryError)):
		return http.StatusBadRequest
	case errors.Is(err, coordinator.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, coordinator.ErrNoSpace):
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}

func (s *server) handle(h handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := h(c); err != nil {
			s.fail(c, err)
		}
	}
}

// wantsJSON tells the routes of programs from those of people.
func wantsJSON(c *gin.Context) bool {
	path := c.Request.URL.Path
	return strings.HasPrefix(path, "/api/") || path == "/metrics" || path == "/new/preview"
}

// fail ends a request with an error, as JSON or as a page.
func (s *server) fail(c *gin.Context, err error) {
	c.Abort()
	status := statusOf(err)
	if status >= http.StatusInternalServerError && c.Request.Context().Err() == nil {
		s.log.Error("request failed", "method", c.Request.Method, "route", c.FullPath(), "error", err)
	}
	if c.Writer.Written() {
		// The status has gone out. Only a broken connection can now tell the
		// client that what it has is not the whole.
		panic(http.ErrAbortHandler)
	}
	for _, name := range []string{"Content-Type", "Content-Length", "Content-Disposition"} {
		c.Writer.Header().Del(name)
	}
	if wantsJSON(c) {
		c.JSON(status, map[string]string{"error": err.Error()})
		return
	}
	page := struct {
		frame
		Message string
	}{frame{Title: http.StatusText(status)}, err.Error()}
	if render(s, c, status, "error", page) != nil {
		c.String(status, "%s\n", err)
	}
}
