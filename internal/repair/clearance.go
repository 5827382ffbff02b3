package repair

import (
	"fmt"
	"time"

	"hudi-sentinel/internal/verdict"
)

// The rules by which a repair is refused.
const (
	RuleBadPlan     = "bad-plan"
	RuleOutOfScope  = "out-of-scope"
	RuleNotOptedIn  = "not-opted-in"
	RuleBusy        = verdict.RuleBusy
	RuleUnreadable  = "unreadable"
	RuleNotHudis    = verdict.RuleNotHudis
	RuleVersion     = verdict.RuleVersion
	RuleTimezone    = "writer-timezone"
	RuleRestore     = verdict.RuleRestore
	RuleForeignPlan = "plan-outside-table"
	RuleNotSafe     = "not-safe"
	RuleNoRetention = "no-retention"
	RuleDamaged     = verdict.RuleDamaged
	RuleNeedsWriter = verdict.RuleNeedsWriter
	RuleNotNeeded   = "not-needed"
	RuleJob         = "job-refused"
)

// Refusal is the guard's no. It is an answer, not an error.
type Refusal struct {
	Rule   string
	Reason string
}

// Refuse words a refusal.
func Refuse(rule, format string, args ...any) *Refusal {
	return &Refusal{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

func (r *Refusal) result() Result {
	if r.Rule == RuleNotNeeded {
		return NothingToDo
	}
	return Refused
}

// Clearance is the guard's yes, for the table as it was just then.
type Clearance struct {
	Operation Operation `json:"operation"`
	TableName string    `json:"table_name"`
	// Instants may be acted on; Named are those that rest on a person's word.
	Instants []string `json:"instants"`
	Named    []string `json:"named_instants"`
	// ProvenDead is true if an expired heartbeat shows that every writer died, or if every plan is overdue and never began.
	ProvenDead bool `json:"proven_dead"`
	// LocalTime is true if the job needs the writer's time zone.
	LocalTime bool `json:"local_time"`
	// Evidence is what a person needs in order to approve.
	Evidence []string `json:"evidence"`
	Before   Baseline `json:"before"`
}

// Baseline is what a repair must leave as it was.
type Baseline struct {
	TableVersion    int      `json:"table_version"`
	MetadataIndexes []string `json:"metadata_indexes"`
	// Commits are the newest completed writes of the active timeline.
	Commits []string `json:"commits"`
	// Damage counts the critical findings that were there already, by code.
	Damage map[string]int `json:"damage"`
	// ReadAll is true if the audit read every live file's contents.
	ReadAll bool `json:"read_all,omitempty"`
	// Newest is the last instant of any kind: what sorts after it is new.
	Newest    string `json:"newest"`
	Cleanable int    `json:"cleanable_files"`
	// StoppedCleans were pending.
	StoppedCleans []string `json:"stopped_cleans"`
	// MetadataWritten is when the metadata table's timeline last changed.
	MetadataWritten time.Time `json:"metadata_written"`
}
