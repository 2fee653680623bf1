// Package client talks to a coordinator's HTTP API.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// ErrUnreachable marks a request that got no answer.
var ErrUnreachable = errors.New("no answer from the coordinator")

// StatusError is an answer that refuses a request.
type StatusError struct {
	Code    int
	Message string
}

func (e *StatusError) Error() string { return e.Message }

// Config says how to reach a coordinator.
type Config struct {
	// URL may leave out its scheme, which is then http.
	URL   string
	Token string
	// CAFile holds the authorities to trust in place of the system's.
	CAFile string

	// answerTimeout is for tests.
	answerTimeout time.Duration
}

// Client calls one coordinator.
type Client struct {
	base  *url.URL
	token string
	// patient waits for an answer for as long as the connection lives.
	http, patient *http.Client
}

// New checks a configuration. It does not connect.
func New(config Config) (*Client, error) {
	address := config.URL
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--server must be a URL such as http://127.0.0.1:8080")
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: cmp.Or(config.answerTimeout, 2*time.Minute),
		IdleConnTimeout:       30 * time.Second,
	}
	if config.CAFile != "" {
		pem, err := os.ReadFile(config.CAFile)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", config.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	patient := transport.Clone()
	patient.ResponseHeaderTimeout = 0
	return &Client{
		base: base, token: strings.TrimSpace(config.Token),
		http: &http.Client{Transport: transport, CheckRedirect: keepMethod}, patient: &http.Client{Transport: patient, CheckRedirect: keepMethod},
	}, nil
}

// keepMethod follows no redirect that would turn a change into a GET, which succeeds
// and does nothing.
func keepMethod(next *http.Request, via []*http.Request) error {
	if next.Method != via[0].Method || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

// Backup returns a copy of the store, which may take any time to stage.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	patient := *c
	patient.http = c.patient
	response, err := patient.send(ctx, http.MethodGet, "/api/v1/backup", http.Header{}, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Unready returns why the farm cannot store results, or "" if it can.
func (c *Client) Unready(ctx context.Context) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.String()+"/readyz", nil)
	if err != nil {
		return ""
	}
	response, err := c.http.Do(request)
	if err != nil {
		return "" // a proxy may keep the probes to itself
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable {
		return ""
	}
	why, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // a part of it is enough
	return cmp.Or(strings.TrimSpace(string(why)), response.Status)
}

// URL returns the address of a page, without any password.
func (c *Client) URL(path string) string { return c.base.Redacted() + path }

// call sends a request with no body, and decodes the answer into what into points at.
func (c *Client) call(ctx context.Context, method, path string, into any) error {
	response, err := c.send(ctx, method, path, http.Header{}, nil)
	if err != nil {
		return err
	}
	return c.decode(response, into)
}

// send returns an answer outside 2xx as a *StatusError. The caller closes the body of any other.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	return nil, c.refusal(response)
}

func (c *Client) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	advice := "start one with 'gcfarm serve', or give --server"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		advice = "give its authority's certificate with --server-ca"
	}
	return fmt.Errorf("%w at %s (%w); %s", ErrUnreachable, c.URL(""), err, advice)
}

func (c *Client) refusal(response *http.Response) *StatusError {
	var answer struct {
		Error string `json:"error"`
	}
	// A proxy's answer, or another program's, is not JSON.
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) != nil || answer.Error == "" {
		answer.Error = fmt.Sprintf("%s answered %s", c.URL(""), response.Status)
	}
	if target, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		answer.Error = fmt.Sprintf("nothing was done: %s redirects to %s://%s (%s); give that address with --server",
			c.URL(""), target.Scheme, target.Host, response.Status)
	}
	if response.StatusCode == http.StatusUnauthorized && !strings.Contains(answer.Error, "--token") {
		answer.Error += "; give the coordinator's token with --token or GCFARM_TOKEN"
	}
	return &StatusError{Code: response.StatusCode, Message: answer.Error}
}

func (c *Client) decode(response *http.Response, into any) error {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return c.transportError(response.Request.Context(), err)
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s does not answer as a gcfarm coordinator: %w", c.URL(""), err)
	}
	return nil
}
