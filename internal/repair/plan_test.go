package repair_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/repairtest"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

func TestWhatIsDue(t *testing.T) {
	overdue := func(r *report.Report, s *config.Settings) {
		r.Status, r.Pending = report.StatusCleanOverdue, nil
		r.Storage = &report.Storage{Cleanable: report.Usage{Files: 3}}
		s.TriggerCleanFlow, s.RetainCommits = true, 2
	}
	pending := func(action string, verdict report.Verdict) func(*report.Report, *config.Settings) {
		return func(r *report.Report, _ *config.Settings) {
			r.Pending = append(r.Pending, report.Pending{Instant: repairtest.WriteB, Action: action, Verdict: verdict})
		}
	}
	type edits []func(*report.Report, *config.Settings)
	services := func(_ *report.Report, s *config.Settings) { s.TriggerServiceFlow, s.TriggerRollbackFlow = true, false }
	external := func(r *report.Report, _ *config.Settings) { r.Identity.Owner = "external" }
	for name, c := range map[string]struct {
		edits edits
		want  string
	}{
		"an abandoned write":          {nil, "rollback " + repairtest.WriteA},
		"beside an undecided write":   {edits{pending("commit", report.VerdictUndecided)}, "rollback " + repairtest.WriteA},
		"its rollback stalled":        {edits{pending("rollback", report.VerdictStalled)}, "rollback " + repairtest.WriteA},
		"its rollback is running":     {edits{pending("rollback", report.VerdictActive)}, ""},
		"not opted in":                {edits{func(_ *report.Report, s *config.Settings) { s.TriggerRollbackFlow = false }}, ""},
		"not yet safe":                {edits{func(r *report.Report, _ *config.Settings) { r.Pending[0].RollbackSafe = false }}, ""},
		"a damaged table":             {edits{func(r *report.Report, _ *config.Settings) { r.Status = report.StatusDamaged }}, ""},
		"an unknown table":            {edits{func(r *report.Report, _ *config.Settings) { r.Status = report.StatusUnknown }}, ""},
		"a stalled compaction":        {edits{services, pending("compaction", report.VerdictStalled)}, "compact " + repairtest.WriteB},
		"a stalled clustering":        {edits{services, pending("replacecommit", report.VerdictStalled)}, "cluster " + repairtest.WriteB},
		"a plan that may still wait":  {edits{services, pending("compaction", report.VerdictScheduled)}, ""},
		"a log compaction":            {edits{services, pending("logcompaction", report.VerdictStalled)}, ""},
		"a plan without opting in":    {edits{pending("compaction", report.VerdictStalled)}, "rollback " + repairtest.WriteA},
		"a plan beside a loss":        {edits{services, pending("compaction", report.VerdictStalled), func(r *report.Report, _ *config.Settings) { r.Findings = []report.Finding{{Loss: true}} }}, ""},
		"XTable":                      {edits{external}, ""},
		"an overdue clean":            {edits{overdue}, "clean "},
		"a clean of XTable":           {edits{overdue, external}, ""},
		"a clean is running":          {edits{overdue, pending("clean", report.VerdictActive)}, ""},
		"a clean without opting in":   {edits{overdue, func(_ *report.Report, s *config.Settings) { s.TriggerCleanFlow = false }}, ""},
		"an inferred retention":       {edits{overdue, func(_ *report.Report, s *config.Settings) { s.RetainCommits = 0 }}, ""},
		"bloat that no clean shrinks": {edits{overdue, func(r *report.Report, _ *config.Settings) { r.Storage.Cleanable.Files = 0 }}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := report.Report{
				Status:   report.StatusAbandonedWrite,
				Identity: &report.Identity{Owner: "hudi"},
				Pending:  []report.Pending{{Instant: repairtest.WriteA, Action: "commit", Verdict: report.VerdictAbandoned, RollbackSafe: true}},
			}
			s := config.Settings{Location: storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"}, TriggerRollbackFlow: true}
			for _, edit := range c.edits {
				edit(&r, &s)
			}
			var got string
			for _, plan := range repair.Due(r, s) {
				got += string(plan.Operation) + " " + strings.Join(plan.TargetInstants, ",")
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestExecutionNames(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,80}$`)
	seen := map[string]bool{}
	for _, location := range []string{"s3://lake", "s3://lake/orders", "s3://other/orders", "s3://lake/a b/ördrar:*", "s3://lake/" + strings.Repeat("é_", 300)} {
		for _, plan := range []repair.Plan{
			{Operation: repair.Rollback, TargetInstants: []string{repairtest.WriteA}, Attempt: 1},
			{Operation: repair.Rollback, TargetInstants: []string{repairtest.WriteA}, Attempt: 2},
			{Operation: repair.Rollback, TargetInstants: []string{repairtest.WriteA, repairtest.WriteB}, Attempt: 1},
			{Operation: repair.Clean, Attempt: 1},
			{Operation: repair.RebuildMetadata, Attempt: 1000000},
		} {
			plan.Location = location
			name := plan.ExecutionName()
			if !valid.MatchString(name) || seen[name] {
				t.Errorf("%q is invalid or taken", name)
			}
			seen[name] = true
		}
	}
	// Releases must agree, or an upgrade would start a running repair again.
	if got, want := repairtest.RollbackOf(repairtest.WriteB, repairtest.WriteA).ExecutionName(), "rollback-orders-1ca84b0cc31cc43be411-0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPlansFromOutside(t *testing.T) {
	const one = `"target_instants":["` + repairtest.WriteA + `"]`
	for input, want := range map[string]string{
		`{"storage_bucket":"lake","table_prefix":"/a/orders/",` + one + `}`:                 "s3://lake/a/orders",
		`{"location":"s3a://lake/orders/",` + one + `}`:                                     "s3://lake/orders",
		`{"location":"s3://lake/a","storage_bucket":"lake","table_prefix":"b",` + one + `}`: "but storage_bucket",
		`{"location":"s3://lake/a/../b",` + one + `}`:                                       "no meaning",
		`{` + one + `}`:              "neither location",
		`{"location":"s3://lake/a"}`: "takes 1 to",
		`{"location":"s3://lake/a","target_instants":["1,2"]}`:       "not an instant",
		`{"location":"s3://lake/a","operation":"clean",` + one + `}`: "takes no target_instants",
		`{"location":"s3://lake/a","operation":"drop"}`:              "unknown operation",
		`{"schema_version":2,"location":"s3://lake/a",` + one + `}`:  "schema_version 2",
	} {
		var plan repair.Plan
		if err := json.Unmarshal([]byte(input), &plan); err != nil {
			t.Fatal(err)
		}
		_, err := plan.Normalize()
		if err == nil && plan.Location != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q and %v, want %q", input, plan.Location, err, want)
		}
	}
}

func TestAPlanKeepsTheSpaceThatEndsItsTablesName(t *testing.T) {
	want := storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders "}
	plan := repair.Plan{Operation: repair.Clean, Location: want.String(), StorageBucket: want.Bucket, TablePrefix: want.Path}
	if got, err := plan.Normalize(); got != want {
		t.Errorf("the plan is for %q: %v", got, err)
	}
	if command := repair.Command(repair.Clean, nil, nil, config.Settings{Location: want}); !strings.Contains(command, " 's3://lake/orders /' ") {
		t.Errorf("pasted, this repairs another table: %s", command)
	}
}
