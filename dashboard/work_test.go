package dashboard

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
)

func TestReportsTakeTurnsAreSharedAndEndWithTheirClients(t *testing.T) {
	s := &server{farm: newSite(t, Config{}).Coordinator, jobs: jobs{turns: make(turns, 1), waiting: map[string]*job{}}}
	begun, finish := make(chan string, 16), make(chan struct{})
	router := gin.New()
	router.GET("/:name", func(c *gin.Context) {
		_ = s.bounded(func(c *gin.Context) error {
			begun <- c.Param("name")
			select {
			case <-finish:
			case <-c.Request.Context().Done():
				return c.Request.Context().Err()
			}
			c.String(http.StatusAccepted, "answer to %s", c.Param("name"))
			return nil
		})(c)
	})
	var clients sync.WaitGroup
	ask := func(name string) (answer *httptest.ResponseRecorder, leave func()) {
		ctx, leave := context.WithCancel(t.Context())
		answer = httptest.NewRecorder()
		clients.Go(func() { router.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, "/"+name, nil)) })
		return answer, leave
	}
	awaitClients := func(name string, want int) {
		farmtest.Eventually(t, name+" has its clients", func() bool {
			s.jobs.mu.Lock()
			defer s.jobs.mu.Unlock()
			j := s.jobs.waiting["false http://example.com/"+name]
			return j == nil && want == 0 || j != nil && j.clients == want
		})
	}

	_, leaveRunning := ask("running")
	<-begun
	_, leaveUnwanted := ask("unwanted")
	awaitClients("unwanted", 1)
	leaveUnwanted()
	awaitClients("unwanted", 0)

	// The client whose request does the work may leave too.
	_, leaveFirst := ask("shared")
	awaitClients("shared", 1)
	second, _ := ask("shared")
	third, _ := ask("shared")
	awaitClients("shared", 3)
	leaveFirst()
	awaitClients("shared", 2)

	leaveRunning() // which is all that can end its turn
	if name := <-begun; name != "shared" {
		t.Errorf("%s was begun", name)
	}
	close(finish)
	clients.Wait()
	for _, answer := range []*httptest.ResponseRecorder{second, third} {
		if answer.Code != http.StatusAccepted || answer.Body.String() != "answer to shared" || answer.Header().Get("Content-Type") == "" {
			t.Errorf("got %+v", answer)
		}
	}
	if len(begun) > 0 {
		t.Errorf("%s was begun too", <-begun)
	}
}
