package check

import (
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/cleaner"
	"hudi-sentinel/internal/storage/inventory"
)

// Where a Retention comes from.
const (
	FromSettings  = "settings"
	FromLastClean = "last-clean"
	FromDefault   = "default"
)

// longestUsualRetention is in commits. It is Flink's default; Spark's is 10.
const longestUsualRetention = 30

// servicesPerWrite is a compaction and a clustering.
const servicesPerWrite = 2

// Retention is the cleaner's policy, and how it is known.
type Retention struct {
	cleaner.Policy
	Source string
	// LastKept is how many commits the last clean kept, if that is more than Value: it was capped, or the retention was raised.
	LastKept float64
}

// ChooseRetention takes the settings, else the last clean, else Hudi's default. objects may be nil.
func ChooseRetention(f *Facts, objects *inventory.Inventory) Retention {
	switch s := f.Settings; {
	case s.MaxRetainedVersions > 0:
		return Retention{Policy: cleaner.Policy{Name: cleaner.KeepVersions, Value: float64(s.MaxRetainedVersions)}, Source: FromSettings}
	case s.RetainCommits > 0:
		return Retention{Policy: cleaner.Policy{Name: cleaner.KeepCommits, Value: float64(s.RetainCommits)}, Source: FromSettings}
	case s.RetainHours > 0:
		return Retention{Policy: cleaner.Policy{Name: cleaner.KeepHours, Value: s.RetainHours}, Source: FromSettings}
	}
	policy, inferred := cleaner.Infer(f.Ledger, objects)
	if shortest := cleaner.BeforeCap(f.Ledger); inferred && policy.Name == cleaner.KeepCommits && 0 < shortest && shortest < policy.Value {
		return Retention{Policy: cleaner.Policy{Name: policy.Name, Value: shortest}, Source: FromLastClean, LastKept: policy.Value}
	}
	if inferred {
		return Retention{Policy: policy, Source: FromLastClean}
	}
	return Retention{Policy: policy, Source: FromDefault}
}

func (r Retention) String() string {
	unit := map[string]string{cleaner.KeepCommits: "commits", cleaner.KeepHours: "hours", cleaner.KeepVersions: "versions"}[r.Name]
	source := map[string]string{
		FromSettings:  "from the settings",
		FromLastClean: "inferred from the last clean",
		FromDefault:   "Hudi's default, a guess: only files that no usual retention keeps raise an alarm",
	}[r.Source]
	if r.LastKept > 0 {
		source = fmt.Sprintf("as an earlier clean kept; the last one kept %g, so it was capped or the retention was raised", r.LastKept)
	}
	return fmt.Sprintf("retention is %g %s (%s)", r.Value, unit, source)
}

// PlanCleans returns what Hudi would delete now, what it would if nothing held
// it back, and the plans that must all delete a slice before it raises an alarm.
func PlanCleans(f *Facts) (now, unhindered *cleaner.Plan, due []*cleaner.Plan) {
	present := cleaner.Scenario{Now: f.Now, Zone: f.zone()}
	free := present
	free.Unhindered = true

	// The cleaner runs after a commit, so time alone makes nothing overdue.
	past := present
	past.Unfinished, past.Now = f.awaitingClean()
	due = []*cleaner.Plan{cleaner.NewPlan(f.Ledger, f.Retention.Policy, past)}
	if kept := f.Retention.LastKept; kept > 0 {
		due = append(due, cleaner.NewPlan(f.Ledger, cleaner.Policy{Name: cleaner.KeepCommits, Value: kept}, past))
	}
	if f.Retention.Source == FromDefault {
		lenient := cleaner.NewPlan(f.Ledger, cleaner.Policy{Name: cleaner.KeepCommits, Value: longestUsualRetention}, past)
		lenient.Earliest = max(lenient.Earliest, f.Ledger.Timeline.Start())
		due = append(due, lenient)
	}
	return cleaner.NewPlan(f.Ledger, f.Retention.Policy, present), cleaner.NewPlan(f.Ledger, f.Retention.Policy, free), due
}

// zone is that of the instants' names, or nil if it is not known.
func (f *Facts) zone() *time.Location {
	if f.Properties.UTC() {
		return time.UTC
	}
	if zone, err := time.LoadLocation(f.Settings.WriterTimezone); err == nil && f.Settings.WriterTimezone != "" {
		return zone
	}
	return nil
}

// awaitingClean returns the newest commits whose clean could still be on the
// way, and when the newest of the others completed.
func (f *Facts) awaitingClean() (awaiting []string, settled time.Time) {
	cleanInstant, clean := cleaner.LastClean(f.Ledger)
	for _, commit := range slices.Backward(f.Ledger.Timeline.CommitsByCompletion()) {
		// An inline compaction or clustering runs after the clean, and an asynchronous
		// clean beside the write: what they supersede waits for the next write.
		service := f.Ledger.Commits[commit.Time].Service
		overlooked := clean != nil && cleanInstant.Time > commit.Time && clean.LastCommit != "" && clean.LastCommit < commit.Time
		grace := f.Timeout()
		if service || overlooked {
			grace += hours(f.Settings.MaxCleanIntervalHours)
		}
		// On an idle table no such write comes, although its cleaner works. Only one who set a retention is told.
		endless := (service || overlooked) && f.Retention.Source != FromSettings && len(awaiting) < servicesPerWrite
		afterService := len(awaiting) == 0 || f.Ledger.Commits[awaiting[len(awaiting)-1]].Service
		if !afterService || !endless && f.Now.Sub(commit.Modified()) >= grace {
			return awaiting, commit.Modified()
		}
		awaiting = append(awaiting, commit.Time)
	}
	return awaiting, time.Time{}
}
