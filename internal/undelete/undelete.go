// Package undelete brings back, from a bucket's versions, the files that a
// table's timeline needs and that Hudi did not remove.
//
// Hudi deletes files all the time, so a delete marker proves nothing. A file
// comes back only if the timeline shows that it was not Hudi that deleted it,
// and that nothing written since would be hidden or doubled by it.
package undelete

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep/place"
)

// SchemaVersion is that of the plan.
const SchemaVersion = 1

// ErrRefused means that nothing can be proved of the table, or that the plan has a risk that was not allowed.
var ErrRefused = errors.New("refused")

// Undeleter mends one table.
type Undeleter struct {
	Table place.Versioned
	// Audit is the table's audit, less its Store. Its Losses say which were accepted.
	Audit audit.Request
	// Allow holds the risks that a person takes: see Risks.
	Allow []Rule
	// Also holds the starts of the paths of Traceless files that a person wants back.
	Also []string
}

// Rule says why a file comes back, is held, or is left deleted.
type Rule string

// The rules by which a file comes back.
const (
	Live            Rule = "live"
	Retained        Rule = "retained"
	Overwritten     Rule = "overwritten"
	PartitionMarker Rule = "partition-marker"
	Timeline        Rule = "timeline"
	Properties      Rule = "properties"
	CommitErased    Rule = "commit-erased"
)

// The rules that hold back a file which the table misses.
const (
	Buried       Rule = "buried"
	WrittenSince Rule = "written-since"
	Accepted     Rule = "accepted"
	NoVersion    Rule = "no-version"
	Mismatch     Rule = "mismatch"
	BaseHeld     Rule = "base-held"
	Outlived     Rule = "outlived"
)

// The rules that leave a file deleted.
const (
	Cleaned     Rule = "cleaned"
	Archived    Rule = "archived"
	Uncommitted Rule = "uncommitted"
	NotNeeded   Rule = "not-needed"
	Unproven    Rule = "unproven"
	Traceless   Rule = "traceless"
)

// The risks that stop a whole plan.
const (
	PendingWrite   Rule = "pending-write"
	CompletionTime Rule = "completion-time"
)

// Risks are the rules that a person can overrule.
var Risks = []Rule{WrittenSince, Accepted, PendingWrite, CompletionTime}

var meanings = map[Rule]string{
	Live:            "queries read it",
	Retained:        "the metadata table or a savepoint lists it, or the cleaner has yet to judge it",
	Overwritten:     "what was stored over it is not what Hudi wrote",
	PartitionMarker: "readers that list storage skip a partition without it",
	Timeline:        "it is part of the timeline, and Hudi neither archived nor undid it",
	Properties:      "nothing can open the table without it",
	CommitErased:    "its commit has no version left, so readers skip it, but it holds that commit's rows. Write them again, and accept the loss",
	Buried:          "later writes went on without it, so the file alone no longer cures the loss. Read the rows from the version that is named, and write them again",
	WrittenSince:    "the table was written while it was gone, so it may bring back keys that were since inserted anew, deleted or overwritten",
	Accepted:        "its loss was accepted, so its rows may have been loaded again",
	NoVersion:       "the bucket has no version of it",
	Mismatch:        "no version of it agrees with its commit",
	BaseHeld:        "the newest base file of its group cannot come back, and without that it would show stale or partial rows",
	Outlived:        "the table can no longer be restored to this savepoint",
	Cleaned:         "Hudi's cleaner deleted it",
	Archived:        "Hudi archived it",
	Uncommitted:     "its write was rolled back, or no commit names it",
	NotNeeded:       "no query of the present timeline reads it",
	Unproven:        "the timeline does not show that its deletion was an accident",
	Traceless:       "Hudi's own tools delete such files in just this way, so storage cannot show whether it was an accident",
}

// Meaning completes "Why: ".
func (r Rule) Meaning() string { return meanings[r] }

// Method is how a version becomes current again.
type Method string

// The methods. Only a copy gets a new modification time.
const (
	Unmark Method = "remove-marker"
	Copy   Method = "copy"
)

// Outcome is what became of a file.
type Outcome string

// Outcomes.
const (
	Restored Outcome = "restored"
	Failed   Outcome = "failed"
)

// File is a file that comes back or is held.
type File struct {
	Path string `json:"path"`
	Rule Rule   `json:"rule"`
	// VersionID is the version that holds its contents, if there is one.
	VersionID string `json:"version_id,omitempty"`
	Bytes     int64  `json:"bytes"`
	// Rows are those that its commit counts, where that was read.
	Rows    int64     `json:"rows,omitempty"`
	Deleted time.Time `json:"deleted,omitzero"`
	Detail  string    `json:"detail,omitempty"`
	Method  Method    `json:"method,omitempty"`
	Outcome Outcome   `json:"outcome,omitempty"`
	Error   string    `json:"error,omitempty"`

	history *history
	version storage.Version
	stage   stage
	// known says that writers know of it whether it is there or not, so that they can run beside its return.
	known bool
}

// Risk is a reason not to apply a plan, unless it is allowed.
type Risk struct {
	Rule   Rule   `json:"rule"`
	Detail string `json:"detail"`
}

// Plan is what would come back and, once applied, what did.
type Plan struct {
	SchemaVersion int    `json:"schema_version"`
	Location      string `json:"location"`
	Applied       bool   `json:"applied"`
	// Restore is in the order in which the files come back.
	Restore []File `json:"restore"`
	Held    []File `json:"held"`
	// Traceless are left deleted unless a person asks for them.
	Traceless []File `json:"traceless"`
	// Lacks holds the paths of what the table still needs after the plan, as far as the versions show.
	Lacks    []string `json:"lacks"`
	Evidence Evidence `json:"-"`
	// Left counts the other deleted files.
	Left     map[Rule]int `json:"left"`
	Risks    []Risk       `json:"risks"`
	Warnings []string     `json:"warnings"`
	// Forecast is the audit of the table as it would be with the files back.
	Forecast report.Report `json:"forecast"`

	table *table
}

// Count returns how many of the files to restore have an outcome.
func (p *Plan) Count(outcome Outcome) (files int, bytes int64) {
	for _, file := range p.Restore {
		if file.Outcome == outcome {
			files, bytes = files+1, bytes+file.Bytes
		}
	}
	return files, bytes
}

// Plan changes nothing.
func (u *Undeleter) Plan(ctx context.Context) (*Plan, error) {
	bucket, location := u.Table.Bucket(), u.Table.Location()
	switch versioning, err := bucket.Versioning(ctx); {
	case err != nil:
		return nil, err
	case versioning == storage.VersioningOff:
		return nil, refuse("the bucket %s keeps no versions, so its deleted files are gone: restore a savepoint or a copy", location.Bucket)
	case versioning == storage.VersioningSuspended:
		// There a write replaces a marker under the same id, so removing the marker could destroy it.
		return nil, refuse("versioning is suspended on the bucket %s: enable it again, and the versions from before can come back", location.Bucket)
	}
	for attempt := 1; ; attempt++ {
		plan, err := u.plan(ctx)
		if !errors.Is(err, storage.ErrNotFound) || attempt == 3 { // archival took a file that was just listed
			return plan, err
		}
	}
}

func (u *Undeleter) allows(rule Rule) bool { return slices.Contains(u.Allow, rule) }

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}
