package dashboard

import (
	"net/http"
	"path"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
)

// confirmed asks before it does to a sweep what cannot be undone, unless a script has asked.
func (s *server) confirmed(verb, effect string, act handler) handler {
	return func(c *gin.Context) error {
		form, err := readForm(c, 4<<10)
		if err != nil {
			return err
		} else if form.Has("confirmed") {
			return act(c)
		}
		status, err := s.farm.Sweep(c.Param("id"))
		if err != nil {
			return err
		}
		return render(s, c, http.StatusOK, "confirm", struct {
			frame
			Sweep                      coordinator.SweepStatus
			Verb, Effect, Path, Action string
		}{frame{Title: verb + " " + sweepName(status), Section: "sweeps"}, status, verb, effect, sweepPath(status.ID), path.Base(c.FullPath())})
	}
}
