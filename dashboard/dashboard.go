// Package dashboard serves a coordinator over HTTP: the JSON API, the pages,
// the probes and the Prometheus metrics. Everything that a page needs is
// embedded, and nothing is loaded from another host.
package dashboard

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	_ "github.com/gcfarm/gcfarm/dashboard/internal/ginmode" // or gin panics on a GIN_MODE that it does not know
	"github.com/gcfarm/gcfarm/internal/report"
)

// Config holds a dashboard's settings.
type Config struct {
	// Token, if set, is required for everything but the health probes. Without
	// one, only requests addressed to a loopback name are served.
	Token string
	// Logger gets a line for each request that fails on the server's side, and
	// at the debug level for every request. Nil discards them.
	Logger *slog.Logger
}

type server struct {
	farm   *coordinator.Coordinator
	token  string
	log    *slog.Logger
	pages  templates
	sweeps sweepCache

	jobs             jobs
	streams, imports turns
}

// New returns the handler of every route. Its links are absolute, so it must be
// served at the root of a host. No request stays open waiting for news, so a
// server that uses it can shut down promptly.
//
// If gin is in its debug mode, New puts it in release mode, for the whole process.
func New(c *coordinator.Coordinator, config Config) http.Handler {
	s := &server{farm: c, token: config.Token, log: config.Logger, pages: parseTemplates()}
	s.jobs, s.streams, s.imports = jobs{turns: newTurns(), waiting: map[string]*job{}}, newTurns(), make(turns, 2)
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	// In its default mode gin prints to standard output, which belongs to data.
	if gin.IsDebugging() {
		gin.SetMode(gin.ReleaseMode)
	}
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.Use(s.logRequest, setSecurityHeaders, s.checkOrigin)
	router.NoRoute(s.handle(func(c *gin.Context) error {
		return refuse(http.StatusNotFound, "there is nothing at %s", c.Request.URL.Path)
	}))
	router.NoMethod(s.handle(func(c *gin.Context) error {
		return refuse(http.StatusMethodNotAllowed, "%s does not take %s", c.Request.URL.Path, c.Request.Method)
	}))

	open := routes{s, router}
	open.get("/healthz", func(c *gin.Context) error { c.String(http.StatusOK, "ok\n"); return nil })
	open.get("/readyz", s.ready)
	open.get("/assets/:name", serveAsset)
	open.get("/login", s.loginPage)
	open.post("/login", s.logIn)
	open.post("/logout", s.logOut)

	guarded := router.Group("", s.checkToken)
	guarded.GET("/metrics", gin.WrapH(s.farm.Metrics()))
	s.addAPI(routes{s, guarded.Group("/api/v1")})
	s.addPages(routes{s, guarded})
	s.addLogPages(routes{s, guarded})
	return router
}

func (s *server) addAPI(r routes) {
	r.get("/sweeps", s.listSweeps)
	r.post("/sweeps", s.submitSweep)
	r.get("/sweeps/:id", s.getSweep)
	r.delete("/sweeps/:id", s.deleteSweep)
	r.post("/sweeps/:id/cancel", s.cancelSweep)
	r.get("/sweeps/:id/trials", s.exportTrials)
	r.get("/sweeps/:id/file", s.getSweepFile)
	r.report("/sweeps/:id/comparison", question(s, report.Compare))
	r.report("/sweeps/:id/gate", question(s, report.Gate))
	r.report("/sweeps/:id/recommendation", question(s, report.Recommend))
	r.report("/sweeps/:id/findings", question(s, report.Findings))
	r.report("/sweeps/:id/hardware", question(s, report.Hardware))
	r.post("/imports", s.importTrials)
	r.get("/trials/:id", s.getTrial)
	r.report("/trials/:id/history", s.getHistory)
	r.get("/trials/:id/artifacts/:name", s.getArtifact)
	r.get("/workers", func(c *gin.Context) error { c.JSON(http.StatusOK, s.farm.Workers()); return nil })
	r.get("/queues", func(c *gin.Context) error { c.JSON(http.StatusOK, s.farm.Queues()); return nil })
	r.get("/backup", s.getBackup)
}

func (s *server) addPages(r routes) {
	r.get("/", s.sweepsPage)
	r.get("/new", s.newSweepPage)
	r.post("/new", s.submitForm)
	r.post("/new/preview", s.previewForm)
	r.report("/compare", s.comparePage)
	r.get("/workers", s.workersPage)
	r.report("/sweeps/:id", s.sweepPage)
	r.report("/sweeps/:id/hardware", s.hardwarePage)
	r.report("/sweeps/:id/recommend", s.recommendPage)
	r.report("/tunings/:id", s.tuningPage)
	r.report("/tunings/:id/charts/:file", s.tuningChart)
	r.report("/sweeps/:id/charts/:file", s.sweepChart)
	r.report("/sweeps/:id/cells/:cell", s.cellPage)
	r.report("/sweeps/:id/cells/:cell/charts/:file", s.historyChart)
	r.post("/sweeps/:id/cancel", s.confirmed("Cancel", "Its finished trials are kept.", s.cancelFromPage))
	r.post("/sweeps/:id/again", s.runAgain)
	r.post("/sweeps/:id/delete", s.confirmed("Delete", "All its trials are lost for good.", s.deleteFromPage))
	r.report("/trials/:id", s.trialPage)
	r.report("/trials/:id/cell", s.trialCell)
	r.report("/trials/:id/charts/:file", s.trialChart)
}

// handler answers a request, or returns why it cannot.
type handler func(*gin.Context) error

// routes registers handlers.
type routes struct {
	server *server
	group  gin.IRoutes
}

func (r routes) get(path string, h handler) {
	r.group.Match([]string{http.MethodGet, http.MethodHead}, path, r.server.handle(h))
}

// report is get for an answer whose work grows with a sweep.
func (r routes) report(path string, h handler) { r.get(path, r.server.bounded(h)) }

func (r routes) post(path string, h handler)   { r.group.POST(path, r.server.handle(h)) }
func (r routes) delete(path string, h handler) { r.group.DELETE(path, r.server.handle(h)) }

// logRequest logs the route's pattern and not the URL, in which a user might
// have put the token.
func (s *server) logRequest(c *gin.Context) {
	start := time.Now()
	c.Next()
	s.log.Debug("request", "method", c.Request.Method, "route", c.FullPath(), "status", c.Writer.Status(), "took", time.Since(start))
}

func (s *server) ready(c *gin.Context) error {
	if err := s.farm.Ready(); err != nil {
		c.String(http.StatusServiceUnavailable, "%s\n", err)
	} else {
		c.String(http.StatusOK, "ok\n")
	}
	return nil
}
