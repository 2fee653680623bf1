package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
)

// heldPrefix marks the fields of the sweep form that the login form carries.
const heldPrefix = "held:"

type loginPage struct {
	frame
	Next, Problem string
	Held          []hidden
}

func (s *server) askForToken(c *gin.Context, status int, page loginPage) error {
	page.frame = frame{Title: "Sign in"}
	return render(s, c, status, "login", page)
}

func (s *server) loginPage(c *gin.Context) error {
	next := ownPath(c.Query("next"))
	if s.token == "" || s.hasSession(c.Request) {
		c.Redirect(http.StatusSeeOther, next)
		return nil
	}
	return s.askForToken(c, http.StatusOK, loginPage{Next: next})
}

// interrupt asks for the token in place of a page, to which signing in leads back.
// What a form asked for is not done, but the sweep form comes back filled in.
func (s *server) interrupt(c *gin.Context) error {
	r, page := c.Request, loginPage{Next: "/"}
	from := r.URL
	if r.Method == http.MethodPost {
		from, _ = url.Parse(r.Referer()) // checkOrigin has refused the forms of other sites
	}
	if from != nil && !s.holdsToken(from) {
		page.Next = ownPath(from.RequestURI())
	}
	if r.Method == http.MethodPost && r.URL.Path == "/new" {
		form, err := readForm(c, maxFormBytes)
		if err != nil {
			return err
		}
		page.Held = hold(form)
	}
	return s.askForToken(c, http.StatusUnauthorized, page)
}

func hold(form url.Values) []hidden {
	var held []hidden
	for _, field := range (address{query: form}).carried() {
		if field.Value != "" {
			held = append(held, hidden{heldPrefix + field.Name, field.Value})
		}
	}
	return held
}

// ownPath returns a path of this server, or else its root.
func ownPath(path string) string {
	// Browsers read a backslash as a slash, and two slashes as another host.
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

func (s *server) logIn(c *gin.Context) error {
	form, err := readForm(c, maxFormBytes)
	if err != nil {
		return err
	}
	next, typed := ownPath(form.Get("next")), url.Values{}
	for name, values := range form {
		if field, held := strings.CutPrefix(name, heldPrefix); held {
			typed[field] = values
		}
	}
	if s.token != "" {
		if !s.isToken(form.Get("token")) {
			return s.askForToken(c, http.StatusUnauthorized, loginPage{Next: next, Problem: "That is not this server's token.", Held: hold(typed)})
		}
		session := s.session(time.Now().Add(sessionLife).Unix())
		setSession(c, session, int(sessionLife.Seconds()))
		c.Request.Header.Set("Cookie", cookieName(c.Request)+"="+session) // for the frame of the form
	}
	if len(typed) == 0 {
		c.Redirect(http.StatusSeeOther, next)
		return nil
	}
	return s.showForm(c, typed)
}

func (s *server) logOut(c *gin.Context) error {
	if id, expiry := s.sessionOf(c.Request); id != "" {
		if err := s.farm.SignOut(id, expiry); err != nil {
			return fmt.Errorf("you are not signed out: %w", err)
		}
	}
	setSession(c, "", -1)
	c.Redirect(http.StatusSeeOther, "/")
	return nil
}
