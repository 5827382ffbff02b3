// Package alerttest has loopback stand-ins for Slack and PagerDuty, which keep
// to the limits that those document, and fail a test that breaks one for good.
package alerttest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

// service is what the stand-ins share.
type service struct {
	mu   sync.Mutex
	down bool
}

// SetDown makes every request fail with a body that quotes it, as a proxy's may.
func (s *service) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// start serves one path, and returns its URL. serve returns a status and a body.
func (s *service) start(t testing.TB, path string, serve func(body []byte) (int, string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		status, answer := http.StatusServiceUnavailable, r.URL.Path+" "+string(body)
		switch {
		case err != nil || s.down:
		case r.Method != http.MethodPost || r.URL.Path != path || r.Header.Get("Content-Type") != "application/json":
			status, answer = http.StatusNotFound, "no_service"
		default:
			status, answer = serve(body)
		}
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL + path
}

// SlackToken is the secret part of every webhook's URL.
const SlackToken = "s3cr3t-of-the-webhook"

// Slack is one incoming webhook. It takes a post a second.
type Slack struct {
	service
	URL   string
	posts []string
	last  time.Time
}

// liveMarkup mentions someone, or hides where a link leads.
var liveMarkup = regexp.MustCompile(`<[!@#]|<[^>]*\|`)

// NewSlack starts a webhook for the length of the test.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{}
	s.URL = s.start(t, "/services/"+SlackToken, func(body []byte) (int, string) {
		var post struct{ Text string }
		switch {
		case json.Unmarshal(body, &post) != nil || post.Text == "":
			t.Errorf("Slack refuses %s", body)
			return http.StatusBadRequest, "no_text"
		case utf8.RuneCountInString(post.Text) > 4000 || liveMarkup.MatchString(post.Text):
			t.Errorf("Slack would split this, or act on it: %s", post.Text)
		case time.Since(s.last) < time.Second:
			return http.StatusTooManyRequests, "rate_limited"
		}
		s.posts, s.last = append(s.posts, post.Text), time.Now()
		return http.StatusOK, "ok"
	})
	return s
}

// Posts returns the texts that were accepted.
func (s *Slack) Posts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}
