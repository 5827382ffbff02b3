package sentinel

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// threateningRules is the fault of the lifecycle rules that will take files from under
// some tables. A live file can be years old, so no age is safe. A bucket whose rules
// cannot be read only gets a note: the role may be older than this check.
func (s *Service) threateningRules(ctx context.Context, cfg *config.Config, tables []storage.Location, complete bool, note func(string)) fault {
	f := fault{
		topic: "lifecycle", complete: complete,
		remindAfter: 30 * 24 * time.Hour, // no snooze reaches a notice, and a rule may be years from its first file
		opened: alert.Notice{
			Event: "lifecycle-threat", Severity: report.SeverityWarning, Title: "A lifecycle rule will take files from Hudi tables",
			NextStep: "Narrow each rule's prefix or disable it: only Hudi's cleaner knows which files are obsolete. `hudi-sentinel undelete` brings back what a rule has deleted from a versioned bucket.",
		},
		resolved: alert.Notice{Event: "lifecycle-cleared", Severity: report.SeverityOK, Title: "No lifecycle rule threatens a Hudi table any more"},
	}
	buckets := map[string][]storage.Location{}
	for _, table := range tables {
		if table.IsS3() {
			key := table.Bucket + " " + cfg.For(table).EndpointURL
			buckets[key] = append(buckets[key], table)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, Share(ctx, 4, time.Minute))
	defer cancel()
	for _, key := range slices.Sorted(maps.Keys(buckets)) {
		tables := buckets[key]
		rules, err := s.rulesOf(ctx, cfg.For(tables[0]))
		if err != nil {
			if f.complete = false; note != nil {
				note(fmt.Sprintf("Lifecycle rules were not checked: %v.", err))
			}
		}
		for _, rule := range rules {
			hit := slices.DeleteFunc(slices.Clone(tables), func(table storage.Location) bool { return !rule.Covers(table) })
			if rule.Harm == "" || rule.Tagged || len(hit) == 0 { // Hudi tags nothing
				continue
			}
			if f.causes = append(f.causes, key+" "+rule.Name+" "+rule.Prefix+" "+rule.Harm); len(f.opened.Lines) < report.MaxSample {
				f.opened.Lines = append(f.opened.Lines, fmt.Sprintf("The rule %s of the bucket %s %s. It covers %s, such as %s.",
					rule.Name, hit[0].Bucket, rule.Harm, render.Count(len(hit), "table"), hit[0]))
			}
		}
	}
	return f
}

func (s *Service) rulesOf(ctx context.Context, settings config.Settings) ([]storage.Rule, error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	store, err := s.Open(ctx, settings)
	if bucket, hasRules := store.(storage.Bucket); hasRules {
		return bucket.Rules(ctx)
	}
	return nil, err
}
