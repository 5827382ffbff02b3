package orphan

// Decision is what a sweep does with a file.
type Decision string

// Decisions. A deferred file may go in a later sweep.
const (
	Delete      Decision = "delete"
	Keep        Decision = "keep"
	Defer       Decision = "defer"
	SkipUnknown Decision = "skip-unknown"
)

// Rule names the reason for a decision.
type Rule string

// The rules. docs/sweep.md lists the same.
const (
	RuleRolledBack Rule = "rolled-back"
	RuleNoWrite    Rule = "no-write"
	RuleNotInWrite Rule = "not-in-commit"

	RulePending   Rule = "pending-write"
	RuleTooRecent Rule = "too-recent"
	RuleChanged   Rule = "changed"

	RuleSuperseded     Rule = "superseded"
	RuleBeforeTimeline Rule = "before-timeline"
	RuleSliceLog       Rule = "log-of-retained-slice"
	RuleOtherFormat    Rule = "other-format"
	RuleUnreadable     Rule = "unreadable"
	RuleInPlan         Rule = "in-plan"
	RuleInSavepoint    Rule = "in-savepoint"
	RuleInMetadata     Rule = "in-metadata-table"
	RuleNoModTime      Rule = "no-modification-time"
	RuleSharedLog      Rule = "log-of-other-writes"
	RuleBuiltOn        Rule = "built-on"
	RuleOnlyCopy       Rule = "may-be-only-copy"
	RuleLink           Rule = "symbolic-link"

	RuleUnknownName   Rule = "unknown-name"
	RuleUnknownFolder Rule = "unknown-folder"

	// plainlyLive files are left out of the plan.
	plainlyLive Rule = ""
)

var rules = map[Rule]struct {
	decision Decision
	meaning  string
}{
	RuleRolledBack: {Delete, "a completed rollback or restore undid its write"},
	RuleNoWrite:    {Delete, "the active timeline covers its instant and has no such write"},
	RuleNotInWrite: {Delete, "its write completed with other files in its place"},

	RulePending:   {Defer, "a pending write or rollback owns it, or may be building on it"},
	RuleTooRecent: {Defer, "it is newer than the cutoff"},
	RuleChanged:   {Defer, "it changed or went after the plan was made"},

	RuleSuperseded:     {Keep, "it is an old or replaced version, which is the cleaner's"},
	RuleBeforeTimeline: {Keep, "it is older than the active timeline, where absence proves nothing"},
	RuleSliceLog:       {Keep, "up to table version 6, it is a log of a slice that Hudi retains"},
	RuleOtherFormat:    {Keep, "Delta or Iceberg also describes this table's files"},
	RuleUnreadable:     {Keep, "part of the timeline, the metadata table or its own log blocks cannot be read"},
	RuleInPlan:         {Keep, "a pending compaction, clustering or clean names it"},
	RuleInSavepoint:    {Keep, "a savepoint names it"},
	RuleInMetadata:     {Keep, "the metadata table lists it, or has its write as completed"},
	RuleNoModTime:      {Keep, "storage gives it no modification time"},
	RuleSharedLog:      {Keep, "it holds blocks of another write, or a rollback block that is still needed"},
	RuleBuiltOn:        {Keep, "later writes build on it"},
	RuleOnlyCopy:       {Keep, "it may hold the only copy of committed rows"},
	RuleLink:           {Keep, "it, or another file of its group, is reached through a symbolic link"},

	RuleUnknownName:   {SkipUnknown, "Hudi would not have given it this name"},
	RuleUnknownFolder: {SkipUnknown, "its folder does not look like a partition of this table"},
}

// Decision is the one decision that the rule gives.
func (r Rule) Decision() Decision { return rules[r].decision }

// Meaning says why the rule applies to a file.
func (r Rule) Meaning() string { return rules[r].meaning }
