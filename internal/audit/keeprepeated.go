package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/report"
)

// Bounds on the memo. With maxRepeated partitions known to repeat keys, no further ones are sought.
const maxRepeated, maxSampled = 200, 5

// repeated is the memo's entry for a partition whose duplicates stay reported.
type repeated struct {
	probe.Duplicates
	// Print stands for its live files.
	Print uint64 `json:"print"`
	// Unexcused says that it was found before any insert, so that a later one, such as the cure of another partition, explains nothing.
	Unexcused bool `json:"unexcused,omitempty"`
	// Looked is when its keys were last compared, or that was tried in vain.
	Looked time.Time `json:"looked,omitzero"`
}

// knownRepeated returns the duplicates that earlier audits found, as far as they count under today's setting.
func (r *reader) knownRepeated() map[string]repeated {
	entries := r.Memo.Contents.Repeated
	r.contents.HistoryKnown = r.Memo.Contents.HistoryKnown
	earlier := findingOf(r.Previous, report.CodeDuplicateKeys)
	for _, partition := range earlier.Partitions {
		if !slices.ContainsFunc(entries, func(entry repeated) bool { return entry.Partition == partition }) { // the memo is lost, or behind
			found := probe.Duplicates{Partition: partition, Surplus: earlier.Rows / int64(len(earlier.Partitions))}
			entries = append(slices.Clip(entries), repeated{Duplicates: found, Unexcused: strings.HasSuffix(earlier.Threshold, config.UniqueAuto)})
			r.contents.HistoryKnown = earlier.Severity == report.SeverityCritical
		}
	}
	known, excused := map[string]repeated{}, r.whyKeysMayRepeat() != ""
	for _, entry := range entries {
		if r.Settings.UniqueKeys == config.UniqueGlobal {
			entry.Partition, entry.Surplus = "", entry.Surplus+known[""].Surplus
		}
		if entry.Unexcused || !excused {
			known[entry.Partition] = entry
		}
	}
	return known
}

func (r *reader) reportDuplicates(ctx context.Context, open map[string]repeated) (err error) {
	f := &r.facts
	if len(open) > 0 && r.Settings.UniqueKeys == config.UniqueAuto {
		err = r.excuse(ctx, open)
	}
	f.Contents.HistoryKnown = r.contents.HistoryKnown
	for i, partition := range slices.Sorted(maps.Keys(open)) {
		entry := open[partition]
		if i >= maxSampled {
			entry.Samples = nil
		}
		r.contents.Repeated, f.Contents.Duplicates = append(r.contents.Repeated, entry), append(f.Contents.Duplicates, entry.Duplicates)
	}
	return err
}

// excuse drops the newly found duplicates if the table's history has an insert.
func (r *reader) excuse(ctx context.Context, open map[string]repeated) error {
	isNew := func(entry repeated) bool { return !entry.Unexcused }
	if !slices.ContainsFunc(slices.Collect(maps.Values(open)), isNew) {
		return nil
	}
	all, err := r.readAllWrites(ctx)
	reason := r.whyKeysMayRepeat()
	if reason != "" {
		r.note("Some keys are in several rows. That is no finding, because %s.", reason)
		maps.DeleteFunc(open, func(_ string, entry repeated) bool { return isNew(entry) })
	} else if err == nil {
		r.contents.HistoryKnown = all
		for partition, entry := range open {
			entry.Unexcused = true
			open[partition] = entry
		}
	}
	return err
}

// readAllWrites looks for an insert in the archive, and reports whether it has seen every write since the table's first.
func (r *reader) readAllWrites(ctx context.Context) (all bool, err error) {
	f := &r.facts
	if r.history == nil {
		return r.startsAtFirstWrite(f.Ledger), nil
	}
	const firstLoads = 3 // where an insert is likeliest
	archived := slices.Sorted(maps.Keys(r.history.Committed))
	past, err := r.pastLedger(ctx, archived[:min(len(archived), firstLoads)], archived)
	if err != nil {
		return false, err
	}
	r.contents.Insert = cmp.Or(r.contents.Insert, check.FindInsert(past))
	if len(archived) == 0 {
		past = f.Ledger
	}
	return len(past.Commits) >= len(archived) && r.history.Complete && r.startsAtFirstWrite(past), nil
}

// startsAtFirstWrite is false if a file is older than a ledger's commits, or built on one that is. People prune archives.
func (r *reader) startsAtFirstWrite(l *ledger.Ledger) bool {
	first := slices.Min(append(slices.Collect(maps.Keys(l.Commits)), r.facts.Ledger.Timeline.Start()))
	for _, written := range l.Written.All() {
		if hudi.IsDigits(written.Previous) && written.Previous < first {
			return false
		}
	}
	_, oldest := ledger.Identify(r.live.ends.oldest.Key)
	return oldest.Kind == 0 || oldest.Instant >= first
}
