package render

import (
	"cmp"
	"strings"
	"time"

	"hudi-sentinel/internal/report"
)

// StatusExpired is shown in place of a status that is too old to trust.
const StatusExpired = "EXPIRED"

// CauseExpired is the Cause of a table whose verdict has lapsed.
const CauseExpired = "expired"

// Standing is a table's stored report as it reads at one moment.
type Standing struct {
	Report report.Report
	// Key selects the table in the store, even if another has its name or its location.
	Key    string
	Owner  string
	Labels map[string]string
	// Stack names the table's stack in a view of several.
	Stack   string
	Dormant bool
	// ValidUntil is zero for a report that was never stored.
	ValidUntil time.Time
	Expired    bool
	// Snoozes describes each silence in force.
	Snoozes []string
	// FullAuditedAt dates the storage figures of a report that merges both depths.
	FullAuditedAt *time.Time
	// Flags make a suggested command see what the reader saw, as in " --stack prod".
	Flags string
}

// Lapsed reports whether expiry hides the report's verdict. A critical or failed
// verdict stands: it says more than that nobody has looked since.
func (s Standing) Lapsed() bool {
	return s.Expired && s.Report.Severity.Rank() < report.SeverityUnknown.Rank()
}

// Severity is the report's, or unknown once that has lapsed.
func (s Standing) Severity() report.Severity {
	if s.Lapsed() {
		return report.SeverityUnknown
	}
	return s.Report.Severity
}

// Status is the report's, or StatusExpired once that has lapsed.
func (s Standing) Status() string {
	if s.Lapsed() {
		return StatusExpired
	}
	return string(s.Report.Status)
}

// Current is the report without the good news that expiry has voided.
func (s Standing) Current() report.Report {
	r := s.Report
	if s.Lapsed() {
		r.Status, r.Severity, r.RemediationAction = report.StatusUnknown, report.SeverityUnknown, report.ActionInvestigate
	}
	for _, answer := range []*report.Answer{&r.Readable, &r.Writable, &r.Fresh} {
		if s.Expired && *answer == report.AnswerYes {
			*answer = report.AnswerUnknown
		}
	}
	return r
}

// Headline says in one sentence why the table has its status.
func (s Standing) Headline() string {
	if s.Lapsed() {
		return "No audit has renewed this record, which expired at " + Time(s.ValidUntil) + "."
	}
	return Headline(s.Report)
}

// NextStep says what to do first about the table.
func (s Standing) NextStep() string {
	if s.Lapsed() {
		return "Audit it with `hudi-sentinel run " + ShellQuote(s.Report.TableName) + s.Flags + "`, then find out why the scheduled audits stopped."
	}
	return s.Remedy(NextStep(s.Report))
}

// Remedy adds Flags to the commands in a remedy that are about the table. Pasted
// without them, a command could reach another endpoint or judge differently.
func (s Standing) Remedy(text string) string {
	table := QuoteLocation(s.Report.Location)
	spans := strings.Split(text, "`")
	for i := 1; i < len(spans); i += 2 {
		if spans[i] == "hudi-sentinel doctor" {
			spans[i] += " " + table
		}
		if command, ok := strings.CutPrefix(spans[i], "hudi-sentinel "); ok {
			if _, arguments, _ := strings.Cut(command, " "); strings.HasPrefix(arguments+" ", table+" ") {
				spans[i] += s.Flags
			}
		}
	}
	return strings.Join(spans, "`")
}

// Cause names in one word what decides the status: a finding's code, a kind of
// failure, or CauseExpired. It is empty for a healthy table.
func (s Standing) Cause() string {
	lead, found := leadingCause(s.Report)
	switch {
	case s.Lapsed():
		return CauseExpired
	case found:
		return lead.Code
	case s.Report.Failure != nil:
		return string(s.Report.Failure.Kind)
	default:
		return ""
	}
}

// WorstFirst orders tables for someone on call: by severity, damage that no
// repair handles before dead writes, then by name.
func WorstFirst(a, b Standing) int {
	return cmp.Or(
		b.Severity().Rank()-a.Severity().Rank(),
		cmp.Compare(oneIf(b.Report.Status == report.StatusDamaged), oneIf(a.Report.Status == report.StatusDamaged)),
		strings.Compare(a.Report.TableName, b.Report.TableName),
		strings.Compare(a.Report.Location, b.Report.Location),
		strings.Compare(a.Stack, b.Stack),
	)
}

// Labels gives each table its name, or its location if the name would not select it alone in its stack.
func Labels(tables []Standing) []string {
	named := map[[2]string]int{}
	for _, table := range tables {
		named[[2]string{table.Stack, table.Report.TableName}]++
	}
	labels := make([]string, len(tables))
	for i, table := range tables {
		name := table.Report.TableName
		if labels[i] = name; named[[2]string{table.Stack, name}] > 1 || name == "" || strings.HasPrefix(name, "-") {
			labels[i] = cmp.Or(table.Key, table.Report.Location)
		}
	}
	return labels
}
