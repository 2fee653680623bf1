package dashboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
)

// While results come in faster than one in busyInterval, they need the CPUs too. A turn
// is then followed by a rest, restFactor times as long.
const (
	busyInterval = 50 * time.Millisecond
	restFactor   = 3
	longestRest  = 10 * time.Second
)

// turns lets only so many do one kind of work at once.
type turns chan struct{}

func newTurns() turns { return make(turns, max(2, runtime.GOMAXPROCS(0)/2)) }

// take waits for a turn, and returns how to end it.
func (s *server) take(ctx context.Context, t turns) (end func(), err error) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	begun, stored := time.Now(), s.farm.Stored()
	return func() {
		if took := time.Since(begun); s.farm.Stored()-stored > uint64(took/busyInterval) {
			time.AfterFunc(min(restFactor*took, longestRest), func() { <-t })
		} else {
			<-t
		}
	}, nil
}

// A job is the work for some equal requests. Only those that came before it began share
// it, so no answer is older than its request.
type job struct {
	// ctx ends when the last client has left.
	ctx     context.Context
	cancel  context.CancelFunc
	clients int

	done   chan struct{}
	answer recording
	err    error
}

type jobs struct {
	turns turns

	mu      sync.Mutex
	waiting map[string]*job
}

// join returns the job for a key, and whether the caller has to do it.
func (q *jobs) join(key string) (j *job, first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if j = q.waiting[key]; j == nil || j.ctx.Err() != nil {
		j, first = &job{done: make(chan struct{}), err: errors.New("the request could not be answered")}, true
		j.ctx, j.cancel = context.WithCancel(context.Background())
		q.waiting[key] = j
	}
	j.clients++
	return j, first
}

func (q *jobs) leave(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if j.clients--; j.clients == 0 {
		j.cancel()
	}
}

func (q *jobs) begin(key string, j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting[key] == j {
		delete(q.waiting, key)
	}
}

// bounded wraps a handler whose work grows with a sweep. Its answer must depend only on
// the URL and on being signed in. It is sent after the turn, so no client can hold one.
func (s *server) bounded(h handler) handler {
	return func(c *gin.Context) error {
		key, client := fmt.Sprint(s.hasSession(c.Request), " ", originOf(c.Request), c.Request.URL.RequestURI()), c.Request.Context()
		j, first := s.jobs.join(key)
		// A request's context also ends once it is answered.
		context.AfterFunc(client, func() { s.jobs.leave(j) })
		if first {
			s.do(c, h, key, j)
		}
		select {
		case <-client.Done():
			return client.Err()
		case <-j.done:
		}
		if j.err != nil {
			return j.err
		}
		maps.Copy(c.Writer.Header(), j.answer.header.Clone())
		c.Status(j.answer.status)
		_, err := c.Writer.Write(j.answer.body.Bytes())
		return err
	}
}

func (s *server) do(c *gin.Context, h handler, key string, j *job) {
	defer close(j.done)
	end, err := s.take(j.ctx, s.jobs.turns)
	if s.jobs.begin(key, j); err != nil {
		j.err = err
		return
	}
	defer end()
	writer, request := c.Writer, c.Request
	defer func() { c.Writer, c.Request = writer, request }()
	j.answer = recording{ResponseWriter: writer, header: http.Header{}, status: http.StatusOK}
	c.Writer, c.Request = &j.answer, request.WithContext(j.ctx)
	j.err = h(c)
}

// A recording keeps an answer instead of sending it.
type recording struct {
	gin.ResponseWriter
	header http.Header
	status int
	body   bytes.Buffer
}

func (r *recording) Header() http.Header               { return r.header }
func (r *recording) WriteHeader(status int)            { r.status = max(status, http.StatusOK) }
func (r *recording) WriteHeaderNow()                   {}
func (r *recording) Write(p []byte) (int, error)       { return r.body.Write(p) }
func (r *recording) WriteString(s string) (int, error) { return r.body.WriteString(s) }

// stream runs produce in turns with other streams. It has no turn while it writes, so
// its client may be as slow as it likes.
func (s *server) stream(c *gin.Context, produce func(io.Writer) error) error {
	ctx := c.Request.Context()
	end, err := s.take(ctx, s.streams)
	if err != nil {
		return err
	}
	defer func() { end() }()
	return produce(writerFunc(func(p []byte) (int, error) {
		end()
		end = func() {}
		n, err := c.Writer.Write(p)
		if err != nil {
			return n, err
		}
		next, err := s.take(ctx, s.streams)
		if err == nil {
			end = next
		}
		return n, err
	}))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
