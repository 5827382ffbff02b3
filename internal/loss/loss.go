// Package loss keeps the account of a table's lost data. Archival and cleaning
// erase the evidence of a loss, so one stays open here until its data is back
// or a person accepts it. The package is pure.
package loss

import (
	"cmp"
	"slices"
	"time"

	"hudi-sentinel/internal/report"
)

// Kind is how data was lost.
type Kind string

// The kinds of loss.
const (
	// Files of a commit are absent or cut short.
	Files Kind = "files"
	// Commit is gone from the timeline, although it had completed.
	Commit Kind = "commit"
	// Rows of earlier commits were left out by a commit.
	Rows Kind = "rows"
	// ServiceErrors are rows that a compaction or clustering failed to carry over.
	ServiceErrors Kind = "service-errors"
	// WriteErrors are records that a write rejected.
	WriteErrors Kind = "write-errors"
)

var kinds = []Kind{Files, Commit, Rows, ServiceErrors, WriteErrors}

// Code is that of the finding which the kind raises.
func (k Kind) Code() string {
	switch k {
	case Rows:
		return report.CodeRowsLost
	case ServiceErrors, WriteErrors:
		return report.CodeWriteErrors
	default:
		return report.CodeMissingFile
	}
}

// Loss is the loss of one kind in one commit.
type Loss struct {
	Kind Kind `json:"kind"`
	// First and Last are the commit. They differ once a long account has folded several into one.
	First   string `json:"first"`
	Last    string `json:"last"`
	Commits int    `json:"commits"`
	// Since is when an audit first saw it.
	Since    time.Time `json:"since"`
	Accepted bool      `json:"accepted,omitempty"`
	// Buried says that the last full audit no longer saw the evidence.
	Buried bool `json:"buried,omitempty"`

	Files int   `json:"files,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
	Rows  int64 `json:"rows,omitempty"`
	// Unreadable counts the Files that are on storage and cut short. Queries fail on them.
	Unreadable int `json:"unreadable,omitempty"`
	// Prints are those of the lost Files: all, unless the account has no room.
	Prints Prints `json:"prints,omitempty"`

	Sample
}

// Sample is what a finding shows of a loss. Nothing is decided by it.
type Sample struct {
	Partitions []string `json:"partitions,omitempty"`
	Paths      []string `json:"paths,omitempty"`
	Evidence   []string `json:"evidence,omitempty"`
	// WayBack says whether the lost rows are still on storage, and for how long.
	WayBack string `json:"way_back,omitempty"`
}

// In returns an empty loss in one commit.
func In(kind Kind, commit string) Loss {
	return Loss{Kind: kind, First: commit, Last: commit, Commits: 1}
}

// Review is what one audit learned about a table's losses.
type Review struct {
	At   time.Time
	Seen []Loss
	// Full says that a full audit finished, and only then is the rest set.
	Full bool
	// Back holds the prints of the lost files that are whole on storage again.
	Back Prints
	// Settled holds the commits whose loss has ended with them: they were undone
	// on purpose or, for the kind Commit, are on the timeline again.
	Settled map[Kind][]string
}

// Include adds the losses that another witness has seen, unless the review has them in whole or in part.
func (r *Review) Include(others []Loss) {
	own := LostFiles(r.Seen)
	for _, other := range others {
		same := func(l Loss) bool { return l.Kind == other.Kind && l.First == other.First }
		if !slices.ContainsFunc(r.Seen, same) && len(other.Prints.without(own)) == len(other.Prints) {
			r.Seen = append(r.Seen, other)
		}
	}
}

// Reconcile returns the account after an audit. It does not change known.
func Reconcile(known []Loss, review Review) []Loss {
	all, sightings := slices.Clone(known), map[int]Loss{}
	for _, seen := range review.Seen {
		at := slices.IndexFunc(known, func(l Loss) bool { return l.Kind == seen.Kind && l.First <= seen.First && seen.Last <= l.Last })
		if at < 0 {
			seen.Since, seen.Prints = review.At.UTC(), seen.Prints.union(nil)
			all = append(all, seen)
		} else {
			sightings[at] = sightings[at].plus(seen)
		}
	}
	var kept []Loss
	for at, l := range all {
		seen, again := sightings[at]
		switch {
		case again:
			l = l.seenAgain(seen, review)
		case at >= len(known) || !review.Full:
		case l.mended(review):
			continue
		default:
			l.Buried, l.Unreadable, l.WayBack = true, 0, ""
		}
		kept = append(kept, l)
	}
	slices.SortStableFunc(kept, func(a, b Loss) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.First, b.First)) })
	return kept
}

func (l Loss) mended(review Review) bool {
	if settled := review.Settled[l.Kind]; l.First == l.Last && slices.Contains(settled, l.First) {
		return true
	}
	return l.Kind == Files && l.knowsEveryFile() && len(l.Prints.without(review.Back)) == 0
}

func (l Loss) knowsEveryFile() bool { return len(l.Prints) >= l.Files }

// seenAgain never lets a loss shrink but by files that are back: an audit may see only a part of it.
func (l Loss) seenAgain(seen Loss, review Review) Loss {
	grew, unseen := seen.Files > l.Files || seen.Rows > l.Rows, l.Files-seen.Files
	if l.Kind == Files && l.knowsEveryFile() {
		buried := l.Prints.without(seen.Prints).without(review.Back)
		grew, unseen = len(seen.Prints.without(l.Prints)) > 0, len(buried)
		seen.Prints = seen.Prints.union(buried)
	}
	if !review.Full && !grew {
		return l // a timeline audit knows less of the way back
	}
	if unseen > 0 || l.Kind != Files {
		seen.Files, seen.Bytes, seen.Rows = seen.Files+max(unseen, 0), max(seen.Bytes, l.Bytes), max(seen.Rows, l.Rows)
	}
	seen.First, seen.Last, seen.Commits, seen.Since = l.First, l.Last, max(l.Commits, seen.Commits), l.Since
	seen.Accepted = l.Accepted && !grew && seen.Unreadable == 0
	return seen
}

// plus sums two losses of one kind. The first may be the zero Loss.
func (l Loss) plus(other Loss) Loss {
	if l.Kind == "" {
		other.Prints = other.Prints.union(nil)
		return other
	}
	l.First, l.Last, l.Commits = min(l.First, other.First), max(l.Last, other.Last), l.Commits+other.Commits
	if other.Since.Before(l.Since) {
		l.Since = other.Since
	}
	l.Accepted, l.Buried = l.Accepted && other.Accepted, l.Buried && other.Buried
	l.Files, l.Bytes, l.Rows, l.Unreadable = l.Files+other.Files, l.Bytes+other.Bytes, l.Rows+other.Rows, l.Unreadable+other.Unreadable
	l.Prints, l.WayBack = l.Prints.union(other.Prints), cmp.Or(l.WayBack, other.WayBack)
	l.Sample = l.with(other.Sample)
	return l
}

// Show adds to the sample, as far as it has room.
func (l *Loss) Show(partition, path, evidence string) {
	l.Sample = l.with(Sample{Partitions: []string{partition}, Paths: nonEmpty(path), Evidence: nonEmpty(evidence)})
}

func nonEmpty(s string) []string {
	if s == "" {
		return nil
	}
	return []string{s}
}

func (s Sample) with(more Sample) Sample {
	// One partition over the limit shows that there are more.
	s.Partitions = distinct(s.Partitions, more.Partitions, report.MaxPartitions+1)
	s.Paths, s.Evidence = distinct(s.Paths, more.Paths, report.MaxSample), distinct(s.Evidence, more.Evidence, maxEvidence)
	return s
}

const maxEvidence = 5

func distinct(have, more []string, limit int) []string {
	for _, text := range more {
		if len(have) < limit && !slices.Contains(have, text) {
			have = append(slices.Clip(have), text)
		}
	}
	return have
}

// Accept marks the open losses of a finding's code, or with no code all, as
// known, and returns them too. Files that are cut short stay open, since
// queries still fail on them.
func Accept(known []Loss, code string) (all, accepted []Loss) {
	all = slices.Clone(known)
	for i, l := range all {
		if !l.Accepted && l.Unreadable == 0 && (code == "" || code == l.Kind.Code()) {
			all[i].Accepted, accepted = true, append(accepted, l)
		}
	}
	return all, accepted
}

// Open returns the losses that nobody has accepted.
func Open(known []Loss) []Loss {
	return slices.DeleteFunc(slices.Clone(known), func(l Loss) bool { return l.Accepted })
}
