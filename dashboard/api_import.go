package dashboard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	maxImportBytes = 64 << 20
	// maxRecordBytes bounds what is decoded before it can be checked, to within readAhead.
	maxRecordBytes = 4 << 20
	readAhead      = 64 << 10
)

// importTrials checks each record as it arrives, so that a bad body costs little.
func (s *server) importTrials(c *gin.Context) error {
	key, err := idempotencyKey(c)
	if err != nil {
		return err
	}
	decode := decodeLines
	switch mediaType(c) {
	case "application/jsonl", "application/x-ndjson":
	case "application/json":
		decode = decodeObject
	default:
		return refuse(http.StatusUnsupportedMediaType, "send the trials with Content-Type application/jsonl or application/json, not %q", mediaType(c))
	}
	end, err := s.take(c.Request.Context(), s.imports)
	if err != nil {
		return err
	}
	defer end()

	request := coordinator.Import{Name: c.Query("name")}
	whole := movingBody(c, maxImportBytes)
	records, sinceRecord := 0, 0
	err = decode(&request, readerFunc(func(p []byte) (int, error) {
		if records != len(request.Records) {
			records, sinceRecord = len(request.Records), 0
		}
		if sinceRecord > maxRecordBytes+readAhead {
			return 0, refuse(http.StatusRequestEntityTooLarge, "record %d, or what comes before it, is over the limit of %s", records+1, gcengine.FormatSize(maxRecordBytes))
		}
		n, err := whole.Read(p[:min(len(p), readAhead)])
		sinceRecord += n
		return n, err
	}))
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		// A client that is still sending would get a broken connection in place of the reason.
		_, _ = io.Copy(io.Discard, whole)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge(maxImportBytes)
	} else if refused, ok := errors.AsType[refusal](err); ok {
		return refused
	} else if err != nil {
		return badRequest(err)
	}
	for _, label := range c.QueryArray("label") {
		name, value, ok := strings.Cut(label, "=")
		if !ok {
			return refuse(http.StatusBadRequest, "label %q is not NAME=VALUE", label)
		}
		if request.Labels == nil {
			request.Labels = map[string]string{}
		}
		request.Labels[name] = value
	}
	status, err := s.farm.Import(c.Request.Context(), request, key)
	return created(c, status, err)
}

func decodeLines(request *coordinator.Import, body io.Reader) error {
	for record, err := range export.ReadLines(body) {
		if err == nil {
			err = request.Add(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeObject(request *coordinator.Import, body io.Reader) error {
	d := json.NewDecoder(body)
	// Each step does nothing once one has failed.
	var err error
	expect := func(want json.Delim) {
		if err != nil {
			return
		}
		var got json.Token
		if got, err = d.Token(); err == nil && got != want {
			err = fmt.Errorf("it has %.40v in place of %v", got, want)
		}
	}
	for expect('{'); err == nil && d.More(); {
		var field json.Token
		if field, err = d.Token(); err != nil {
			break
		}
		switch strings.ToLower(fmt.Sprint(field)) {
		case "name":
			err = d.Decode(&request.Name)
		case "labels":
			err = d.Decode(&request.Labels)
		case "records":
			for expect('['); err == nil && d.More(); {
				var record trial.Record
				if err = d.Decode(&record); err != nil {
					break
				}
				if err := request.Add(record); err != nil {
					return err
				}
			}
			expect(']')
		default:
			err = d.Decode(new(json.RawMessage))
		}
	}
	if expect('}'); err == nil {
		if _, err = d.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, errors.New("more follows it"))
	}
	return fmt.Errorf(`the body is not {"name": …, "records": […]}: %w`, err)
}
