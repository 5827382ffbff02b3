package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv/embedded"
)

func TestRunSendsTheWeeklyDigestOnce(t *testing.T) {
	c := newCron(t)
	c.lake("owner: sales eu\nweekly_digest: Monday", [3]any{"orders", "sound", 0})
	c.run("run", "--weekly-digest", "off").expect(t, 0, "HEALTHY")

	store := health.NewStore(embedded.New(filepath.Join(c.dir, "state.db")))
	location, err := store.Locate(t.Context(), "orders")
	c.must(err)
	_, err = store.Update(t.Context(), location, time.Now(), func(s *health.State) (bool, error) {
		s.FirstAudit = s.FirstAudit.AddDate(0, 0, -8)
		return true, nil
	})
	c.must(err)
	c.run("run", "orders").expect(t, 0)
	c.expect(0, "")

	c.slack.SetDown(true)
	c.run("run").expect(t, 3, "ALERT [weekly-digest] sales eu: no incidents in 1 table", "send the weekly digest", "HTTP 503")
	c.slack.SetDown(false)
	for range 2 {
		if again := c.run("run"); again.code != 0 || strings.Contains(again.stderr, "digest") {
			t.Errorf("exit code %d, and it printed again: %s", again.code, again.stderr)
		}
		c.expect(1, "")
	}
	c.paste().expect(t, 0, "Wrote week.html with 1 table")
}
