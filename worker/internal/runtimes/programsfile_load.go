package runtimes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/yamlfile"
	"github.com/gcfarm/gcfarm/worker/internal/load"
)

// Load is a program's built-in load as the file gives it, with its placeholders.
type Load struct {
	Rate        string `json:"rate"`
	Duration    string `json:"duration"`
	Timeout     string `json:"timeout"`
	Connections string `json:"connections"`
	// URL is what those of the requests count from.
	URL      string         `json:"url"`
	Requests []load.Request `json:"requests"`
}

// The limits of a load.
const (
	maxRate        = 1e6
	maxConnections = 50_000
	maxWeight      = 1_000_000
)

func (p *Program) readLoad(n *yamlfile.Node) error {
	l := &Load{Timeout: "10s", Connections: "1024"}
	base := load.Request{Weight: 1}
	err := n.Fields("key of load", append(p.requestFields(&base),
		loadNumber(p, "rate", &l.Rate, parseRate).Required(),
		loadNumber(p, "duration", &l.Duration, parseLength).Required(),
		loadNumber(p, "timeout", &l.Timeout, parseLength),
		loadNumber(p, "connections", &l.Connections, countUpTo(maxConnections)),
		yamlfile.Key("requests", func(list *yamlfile.Node) error {
			for _, item := range list.List() {
				if !item.IsMapping() {
					item = item.Under("url")
				}
				r := base
				r.URL, r.Headers = "", maps.Clone(base.Headers)
				if err := item.Fields("key of a request", append(p.requestFields(&r), yamlfile.One("weight", &r.Weight, countUpTo(maxWeight)))...); err != nil {
					return err
				}
				l.Requests = append(l.Requests, r)
			}
			return nil
		}),
	)...)
	if err != nil {
		return err
	}
	if l.URL = base.URL; len(l.Requests) == 0 {
		base.URL = ""
		l.Requests = []load.Request{base}
	}
	p.Load = l
	_, err = p.expanded(p.sampleValues()).Load.plan()
	return err
}

// loadNumber returns a field that is kept as text, and checked with the parameters' defaults.
func loadNumber[T any](p *Program, name string, target *string, parse func(string) (T, error)) yamlfile.Field {
	return yamlfile.One(name, target, func(text string) (string, error) {
		if err := p.checkPlaceholders(text); err != nil {
			return "", err
		}
		if _, err := parse(expand(text, p.sampleValues())); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		return text, nil
	})
}

// httpToken matches a method, or the name of a header.
var httpToken = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func parseToken(text string) (string, error) {
	if !httpToken.MatchString(text) {
		return "", fmt.Errorf("%q cannot be a method or the name of a header", text)
	}
	return http.CanonicalHeaderKey(text), nil
}

func (p *Program) requestFields(r *load.Request) []yamlfile.Field {
	return []yamlfile.Field{
		yamlfile.One("url", &r.URL, p.parseText),
		yamlfile.One("method", &r.Method, parseToken),
		// Braces that are no placeholder are common in a body, and stay.
		yamlfile.Key("body", func(n *yamlfile.Node) (err error) { r.Body, err = n.Text("body"); return err }),
		yamlfile.Key("headers", func(n *yamlfile.Node) error {
			return n.Each(parseToken, func(name string, value *yamlfile.Node) (err error) {
				if r.Headers == nil {
					r.Headers = map[string]string{}
				}
				if r.Headers[name], err = yamlfile.Single(value, name, p.parseText); strings.ContainsAny(r.Headers[name], "\r\n") {
					return fmt.Errorf("the header %s has more than one line", name)
				}
				return err
			})
		}),
	}
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(strings.TrimSuffix(text, "/s"), 64)
	if err != nil || !(rate > 0 && rate <= maxRate) {
		return 0, fmt.Errorf("%q is not a number of requests a second, above 0 and up to %.0f", text, maxRate)
	}
	return rate, nil
}

func parseLength(text string) (time.Duration, error) {
	length, err := time.ParseDuration(text)
	if err != nil || length <= 0 || length > 24*time.Hour {
		return 0, fmt.Errorf("%q is not a duration such as 30s, of up to 24h", text)
	}
	return length, nil
}

func countUpTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
		}
		return n, nil
	}
}

// plan reads a load whose placeholders have been replaced.
func (l *Load) plan() (load.Plan, error) {
	var plan load.Plan
	var errs [4]error
	plan.Rate, errs[0] = parseRate(l.Rate)
	plan.Duration, errs[1] = parseLength(l.Duration)
	plan.Timeout, errs[2] = parseLength(l.Timeout)
	plan.Connections, errs[3] = countUpTo(maxConnections)(l.Connections)
	for _, r := range l.Requests {
		address, err := url.Parse(l.URL)
		if err == nil {
			address, err = address.Parse(r.URL)
		}
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return plan, fmt.Errorf("the url of load is %q, and must be like http://127.0.0.1:{port}/path", cmp.Or(r.URL, l.URL))
		}
		r.URL, r.Method = address.String(), strings.ToUpper(r.Method)
		if r.Method == "" && r.Body != "" {
			r.Method = http.MethodPost
		}
		r.Method = cmp.Or(r.Method, http.MethodGet)
		plan.Requests = append(plan.Requests, r)
	}
	return plan, errors.Join(errs[:]...)
}
