package report

// Status is a table's overall verdict.
type Status string

// Statuses, in order of precedence.
const (
	StatusDamaged        Status = "CRITICAL_TABLE_DAMAGED"
	StatusAbandonedWrite Status = "CRITICAL_INFLIGHT_CORRUPTION"
	StatusUnknown        Status = "UNKNOWN"
	StatusRaised         Status = "CRITICAL_DEGRADED" // critical only by the setting severity
	StatusCleanOverdue   Status = "WARNING_CLEAN_OVERDUE"
	StatusDegraded       Status = "WARNING_DEGRADED"
	StatusHealthy        Status = "HEALTHY"
)

// Severity grades a report (ok, warning, unknown, critical) or a finding
// (info, warning, critical).
type Severity string

// Severities, mildest first.
const (
	SeverityOK       Severity = "ok"
	SeverityInfo     Severity = "info"
	SeverityWarning  Severity = "warning"
	SeverityUnknown  Severity = "unknown"
	SeverityCritical Severity = "critical"
)

// Rank orders severities: higher is worse. An unrecognised one ranks as unknown.
func (s Severity) Rank() int {
	switch s {
	case SeverityOK:
		return 0
	case SeverityInfo:
		return 1
	case SeverityWarning:
		return 2
	case SeverityCritical:
		return 4
	default:
		return 3
	}
}

// Action is the remedy that a status calls for.
type Action string

// Remediation actions.
const (
	ActionNone        Action = "NONE"
	ActionInvestigate Action = "INVESTIGATE"
	ActionRollback    Action = "HOODIE_ROLLBACK_REQUIRED"
	ActionClean       Action = "TRIGGER_HUDI_CLEANER"
)

// Depth is how much of a table an audit reads.
type Depth string

// A timeline audit reads .hoodie only; a full one lists the data files too.
const (
	DepthTimeline Depth = "timeline"
	DepthFull     Depth = "full"
)

// Verdict classifies a pending instant.
type Verdict string

// Verdicts on pending instants.
const (
	VerdictActive    Verdict = "active"
	VerdictAbandoned Verdict = "abandoned"
	VerdictUndecided Verdict = "undecided"
	VerdictScheduled Verdict = "scheduled"
	VerdictStalled   Verdict = "stalled"
)

// MetadataStatus describes the metadata table.
type MetadataStatus string

// States of the metadata table.
const (
	MetadataHealthy      MetadataStatus = "HEALTHY"
	MetadataAbsent       MetadataStatus = "ABSENT_OR_UNINDEXED"
	MetadataLagging      MetadataStatus = "LAGGING"
	MetadataInconsistent MetadataStatus = "INCONSISTENT"
	MetadataUnverified   MetadataStatus = "UNVERIFIED"
)

// Answer replies to a pipeline's question about a table.
type Answer string

// Answers.
const (
	AnswerYes     Answer = "yes"
	AnswerNo      Answer = "no"
	AnswerUnknown Answer = "unknown"
)

// Party is a kind of user that a finding can hurt.
type Party string

// Parties.
const (
	Readers Party = "readers"
	Writers Party = "writers"
)

// FailureKind groups the reasons for an unfinished audit.
type FailureKind string

// Kinds of failure.
const (
	FailureNoTable      FailureKind = "no-table"
	FailureAccessDenied FailureKind = "access-denied"
	FailureUnreadable   FailureKind = "unreadable"
	FailureUnsupported  FailureKind = "unsupported-version"
	FailureTimeLimit    FailureKind = "time-limit"
	FailureMemoryLimit  FailureKind = "memory-limit"
	FailureNameConflict FailureKind = "name-conflict"
	FailureRestoring    FailureKind = "restoring"
	FailureSettings     FailureKind = "settings"
)

// Finding codes.
const (
	CodeAbandonedWrite            = "abandoned-write"
	CodeUndecidedWrite            = "undecided-write"
	CodeServiceStalled            = "service-stalled"
	CodeRollbackStalled           = "rollback-stalled"
	CodeRollbackLoop              = "rollback-loop"
	CodeCleanOverdue              = "clean-overdue"
	CodeStorageBloat              = "storage-bloat"
	CodePropertiesDamaged         = "properties-damaged"
	CodeCorruptInstant            = "corrupt-instant"
	CodeMissingFile               = "missing-file"
	CodeCorruptFile               = "corrupt-file"
	CodeDuplicateKeys             = "duplicate-keys"
	CodeRowsLost                  = "rows-lost"
	CodeWriteErrors               = "write-errors"
	CodeOrphanFiles               = "orphan-files"
	CodeDuplicateBucket           = "duplicate-bucket"
	CodeMetadataDrift             = "metadata-drift"
	CodeMetadataLag               = "metadata-lag"
	CodeMetadataCompactionStalled = "metadata-compaction-stalled"
	CodeArchivalStalled           = "archival-stalled"
	CodeSavepointOld              = "savepoint-old"
	CodeCompactionBacklog         = "compaction-backlog"
	CodeSmallFiles                = "small-files"
	CodeWriteAmplification        = "write-amplification"
	CodePartitionSkew             = "partition-skew"
	CodeSlowWrites                = "slow-writes"
	CodeLeftoverMarkers           = "leftover-markers"
	CodeStaleTable                = "stale-table"
	CodeClockSkew                 = "clock-skew"
	CodeArchivedFile              = "archived-file"
	CodeLayoutMismatch            = "layout-mismatch"
	CodeStaleLock                 = "stale-lock"
	CodeVolumeAnomaly             = "volume-anomaly"
	CodeCheckpointRegressed       = "checkpoint-regressed"
	CodeSchemaChanged             = "schema-changed"
	CodeCatalogDrift              = "catalog-drift"
	CodeTableChanged              = "table-changed"
)
