package slack_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/slack"
	"hudi-sentinel/internal/alert/webhook"
)

const token = "T0/B0/s3cr3t"

type received struct {
	Path   string
	Text   string `json:"text"`
	Mrkdwn *bool  `json:"mrkdwn"`
}

// workspace is a Slack on loopback and a publisher aimed at it.
type workspace struct {
	slack.Publisher
	server *httptest.Server
	secret string
	reads  int
	now    time.Time
	slept  []time.Duration
	log    bytes.Buffer

	mu     sync.Mutex
	posts  []received
	waited time.Duration
}

func newWorkspace(t *testing.T, answer func(n int, w http.ResponseWriter, r *http.Request)) *workspace {
	t.Helper()
	s := &workspace{now: time.Unix(1_800_000_000, 0)}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		post := received{Path: strings.TrimPrefix(r.URL.Path, "/"+token+"/")}
		_ = json.NewDecoder(r.Body).Decode(&post)
		s.posts = append(s.posts, post)
		if answer != nil {
			answer(len(s.posts), w, r)
		}
	}))
	t.Cleanup(s.server.Close)
	s.secret = fmt.Sprintf(`{"default": %q, "owners": {"sales": %q}}`, s.url("all"), s.url("sales"))
	s.Client = &webhook.Client{
		Secret: func(context.Context) (string, error) { s.reads++; return s.secret, nil },
		Log:    slog.New(slog.NewTextHandler(&s.log, nil)),
		Now:    func() time.Time { return s.now },
		Sleep: func(_ context.Context, d time.Duration) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.slept, s.waited = append(s.slept, d), s.waited+d
			return nil
		},
	}
	return s
}

func (s *workspace) url(channel string) string { return s.server.URL + "/" + token + "/" + channel }

func (s *workspace) forward(t *testing.T, n alert.Notice) error {
	t.Helper()
	body, err := n.Message().Encode()
	if err != nil {
		t.Fatal(err)
	}
	return s.Publish(t.Context(), alert.Read("subject", string(body)))
}

func (s *workspace) received() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.posts
}

func (s *workspace) paths() string {
	var paths []string
	for _, post := range s.received() {
		paths = append(paths, post.Path)
	}
	return strings.Join(paths, " ")
}

func TestEachOwnerHasADestination(t *testing.T) {
	s := newWorkspace(t, nil)
	for _, owner := range []string{"sales", "unlisted", ""} {
		if err := s.forward(t, alert.Notice{Title: "x", Owner: owner}); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.paths(); got != "sales all all" || s.reads != 1 {
		t.Errorf("posted to %q after %d reads of the secret", got, s.reads)
	}
	s.secret, s.now = "\uFEFF "+s.url("new")+"\r\n", s.now.Add(time.Hour)
	if err := s.forward(t, alert.Notice{Title: "x", Owner: "sales"}); err != nil || !strings.HasSuffix(s.paths(), " new") {
		t.Errorf("after the secret changed: %q, %v", s.paths(), err)
	}
}

func TestAnArchivedChannelLosesNoAlert(t *testing.T) {
	s := newWorkspace(t, func(n int, w http.ResponseWriter, _ *http.Request) {
		if n == 1 {
			w.WriteHeader(http.StatusGone)
			_, _ = w.Write([]byte("channel_is_archived"))
		}
	})
	if err := s.forward(t, alert.Notice{Title: "x", Owner: "sales"}); err != nil {
		t.Fatal(err)
	}
	if s.paths() != "sales all" || !strings.Contains(s.received()[1].Text, "Meant for sales") {
		t.Errorf("posts: %+v", s.received())
	}
	if log := s.log.String(); !strings.Contains(log, "channel_is_archived") || strings.Contains(log, "s3cr3t") {
		t.Errorf("log: %s", log)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	s := newWorkspace(t, nil)
	if err := s.forward(t, alert.Notice{Title: "<!channel> *a* & \x1b[2J", Lines: []string{"<https://example.com|click>"}}); err != nil {
		t.Fatal(err)
	}
	post := s.received()[0]
	if strings.ContainsAny(post.Text, "<>\x1b") || !strings.Contains(post.Text, "&lt;!channel&gt; *a* &amp;") || post.Mrkdwn == nil || *post.Mrkdwn {
		t.Errorf("posted %+v", post)
	}
}

func TestALongAlertKeepsItsStartAndItsNextStep(t *testing.T) {
	s := newWorkspace(t, nil)
	lines := strings.Split(strings.Repeat(strings.Repeat("<é", 900)+"\n", 10), "\n")
	if err := s.forward(t, alert.Notice{Title: "The verdict", Lines: lines, NextStep: "do this"}); err != nil {
		t.Fatal(err)
	}
	text := s.received()[0].Text
	if len(text) > 4000 || !utf8.ValidString(text) || !strings.HasPrefix(text, "The verdict") || !strings.HasSuffix(text, "[shortened for Slack]\nNext step: do this") {
		t.Errorf("%d bytes: %s", len(text), text)
	}
}

func TestWhatIsNoAlertIsPostedToo(t *testing.T) {
	for body, want := range map[string]string{
		`{"AlarmName":"stopped","AlarmDescription":"Look here.","NewStateValue":"ALARM","NewStateReason":"no data"}`: "[ALARM] stopped\nLook here.\nno data",
		`{"AlarmName":"stopped","AlarmDescription":"Look here.","NewStateValue":"OK","NewStateReason":"data"}`:       "[OK] Not in alarm: stopped\ndata",
		"two\nlines":            "subject\ntwo\nlines",
		`{"schema_version":99}`: "subject\n" + `{"schema_version":99}`,
	} {
		s := newWorkspace(t, nil)
		if err := s.Publish(t.Context(), alert.Read("subject", body)); err != nil || s.received()[0].Text != want {
			t.Errorf("%s gave %+v, %v", body, s.received(), err)
		}
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	s := newWorkspace(t, func(n int, w http.ResponseWriter, _ *http.Request) {
		if n <= 5 {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err := s.forward(t, alert.Notice{Title: "x"}); err != nil || len(s.slept) != 5 || s.slept[0] < 7*time.Second {
		t.Errorf("slept %v: %v", s.slept, err)
	}
}

// When hundreds of tables alert at once, the last post waits minutes for its turn.
func TestALongLineIsWaitedOutWithEverFewerRequests(t *testing.T) {
	var s *workspace
	s = newWorkspace(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		if s.waited < 10*time.Minute {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err := s.forward(t, alert.Notice{Title: "x"}); err != nil || len(s.received()) > 30 {
		t.Errorf("%d requests in %v: %v", len(s.received()), s.waited, err)
	}
}

func TestFailuresAreErrorsWithoutTheURL(t *testing.T) {
	status := func(code int, header, value string) func(int, http.ResponseWriter, *http.Request) {
		return func(_ int, w http.ResponseWriter, r *http.Request) {
			w.Header().Set(header, value)
			http.Error(w, r.URL.Path, code)
		}
	}
	for name, c := range map[string]struct {
		answer   func(int, http.ResponseWriter, *http.Request)
		prepare  func(*workspace)
		want     string
		requests int
	}{
		"revoked":          {answer: status(404, "X", "y"), want: "HTTP 404", requests: 1},
		"redirected":       {answer: status(302, "Location", "/"+token+"/help"), want: "HTTP 302", requests: 1},
		"down":             {answer: status(503, "X", "y"), want: "HTTP 503", requests: 3},
		"limited for long": {answer: status(429, "Retry-After", "99999999999"), want: "rate limited", requests: 1},
		"limited for ever": {answer: status(429, "Retry-After", "soon"), want: "rate limited", requests: 30},
		"hung up":          {answer: func(int, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, want: "default Slack webhook", requests: 3},
		"broken JSON":      {prepare: func(s *workspace) { s.secret = `{"default": ` + s.url("all") }, want: "must be a webhook URL"},
		"misspelt key":     {prepare: func(s *workspace) { s.secret = `{"` + s.url("all") + `": ""}` }, want: "must be a webhook URL"},
		"no default":       {prepare: func(s *workspace) { s.secret = `{"owners": {}}` }, want: "is not a URL"},
		"broken URL":       {prepare: func(s *workspace) { s.secret = s.url("%zz") }, want: "is not a URL"},
		"another scheme":   {prepare: func(s *workspace) { s.secret = strings.Replace(s.url("all"), "http", "ftp", 1) }, want: "https://"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newWorkspace(t, c.answer)
			if c.prepare != nil {
				c.prepare(s)
			}
			err := s.forward(t, alert.Notice{Title: "x"})
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error()+s.log.String(), "s3cr3t") {
				t.Errorf("error: %v", err)
			}
			if got := len(s.received()); got != c.requests {
				t.Errorf("%d requests, want %d", got, c.requests)
			}
		})
	}
}

func TestOnlyAPlainLinkIsLive(t *testing.T) {
	for runbook, want := range map[string]string{
		"https://wiki.example.com/a?b=1&c=2":  "Runbook: <https://wiki.example.com/a?b=1&amp;c=2>",
		"https://a.example.com|click> <!here": "Runbook: https://a.example.com|click&gt; &lt;!here",
		"ask in #data":                        "Runbook: ask in #data",
	} {
		s := newWorkspace(t, nil)
		if err := s.forward(t, alert.Notice{Title: "x", Labels: map[string]string{"runbook": runbook}, NextStep: "y"}); err != nil || !strings.Contains(s.received()[0].Text, "\n"+want+"\n") {
			t.Errorf("%s gave %+v, %v", runbook, s.received(), err)
		}
	}
}

func TestADeadWebhookIsLeftToRestAndAnotherIsNot(t *testing.T) {
	s := newWorkspace(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "sales") {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	s.Rest = time.Minute
	for _, owner := range []string{"sales", "sales", ""} {
		if err := s.forward(t, alert.Notice{Title: "x", Owner: owner}); (err == nil) != (owner == "") {
			t.Errorf("for %q: %v", owner, err)
		}
	}
	if got := s.paths(); got != "sales sales sales all" {
		t.Errorf("posted to %s", got)
	}
}
