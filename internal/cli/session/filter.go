package session

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Filter narrows the stored tables. A table must pass every flag that is given.
type Filter struct {
	Patterns   []string
	severities []string
	codes      []string
	Owners     []string
	Labels     []string
}

func (f *Filter) AddFlags(cmd *cobra.Command) {
	usage.AddChoicesFlag(cmd, &f.severities, "severity", "only these severities: critical, unknown, warning, ok", "critical", "unknown", "warning", "ok")
	cmd.Flags().StringSliceVar(&f.codes, "code", nil, "only tables with a finding `CODE`, a kind of failure, or \"expired\"")
	usage.CompleteFlag(cmd, "code", func(*cobra.Command) []string { return usage.Causes() })
	f.AddOwnerFlags(cmd)
}

func (f *Filter) AddOwnerFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.Owners, "owner", nil, "only the tables of this `OWNER`; may be repeated")
	cmd.Flags().StringArrayVar(&f.Labels, "label", nil, "only tables with the label `KEY=VALUE`; may be repeated")
}

// Check refuses a filter that could match nothing, which would read as good news.
func (f *Filter) Check() error {
	for _, label := range f.Labels {
		if !strings.Contains(label, "=") {
			return usage.Errorf("--label takes KEY=VALUE, not %q", label)
		}
	}
	for i, code := range f.codes {
		var err error
		if f.codes[i], err = usage.KnownWord("code", code, usage.Causes()); err != nil {
			return err
		}
	}
	return nil
}

func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return usage.Errorf("%q is not a pattern: %v", pattern, err)
		}
	}
	return nil
}

func IsPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

func (f *Filter) matches(record health.Record, s render.Standing) bool {
	r := s.Report
	anyOf := func(wanted []string, has func(string) bool) bool {
		return len(wanted) == 0 || slices.ContainsFunc(wanted, has)
	}
	hasName := func(pattern string) bool { return selector(pattern)(record) }
	hasCode := func(code string) bool {
		return code == render.CauseExpired && s.Expired || r.Failure != nil && code == string(r.Failure.Kind) ||
			slices.ContainsFunc(r.Findings, func(finding report.Finding) bool { return finding.Code == code })
	}
	lacksLabel := func(label string) bool {
		key, value, _ := strings.Cut(label, "=")
		has, ok := s.Labels[key]
		return !ok || has != value
	}
	return anyOf(f.Patterns, hasName) && anyOf(f.codes, hasCode) && !slices.ContainsFunc(f.Labels, lacksLabel) &&
		anyOf(f.severities, func(severity string) bool { return severity == string(s.Severity()) }) &&
		anyOf(f.Owners, func(owner string) bool { return strings.EqualFold(owner, s.Owner) })
}

// String describes the filter, or is empty if it lets everything through.
func (f *Filter) String() string {
	return strings.Join(slices.Concat(f.Patterns, f.severities, f.codes, f.Owners, f.Labels), ", ")
}

// checkMatches refuses a name, and remarks on an owner or label, that no table
// has. Beside --severity critical, a misspelt one would read as good news.
func (s *Session) checkMatches(f *Filter, records []health.Record) error {
	var names, owners, labels []string
	for _, record := range records {
		names = append(names, record.TableName)
		if record.Owner != "" {
			owners = append(owners, record.Owner)
		}
		for key, value := range record.Labels {
			labels = append(labels, key+"="+value)
		}
	}
	for _, pattern := range f.Patterns {
		if slices.ContainsFunc(records, selector(pattern)) {
			continue
		}
		if !IsPattern(pattern) {
			return fmt.Errorf("%w of a table named %q in %s%s", health.ErrNoRecord, pattern, s.StoreName(), usage.DidYouMean(pattern, names))
		}
		if err := CheckPatterns([]string{pattern}); err != nil {
			return err
		}
	}
	for _, owner := range f.Owners {
		if !slices.ContainsFunc(owners, func(known string) bool { return strings.EqualFold(known, owner) }) {
			s.Notef("No table has the owner %q%s", owner, cmp.Or(usage.DidYouMean(owner, owners), "."))
		}
	}
	for _, label := range f.Labels {
		if !slices.Contains(labels, label) {
			s.Notef("No table has the label %q%s", label, cmp.Or(usage.DidYouMean(label, labels), "."))
		}
	}
	return nil
}

// StoredTable is a record and how it reads now.
type StoredTable struct {
	Record health.Record
	render.Standing
	// From is the table's store.
	From *Source
}

// StoredTables lists what passes the filter, worst first, and says so if that is nothing.
func (s *Session) StoredTables(ctx context.Context, sources []*Source, f *Filter, now time.Time) (tables []StoredTable, err error) {
	var records []health.Record
	for _, source := range sources {
		records = append(records, source.records...)
	}
	if f, err = withSharedNames(ctx, sources, *f); err != nil {
		return nil, err
	}
	if err := s.checkMatches(f, records); err != nil {
		return nil, err
	}
	for _, source := range sources {
		for _, record := range source.records {
			if standing := source.Standing(record, now); f.matches(record, standing) {
				standing.Stack = source.label
				tables = append(tables, StoredTable{record, standing, source})
			}
		}
	}
	slices.SortFunc(tables, func(x, y StoredTable) int { return render.WorstFirst(x.Standing, y.Standing) })
	switch {
	case len(records) == 0:
		s.Notef("No table is stored in %s. `hudi-sentinel run TABLE` stores one, and --stack NAME reads a deployed stack.", s.StoreName())
	case len(tables) == 0:
		s.Notef("None of the %s in %s matches %s.", render.Count(len(records), "table"), s.StoreName(), f)
	}
	return tables, nil
}
