package dashboard

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/shell"
)

// commandLine is a command that a user can paste into a shell.
type commandLine []string

// flag adds a flag once for each value that is not empty.
func (c commandLine) flag(name string, values ...string) commandLine {
	for _, value := range values {
		if value != "" {
			c = append(c, name, value)
		}
	}
	return c
}

// asking adds the flags that put a page's query to a command.
func (c commandLine) asking(q report.Query) commandLine {
	return c.flag("--metric", q.Metrics...).flag("--baseline", q.Baseline).flag("--require", q.Require...).
		flag("--minimize", strings.Join(q.Minimize, ",")).flag("--price", q.Prices...).flag("--where", q.Where...)
}

// on points a command at the farm that the request came to.
func (c commandLine) on(request *gin.Context) commandLine {
	return c.flag("--server", originOf(request.Request))
}

// originOf returns this server's address as the client knows it.
func originOf(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func (c commandLine) String() string { return shell.Join(c) }
