package dashboard

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/gcengine"
)

// readBody reads a request's body, which may have at most limit bytes.
func readBody(c *gin.Context, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge(limit)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "reading the request: %w", err)
	}
	return body, nil
}

// movingBody returns a request's body of at most limit bytes, which fails if it stands
// still: its reader holds a turn.
func movingBody(c *gin.Context, limit int64) io.Reader {
	connection, body := http.NewResponseController(c.Writer), http.MaxBytesReader(c.Writer, c.Request.Body, limit)
	return readerFunc(func(p []byte) (int, error) {
		_ = connection.SetReadDeadline(time.Now().Add(stallLimit)) // not every server has deadlines
		defer func() { _ = connection.SetReadDeadline(time.Time{}) }()
		return body.Read(p)
	})
}

func errTooLarge(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the request is over the limit of %s", gcengine.FormatSize(limit))
}

func readForm(c *gin.Context, limit int64) (url.Values, error) {
	body, err := readBody(c, limit)
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "reading the form: %w", err)
	}
	return form, nil
}

func mediaType(c *gin.Context) string { return strings.ToLower(c.ContentType()) }

// attach makes the response a download.
func attach(c *gin.Context, contentType, name string) {
	c.Header("Content-Type", contentType)
	c.Header("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
