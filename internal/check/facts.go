package check

import (
	"slices"
	"strconv"
	"time"

	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/account"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/hudi/schema"
	"hudi-sentinel/internal/hudi/storedplan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// Facts are what an audit has read of one table.
type Facts struct {
	Now      time.Time
	Settings config.Settings
	// Previous is the table's last report, or nil.
	Previous *report.Report
	// Losses are those that earlier audits found.
	Losses []loss.Loss

	// Meta is the direct content of .hoodie.
	Meta storage.Listing
	// Archived is set, and nothing below it, when storage will not serve hoodie.properties or the timeline.
	Archived []storage.Object
	// PropertiesErr is set, and nothing below it, when neither hoodie.properties nor its backup is usable.
	PropertiesErr error
	Properties    *hudi.Properties
	// Ledger is the timeline as first read. Latest is the same, or a second
	// reading taken after all else.
	Ledger, Latest *ledger.Ledger
	// New are the commits in Ledger that Previous had not read, in the order of their completion. Continues says that
	// they are all that came since, and that no commit was undone. A timeline audit's Ledger may hold no other commit.
	New       []timeline.Instant
	Continues bool
	// Metadata is the metadata table's timeline, or nil if Hudi would not use one.
	Metadata *timeline.Timeline
	Identity *report.Identity

	// Signs are the traces of Ledger's pending instants.
	Signs map[string]*liveness.Signs
	// DataRead is true when Signs cover the data files too.
	DataRead bool
	// FlinkSign is a key that Flink left, or "".
	FlinkSign string
	// Pending is JudgePending's result.
	Pending []report.Pending
	// ForeignPlans are the pending plans, the metadata table's too, that name another place.
	ForeignPlans []storedplan.Foreign
	// IndexBuild is the build of an index that a writer began and did not finish, or nil.
	IndexBuild *IndexBuild
	// LastWrite is when data last changed, or zero if that is not known.
	LastWrite time.Time
	// Writes is what the commits so far say of the data.
	Writes *report.Writes
	// Retention is the cleaner's policy.
	Retention Retention
	// Gaps are the rows that the commits since AccountFrom left out.
	Gaps        []account.Gap
	AccountFrom string
	// Schema holds every change that is known, old ones too. Columns is that schema in full, or nil if no commit that was read states it.
	Schema  *report.Schema
	Columns *schema.Schema
	// Objects is the listing of a full audit, or nil.
	Objects *inventory.Inventory

	// Files is nil, and so is all below it, unless a full audit finished.
	Files *census.Census
	// CleanedBy maps those of the lost files that a clean deleted to it.
	CleanedBy map[string]string
	// Contents is what is known of the live files' bytes, from this audit and earlier ones.
	Contents *Contents
	// MetadataPropertiesErr says why the metadata table's own hoodie.properties is unusable.
	MetadataPropertiesErr error
	Indexes               metadata.Indexes
	BootstrapIndexLost    bool
	// MarkerDirs are the instants that have a folder of markers.
	MarkerDirs []string
	// ArchiveStrays are the files in the archive that make Hudi's archiver fail.
	ArchiveStrays []storage.Object
	// Unreadable are the files that a change of the schema left so.
	Unreadable OlderFiles
	// CatalogDrift holds the entries in Glue that differ from the table. CatalogUnread says that they could not be compared.
	CatalogDrift  []catalog.Drift
	CatalogUnread bool
	// Sweep is what a sweep would do with the orphans in the samples, or nil if that was not worked out.
	Sweep *SweepForecast

	// standing is the report as far as advice needs it.
	standing report.Report
}

// Contents is what reading data files has shown.
type Contents struct {
	Read       report.Verified
	Corrupt    []probe.Fault
	Duplicates []probe.Duplicates
	// Archived are the live files that are listed as readable, and that storage refused to verify as archived.
	Archived []storage.Object
	// HistoryKnown says that every write since the table's first was looked at for an insert.
	HistoryKnown bool
	// KeyForms are those of a few live files, the oldest and the newest among them.
	KeyForms []KeyForm
}

// KeyForm is how a file writes its keys.
type KeyForm struct {
	probe.KeyForm
	File string
}

// Timeout is how long a pending instant may stay idle.
func (f *Facts) Timeout() time.Duration { return hours(f.Settings.InflightTimeoutHours) }

func hours(n float64) time.Duration { return time.Duration(n * float64(time.Hour)) }

// since says how long ago a time was, such as "5 hours".
func (f *Facts) since(t time.Time) string { return render.Duration(max(f.Now.Sub(t), 0)) }

// command returns a command of ours on this table, ready to paste.
func (f *Facts) command(name string, flags ...string) string {
	line := "`hudi-sentinel " + name + " " + render.QuoteLocation(f.Settings.Location.String())
	for _, flag := range flags {
		line += " " + flag
	}
	return line + "`"
}

func setting(name string, value float64) string {
	return name + " = " + strconv.FormatFloat(value, 'f', -1, 64)
}

// stuckCode returns the code of the finding that a pending instant raises, or "".
func stuckCode(pending report.Pending) string {
	switch pending.Verdict {
	case report.VerdictAbandoned:
		return report.CodeAbandonedWrite
	case report.VerdictUndecided:
		return report.CodeUndecidedWrite
	case report.VerdictStalled:
		if isUndo(timeline.Action(pending.Action)) {
			return report.CodeRollbackStalled
		}
		return report.CodeServiceStalled
	default:
		return ""
	}
}

func isUndo(action timeline.Action) bool {
	return action == timeline.ActionRollback || action == timeline.ActionRestore
}

// stuck returns the pending instants that raise a code, oldest first.
func (f *Facts) stuck(code string) []report.Pending {
	return only(f.Pending, func(p report.Pending) bool { return stuckCode(p) == code })
}

func only(pending []report.Pending, keep func(report.Pending) bool) []report.Pending {
	return slices.DeleteFunc(slices.Clone(pending), func(p report.Pending) bool { return !keep(p) })
}

// oldestPending returns the oldest pending instant that matches.
func (f *Facts) oldestPending(matches func(report.Pending) bool) (report.Pending, bool) {
	if position := slices.IndexFunc(f.Pending, matches); position >= 0 {
		return f.Pending[position], true
	}
	return report.Pending{}, false
}

// oldestPendingWrite returns the pending write or plan that the cleaner and archival wait for.
func (f *Facts) oldestPendingWrite() (report.Pending, bool) {
	return f.oldestPending(func(p report.Pending) bool { return timeline.Action(p.Action).WritesData() })
}

// aboutPending starts a finding about some pending instants.
func (f *Facts) aboutPending(pending []report.Pending) report.Finding {
	finding := report.Finding{Count: len(pending), Threshold: setting("inflight_timeout_hours", f.Settings.InflightTimeoutHours)}
	for _, p := range pending {
		finding.Instants = append(finding.Instants, p.Instant)
		finding.Evidence = append(finding.Evidence, p.Action+" "+p.Instant+": "+p.Reason)
		if instant, found := f.Latest.Timeline.Find(p.Instant, timeline.Action(p.Action)); found {
			finding.Paths = append(finding.Paths, instant.File().Key)
		}
	}
	return finding
}

// aboutFiles starts a finding about some data files.
func aboutFiles(severity report.Severity, samples ...census.Sample) report.Finding {
	finding := report.Finding{Severity: severity}
	for _, sample := range samples {
		finding.Count += sample.Files
		finding.Paths = append(finding.Paths, sample.Paths...)
		finding.Instants = append(finding.Instants, sample.Instants...)
	}
	slices.Sort(finding.Instants)
	finding.Instants = slices.Compact(finding.Instants)
	return finding
}

func amount(sample census.Sample) string {
	return render.Count(sample.Files, "file") + " (" + render.Bytes(sample.Bytes) + ")"
}

// andOthers extends a sentence about the first of n things.
func andOthers(n int) string {
	if n < 2 {
		return ""
	}
	return " (the oldest of " + render.Number(n) + ")"
}

func one(finding report.Finding) []report.Finding { return []report.Finding{finding} }

var (
	readers  = []report.Party{report.Readers}
	writers  = []report.Party{report.Writers}
	everyone = []report.Party{report.Readers, report.Writers}
)
