// Package report is the public schema of an audit. Scripts and pipelines read
// these fields, so none is renamed or removed. Lists are never null, and a
// figure that was not measured is null, never 0.
package report

import "time"

// SchemaVersion changes only when a field changes its meaning.
const SchemaVersion = 1

// Bounds on the samples in a report, whatever the size of the table.
const (
	MaxSample     = 20
	MaxPartitions = 10
)

// Report is the health of one table.
type Report struct {
	SchemaVersion     int       `json:"schema_version"`
	TableName         string    `json:"table_name"`
	QualifiedName     string    `json:"qualified_name"` // database.table
	Location          string    `json:"location"`
	Status            Status    `json:"status"`
	Severity          Severity  `json:"severity"`
	RemediationAction Action    `json:"remediation_action"`
	Depth             Depth     `json:"depth"`
	AuditTimestamp    time.Time `json:"audit_timestamp"` // when the audit started
	TableType         *string   `json:"table_type"`
	TableVersion      *int      `json:"table_version"`

	Readable Answer `json:"readable"`
	Writable Answer `json:"writable"`
	Fresh    Answer `json:"fresh"`

	// Failure says why the audit could not finish.
	Failure *Failure `json:"failure"`
	// Findings are sorted worst first, each cause directly before its effects.
	Findings []Finding `json:"findings"`
	Pending  []Pending `json:"pending"`

	AbandonedInflightsCount  *int                `json:"abandoned_inflights_count"`
	AbandonedInstants        []string            `json:"abandoned_instants"`
	AbandonedInflightsDetail []AbandonedInflight `json:"abandoned_inflights_detail"`

	LatestCleanInstant    *string  `json:"latest_clean_instant"`
	CleanAgeHours         *float64 `json:"clean_age_hours"`
	CommitsSinceLastClean *int     `json:"commits_since_last_clean"`

	StorageFigures

	MetadataTableStatus *MetadataStatus `json:"metadata_table_status"`

	Retention *Retention `json:"retention"`
	Identity  *Identity  `json:"identity"`
	// Schema is nil until an audit has read a commit that states one.
	Schema *Schema `json:"schema"`
	// LastWrite is when the newest write that carried data completed.
	LastWrite *time.Time `json:"last_write"`
	// Writes is nil until an audit has finished.
	Writes *Writes `json:"writes"`
	// Timeline holds the newest instants, oldest first.
	Timeline []Instant `json:"timeline"`
	// SeverityOverrides is the setting severity, by which the findings are graded.
	SeverityOverrides map[string]Severity `json:"severity_overrides,omitempty"`
	// Notes qualify the verdict without changing it.
	Notes []string `json:"notes"`
}

// StorageFigures are the fields that need a listing of the data files.
type StorageFigures struct {
	CleanSLABreached        *bool        `json:"clean_sla_breached"`
	UncleanedFilesCount     *int         `json:"uncleaned_files_count"`
	UncleanedStorageMB      *float64     `json:"uncleaned_storage_mb"`
	BloatRatioPercent       *float64     `json:"bloat_ratio_percent"`
	AffectedPartitions      []string     `json:"affected_partitions"`
	AffectedPartitionsCount *int         `json:"affected_partitions_count"`
	Storage                 *Storage     `json:"storage"`
	Verified                *Verified    `json:"verified"`
	Performance             *Performance `json:"performance"`
}

// Verified is how much of the live data had its contents read by this audit.
type Verified struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Rows counts the rows of base files and the records of logs.
	Rows      int64 `json:"rows"`
	LiveFiles int   `json:"live_files"`
	LiveBytes int64 `json:"live_bytes"`
	// The unread are the live files that neither this audit nor an earlier one of its round has checked.
	UnreadFiles int   `json:"unread_files"`
	UnreadBytes int64 `json:"unread_bytes"`
	// Keys counts the rows whose keys were compared.
	Keys int64 `json:"keys"`
}

// New returns a report that claims nothing yet: it reads UNKNOWN.
func New(name, location string, depth Depth, started time.Time) Report {
	return Report{
		SchemaVersion:            SchemaVersion,
		TableName:                name,
		QualifiedName:            InFolder(location, name),
		Location:                 location,
		Status:                   StatusUnknown,
		Severity:                 SeverityUnknown,
		RemediationAction:        ActionInvestigate,
		Depth:                    depth,
		AuditTimestamp:           started.UTC(),
		Readable:                 AnswerUnknown,
		Writable:                 AnswerUnknown,
		Fresh:                    AnswerUnknown,
		Findings:                 []Finding{},
		Pending:                  []Pending{},
		AbandonedInstants:        []string{},
		AbandonedInflightsDetail: []AbandonedInflight{},
		StorageFigures:           StorageFigures{AffectedPartitions: []string{}},
		Timeline:                 []Instant{},
		Notes:                    []string{},
	}
}

// Failure is the reason for an unfinished audit.
type Failure struct {
	Kind    FailureKind `json:"kind"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy"`
}

// Finding is one thing that is wrong with a table, or worth knowing about it.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	Remedy   string   `json:"remedy"`
	Instants []string `json:"instants"`
	Paths    []string `json:"paths"`
	Count    int      `json:"count"`
	CausedBy string   `json:"caused_by,omitempty"`

	Evidence    []string `json:"evidence"`
	Threshold   string   `json:"threshold"`
	DoNotDelete string   `json:"do_not_delete"`
	// Hurts names who is affected now: readers, writers, or both.
	Hurts []Party `json:"hurts"`
	// Depth is the least depth of audit that can raise or clear the finding.
	Depth Depth `json:"depth"`
	// DefaultSeverity is the check's own, if the setting severity has changed it.
	DefaultSeverity Severity `json:"default_severity,omitempty"`

	// Loss is true if the finding stays until the data is back or a person accepts it.
	Loss bool `json:"loss,omitempty"`
	// Rows and Partitions are those of a loss or of corrupt files, as far as they are known.
	Rows       int64    `json:"rows,omitempty"`
	Partitions []string `json:"partitions,omitempty"`

	// Worth is set on advice, to rank it: a rough count of the seconds of work that following it would save each day.
	Worth int64 `json:"worth,omitempty"`
}

// Pending is the verdict on an instant that has not completed.
type Pending struct {
	Instant      string    `json:"instant"`
	Action       string    `json:"action"`
	State        string    `json:"state"`
	Verdict      Verdict   `json:"verdict"`
	RollbackSafe bool      `json:"rollback_safe"`
	Reason       string    `json:"reason"`
	LastActivity time.Time `json:"last_activity"`
	IdleHours    float64   `json:"idle_hours"`
	// ProvenDead is true when an expired heartbeat shows that the writer died.
	ProvenDead bool `json:"proven_dead"`
	// WroteFiles is true when the instant left markers or data files.
	WroteFiles bool `json:"wrote_files"`
	// OnceCompleted is true when the archive or a later instant shows that the write had completed.
	OnceCompleted bool `json:"once_completed"`
	// MayHaveCompleted is true when the write looks just as a commit does whose completed file was deleted.
	MayHaveCompleted bool `json:"may_have_completed,omitempty"`
	// Target is the instant that a pending rollback undoes.
	Target string `json:"target,omitempty"`
}

// AbandonedInflight details one entry of Report.AbandonedInstants.
type AbandonedInflight struct {
	Instant  string  `json:"instant"`
	Action   string  `json:"action"`
	State    string  `json:"state"`
	AgeHours float64 `json:"age_hours"`
	File     string  `json:"file"`
}

// Usage is an amount of storage.
type Usage struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Storage splits a table's data files by what keeps them. Total is the sum of
// all but Foreign.
type Storage struct {
	Total     Usage `json:"total"`
	Live      Usage `json:"live"`      // the newest slice of each file group
	Retained  Usage `json:"retained"`  // older slices within retention
	Pinned    Usage `json:"pinned"`    // past retention, held by a savepoint or a pending instant
	Cleanable Usage `json:"cleanable"` // what Hudi's cleaner would delete now
	Failed    Usage `json:"failed"`    // left by failed writes
	InFlight  Usage `json:"in_flight"` // of writes and services that may still complete
	Foreign   Usage `json:"foreign"`   // not Hudi data files

	Partitions         int              `json:"partitions"`
	HeaviestPartitions []PartitionUsage `json:"heaviest_partitions"`
}

// PartitionUsage is one partition's share of Storage.
type PartitionUsage struct {
	Partition string `json:"partition"`
	Total     Usage  `json:"total"`
	Uncleaned Usage  `json:"uncleaned"`
}

// Retention is the cleaner policy that the audit applied.
type Retention struct {
	Policy string  `json:"policy"` // Hudi's name, such as KEEP_LATEST_COMMITS
	Value  float64 `json:"value"`  // commits, hours or versions
	Source string  `json:"source"` // settings, last-clean or default
}

// Identity is what a table's writers must agree on.
type Identity struct {
	TableType        string   `json:"table_type"`
	TableVersion     int      `json:"table_version"`
	RecordKey        string   `json:"record_key"`
	PartitionFields  string   `json:"partition_fields"`
	KeyGenerator     string   `json:"key_generator"`
	TimelineTimezone string   `json:"timeline_timezone"` // UTC or LOCAL
	MetadataIndexes  []string `json:"metadata_indexes"`
	// Owner is OwnerExternal when another table format owns the files.
	Owner string `json:"owner"`
	// Changes are those that audits have seen lately.
	Changes []Change `json:"changes"`
}

// Values of Identity.Owner.
const (
	OwnerHudi     = "hudi"
	OwnerExternal = "external"
)

// Change is a part of a table's identity that differs from an earlier audit's.
type Change struct {
	Field string    `json:"field"`
	From  string    `json:"from"`
	To    string    `json:"to"`
	Seen  time.Time `json:"seen"`
}

// Instant is one entry of the timeline.
type Instant struct {
	Instant  string    `json:"instant"`
	Action   string    `json:"action"`
	State    string    `json:"state"`
	Modified time.Time `json:"modified"`
	// Rows is set on a commit that an audit has read.
	Rows *Rows `json:"rows,omitempty"`
}

// Rows are those that a commit changed. A compaction or clustering changes none.
type Rows struct {
	Inserted int64 `json:"inserted,omitempty"`
	Updated  int64 `json:"updated,omitempty"`
	Deleted  int64 `json:"deleted,omitempty"`
}
