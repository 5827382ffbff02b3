package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/stack"
	"hudi-sentinel/internal/storage"
)

func TestVersionsThatDiffer(t *testing.T) {
	for deployed, want := range map[string]string{stack.Version: "are version", "": "stack only 0.1.0", "0.100.0": "command line only", "10.0.0": "command line only"} {
		got := Deployment{Stack: &stack.Stack{Outputs: map[string]string{stack.VersionOutput: deployed}}}.version()
		if !strings.Contains(got.Detail, want) || (got.Result == Pass) != (deployed == stack.Version) {
			t.Errorf("%q: got %+v", deployed, got)
		}
	}
}

func TestANewAccountsConcurrency(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"AccountLimit":{"ConcurrentExecutions":110,"UnreservedConcurrentExecutions":10}}`)
	}))
	defer server.Close()
	for audits, want := range map[string]Result{"4": Pass, "10": Warn} {
		d := Deployment{AWS: awstest.Config(t, server.URL), Stack: &stack.Stack{Parameters: map[string]string{"MaxConcurrentAudits": audits}}}
		if got := d.concurrency(t.Context()); got.Result != want {
			t.Errorf("%s: got %+v", audits, got)
		}
	}
}

func TestYouthExcusesOnlyWhatHasYetToHappen(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	failing := func(kind report.FailureKind) []health.Record {
		return []health.Record{{Report: report.Report{Location: "s3://b/orders", Failure: &report.Failure{Kind: kind}}}}
	}
	for name, c := range map[string]struct {
		age     time.Duration
		records []health.Record
		want    string
	}{
		"new":             {time.Minute, nil, "warn warn"},
		"overdue":         {36 * time.Minute, nil, "fail unchecked"},
		"a name is kept":  {time.Minute, failing(report.FailureNameConflict), "pass warn"},
		"denied":          {time.Minute, failing(report.FailureAccessDenied), "pass fail"},
		"an audit failed": {time.Minute, failing(report.FailureTimeLimit), "pass unchecked"},
	} {
		cfg, err := config.Load(config.Sources{})
		if err != nil {
			t.Fatal(err)
		}
		d := Deployment{Stack: &stack.Stack{Created: now.Add(-c.age)}, Config: cfg, Now: now, Settings: config.Deployment{TimelineInterval: 15 * time.Minute}}
		if got := d.allowForYouth(d.records(c.records, nil)); string(got[0].Result+" "+got[1].Result) != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestDirectNotificationsMustCoverTheScope(t *testing.T) {
	d := Deployment{Stack: &stack.Stack{Outputs: map[string]string{stack.EventQueue: "ours"}}}
	d.Settings.Scope = []storage.Location{{Scheme: storage.S3, Bucket: "b", Path: "lake"}}
	all := []types.Event{"s3:ObjectCreated:*", "s3:ObjectRemoved:*", "s3:LifecycleExpiration:*"}
	for name, c := range map[string]struct {
		queue, rule, value string
		events             []types.Event
		want               bool
	}{
		"the scope":      {"ours", "Prefix", "lake/", all, true},
		"one table":      {"ours", "Prefix", "lake/orders/", all, false},
		"one suffix":     {"ours", "Suffix", ".commit", all, false},
		"no deletions":   {"ours", "Prefix", "lake/", all[:1], false},
		"another reader": {"theirs", "Prefix", "lake/", all, false},
	} {
		filter := &types.NotificationConfigurationFilter{Key: &types.S3KeyFilter{FilterRules: []types.FilterRule{{Name: types.FilterRuleName(c.rule), Value: &c.value}}}}
		if got := d.hearsAll("b", []types.QueueConfiguration{{QueueArn: &c.queue, Events: c.events, Filter: filter}}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
