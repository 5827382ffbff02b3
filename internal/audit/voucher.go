package audit

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// alwaysRead is how many of the newest instants every full audit decodes.
const alwaysRead = 1000

var errUnvouched = errors.New("the old commits must be read")

// voucher says that the old commits of a long timeline agreed with storage. The next full audit leaves them
// unread if they and their files are as they were, but for what the cleaner rightly took. If not, or if it
// finds anything wrong, it starts over and reads them all. As with archived commits, the contents of their
// files are not held against their counts of rows.
type voucher struct {
	// Before is the oldest instant that it does not cover, and Stored when the last that it does was stored.
	Before string    `json:"before"`
	Stored time.Time `json:"stored"`
	// Latest is when the newest commit was stored. Undoing any up to then can make an old file live again, so Instants has those too.
	Latest time.Time `json:"latest,omitzero"`
	// Instants and Files are sums of prints. Newest is when the last of those files was written.
	Instants uint64    `json:"instants"`
	Files    uint64    `json:"files"`
	Newest   time.Time `json:"newest"`
	// Clean is the newest whose files are left out of the sum.
	Clean string `json:"clean,omitempty"`
	// Strays are the logs that no commit names and that a pending write may own.
	Strays []string `json:"strays,omitempty"`
}

func (v *voucher) sumInstants(active *timeline.Timeline) (sum uint64, stored time.Time) {
	for _, instant := range active.Instants {
		if instant.Time < v.Before {
			for _, file := range instant.Files() {
				sum, stored = sum+printOf(file), later(stored, file.ModTime)
			}
		} else if instant.Done() && instant.Action.WritesData() && !instant.Modified().After(v.Latest) {
			sum += printOf(*instant.CompletedFile)
		}
	}
	return sum, stored.UTC()
}

// covers goes by a file's name where that gives its write, and else by its age.
func (v *voucher) covers(l *ledger.Ledger, object storage.Object) bool {
	_, file := ledger.Identify(object.Key)
	if file.Kind == hudi.Base || file.Kind != 0 && l.Properties.LogsNameTheirWrite() {
		return file.Instant < v.Before
	}
	return file.Instant < v.Before && !object.ModTime.After(v.Stored) && l.Written.Of(object.Key).Instant < v.Before
}

// sumFiles sums the covered files that no clean has taken or is taking.
func (r *reader) sumFiles(v *voucher, cleaned map[string]string) (sum uint64, newest time.Time, all bool) {
	l, all := r.facts.Ledger, true
	for _, dir := range r.objects.Dirs() {
		cursor := r.objects.Cursor(dir, "")
		for object, more := cursor.Next(); more; object, more = cursor.Next() {
			if cleaned[object.Key] != "" {
				continue
			}
			if v.covers(l, object) {
				sum, newest = sum+loss.Print(object.Key), later(newest, object.ModTime)
			} else if writer := l.Written.Of(object.Key).Instant; writer != "" && writer < v.Before {
				all = false // as after a copy, it is newer than its commit
			}
		}
	}
	return sum, newest.UTC(), all
}

// cleanedFiles maps the files of the cleans whose names were kept to the first clean that has them.
func (r *reader) cleanedFiles() map[string]string {
	cleaned := map[string]string{}
	note := func(key, clean string) { cleaned[key] = min(cmp.Or(cleaned[key], clean), clean) }
	for _, l := range []*ledger.Ledger{r.facts.Ledger, r.facts.Latest} {
		for key, clean := range l.Cleaning {
			note(key, clean)
		}
		for instant, clean := range l.Cleans {
			for _, key := range clean.Keys() {
				note(key, instant)
			}
		}
	}
	return cleaned
}

// unvouched returns the instants that a full audit must decode.
func (r *reader) unvouched(active *timeline.Timeline) []timeline.Instant {
	v := r.Memo.Old
	if v == nil || r.Depth != report.DepthFull || r.Verify != nil {
		return active.Instants
	}
	if sum, _ := v.sumInstants(active); sum != v.Instants {
		return active.Instants
	}
	r.vouched, r.facts.Ledger.CleanedSince = true, min(r.facts.Ledger.CleanedSince, v.Clean+"~")
	return append(last(active.Completed(timeline.ActionClean), mostCleansSearched), active.Filter(func(i timeline.Instant) bool {
		routine := i.Action == timeline.ActionCommit || i.Action == timeline.ActionDeltaCommit || i.Action == timeline.ActionClean
		return i.Time >= v.Before || !routine || i.File().Size == 0
	})...)
}

// vouchedFor reports whether a log is known to be that of a commit which was left unread.
func (r *reader) vouchedFor(log storage.Object) bool {
	return r.vouched && r.Memo.Old.covers(r.facts.Ledger, log) && !slices.Contains(r.Memo.Old.Strays, log.Key)
}

// checkVoucher returns errUnvouched unless the old files are as the voucher says.
func (r *reader) checkVoucher() error {
	if !r.vouched {
		return nil
	}
	v, cleaned := r.Memo.Old, r.cleanedFiles()
	sum, newest, _ := r.sumFiles(v, cleaned)
	for key, clean := range cleaned {
		if clean <= v.Clean || !v.covers(r.facts.Ledger, storage.Object{Key: key}) {
			continue
		}
		if sum += loss.Print(key); !r.superseded(key) {
			return errUnvouched
		}
	}
	if sum != v.Files || newest.After(v.Newest) {
		return errUnvouched
	}
	return nil
}

func (r *reader) superseded(key string) bool {
	l := r.facts.Ledger
	id, file := ledger.Identify(key)
	return l.Replaced[id] != "" || slices.ContainsFunc(filegroup.Find(r.objects, l, id).Files, func(other filegroup.File) bool {
		return other.Kind == hudi.Base && (other.Owner == ledger.Committed || other.Owner == ledger.Presumed) && other.Instant > l.SliceTime(file)
	})
}

// needsOldCommits reports whether a full audit has met something that they could explain or reveal more of.
func (r *reader) needsOldCommits(out report.Report) bool {
	codes := []string{report.CodeMissingFile, report.CodeOrphanFiles, report.CodeMetadataDrift, report.CodeCorruptInstant, report.CodeDuplicateKeys}
	f := &r.facts
	return f.Ledger.External || len(f.Ledger.BuiltOn) > 0 || f.Files != nil && len(f.Files.Lost) > 0 || r.vouched && r.metDoubtfulLog ||
		slices.ContainsFunc(codes, func(code string) bool { return raised(out.Findings, code) })
}

// nextVoucher returns nil for a timeline that is short, or of which something is in doubt.
func (r *reader) nextVoucher(out report.Report) *voucher {
	f, window := &r.facts, cmp.Or(r.window, alwaysRead)
	active := f.Ledger.Timeline
	if len(active.Instants) < 2*window || r.needsOldCommits(out) || len(r.logWriters) >= liveness.MaxLogsOpened || len(r.consulted) > maxConsulted {
		return nil
	}
	v := &voucher{Before: active.Instants[len(active.Instants)-window].Time, Strays: slices.Sorted(maps.Keys(r.logWriters))}
	if newest, found := timeline.Last(active.CommitsByCompletion()); found {
		v.Latest = newest.Modified().UTC()
	}
	v.Instants, v.Stored = v.sumInstants(active)
	// Nobody has looked which logs belong to a write that is still alive.
	if r.logWriters == nil && !f.Properties.LogsNameTheirWrite() && f.Properties.Type == hudi.MergeOnRead &&
		slices.ContainsFunc(active.Pending(), func(i timeline.Instant) bool { return !f.IsWaitingPlan(i) && !i.Started().After(v.Stored) }) {
		return nil
	}
	clean, _ := timeline.Last(f.Latest.Timeline.Filter(func(i timeline.Instant) bool { return i.Action == timeline.ActionClean }))
	cleaned := r.cleanedFiles()
	// No later audit would miss a live file that a clean has yet to take.
	for key, by := range cleaned {
		if taking, _ := active.Find(by, timeline.ActionClean); !taking.Done() && v.covers(f.Ledger, storage.Object{Key: key}) && !r.superseded(key) {
			return nil
		}
	}
	var all bool
	if v.Files, v.Newest, all = r.sumFiles(v, cleaned); !all {
		return nil
	}
	v.Clean = clean.Time
	return v
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
