package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// An audit reads a file for each MiB of its budget at most, within these bounds, since each costs requests.
const leastFiles, mostFiles = 128, 1000

// budget is what one audit may still read.
type budget struct {
	bytes int64
	files int
}

func budgetOf(megabytes float64) budget {
	if megabytes == 0 {
		return budget{}
	}
	return budget{bytes: max(1, int64(megabytes*(1<<20))), files: min(max(int(megabytes), leastFiles), mostFiles)}
}

// take spends so much, if it is left.
func (b *budget) take(files int, bytes int64) bool {
	if files > b.files || bytes > b.bytes {
		return false
	}
	b.files, b.bytes = b.files-files, b.bytes-bytes
	return true
}

// liveFiles is what one census showed of the files whose contents may be read.
type liveFiles struct {
	// all is for verify, and chosen for any other audit.
	all    []storage.Object
	chosen *selection
	// suspects were corrupt when last read.
	suspects []storage.Object
	ends     keyEnds
	// keysRead holds the files whose key columns have decoded.
	keysRead map[string]bool
}

// watchLiveFiles returns what the next census is to be told of each live file, or nil.
func (r *reader) watchLiveFiles() func(storage.Object) {
	f, live := &r.facts, &liveFiles{keysRead: map[string]bool{}}
	r.live, r.corrupt = live, r.knownCorrupt()
	if r.Verify == nil && r.Settings.VerifyMB == 0 && len(r.corrupt) == 0 {
		return nil
	}
	stalled, settled := check.StalledInputs(f), r.nextMemo().Settled
	live.chosen = newSelection(r.Memo.Contents.Round, f.Now, settled, budgetOf(r.Settings.VerifyMB).files)
	return func(object storage.Object) {
		if live.ends.add(object, r.Verify != nil); r.Memo.Contents.KeyForms[printOf(object)] != nil {
			live.ends.known = append(live.ends.known, object)
		}
		switch _, suspect := r.corrupt[object.Key]; {
		case r.Verify != nil:
			live.all = append(live.all, object)
		case suspect:
			live.suspects = append(live.suspects, object)
		default:
			// A new log that no commit names may be a running write's, whose blocks would be passed over.
			ready := object.ModTime.Before(settled) || !strings.Contains(object.Key, ".log.") || f.Ledger.Written.Of(object.Key).Instant != ""
			live.chosen.add(object, stalled[object.Key] != "", ready)
		}
	}
}

func findingOf(r *report.Report, code string) report.Finding {
	for i := 0; r != nil && i < len(r.Findings); i++ {
		if r.Findings[i].Code == code {
			return r.Findings[i]
		}
	}
	return report.Finding{}
}

func (r *reader) prober(keys bool) probe.Prober {
	p := probe.Prober{Store: r.witness.Store, Committed: r.facts.Ledger.TakesForCommitted, MaxBytes: r.MaxMemoryBytes * 2 / 3}
	if r.Verify != nil && r.Verify.Progress != nil {
		p.Progress = func(done, total int64) { r.Verify.Progress(keys, done, total) }
	}
	return p
}

// readContents follows the census. Only verify fails if storage does: any other audit leaves a note, and keeps its earlier findings.
func (r *reader) readContents(ctx context.Context, input census.Input) error {
	f := &r.facts
	live := f.Files.Storage.Live
	f.Contents = &check.Contents{Read: report.Verified{LiveFiles: live.Files, LiveBytes: live.Bytes, UnreadFiles: live.Files, UnreadBytes: live.Bytes}}
	r.contents = contentsMemo{Round: r.Memo.Contents.Round, Insert: r.Memo.Contents.Insert}
	if r.Verify != nil {
		if err := r.verifyAll(ctx, input); err != nil {
			return fmt.Errorf("verify the contents: %w", err)
		}
		return nil
	}
	own := ctx
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		own, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	left := budgetOf(r.Settings.VerifyMB)
	formsErr := r.compareKeyForms(own, &left)
	recheck := r.chooseRechecks(input, &left)
	read, filesErr := r.readSome(own, &left)
	keysErr := r.compareSomeKeys(own, input, recheck, read, &left)
	if err := cmp.Or(filesErr, formsErr, keysErr); ctx.Err() != nil {
		return ctx.Err()
	} else if errors.Is(err, storage.ErrAccessDenied) {
		r.note("Some contents were not read, because storage refused (%v). Allow reading the data files, or set verify_mb to off.", err)
	} else if err != nil {
		r.note("Some contents were not read (%v). A later audit tries again.", err)
	}
	return nil
}

func why(fault probe.Fault) string { return fmt.Sprintf("%s (%.300v)", fault.Key, fault.Err) }

func (r *reader) noteUnchecked(files int, example string) {
	r.note("The contents of %s were not checked, such as %s.", render.Count(files, "file"), example)
}

// isLost is true of a file that has its finding already.
func (r *reader) isLost(file probe.File) bool { return isLost(r.facts.Files.Lost, file.Key) }

// readSome reads the round's next files, and returns those that it finished and found no fault in.
func (r *reader) readSome(ctx context.Context, left *budget) (finished []probe.File, err error) {
	f, chosen := &r.facts, r.live.chosen
	if chosen == nil {
		return nil, nil
	}
	asked := r.choose(ctx, left)
	result, err := r.readData(ctx, slices.DeleteFunc(slices.Clone(asked), r.isLost))
	for _, file := range asked {
		if r.isLost(file) {
			result.Finished[file.Key] = true
		} else if result.Finished[file.Key] && !slices.ContainsFunc(result.Corrupt, func(fault probe.Fault) bool { return fault.Key == file.Key }) {
			finished = append(finished, file)
		}
	}
	r.keepCorrupt(result)
	if r.Settings.VerifyMB == 0 {
		return nil, nil
	}
	next, missed := chosen.after(result, asked), result.Unchecked
	if result.Failed != nil {
		next.Retry, missed = true, append(missed, *result.Failed)
	}
	for _, fault := range missed {
		if _, suspect := r.corrupt[fault.Key]; !suspect {
			count(&next.Missed, fault.Size)
			next.WhyMissed = why(fault)
		}
	}
	r.contents.Round = next
	read := &f.Contents.Read
	read.Files, read.Bytes, read.Rows = result.Files, result.Bytes, result.Rows
	read.UnreadFiles, read.UnreadBytes = min(chosen.waiting.Files+next.Missed.Files, read.LiveFiles), min(chosen.waiting.Bytes+next.Missed.Bytes, read.LiveBytes)
	if next.Missed.Files > 0 && err == nil {
		r.noteUnchecked(next.Missed.Files, next.WhyMissed)
	}
	if chosen.costly.Files > 0 {
		r.note("The contents of %s were not read, because their storage class is cold or charges for it. `hudi-sentinel verify` reads those that it can.", render.Count(chosen.costly.Files, "file"))
	}
	return finished, cmp.Or(r.flinkErr, err)
}

// choose spends the budget. A corrupt file that has changed is read first. One that has not is read last, once
// in a round, or in each audit of a folder, where a mended file can keep its size and time.
func (r *reader) choose(ctx context.Context, left *budget) (asked []probe.File) {
	if r.Settings.VerifyMB == 0 {
		return nil
	}
	var queue, unchanged []storage.Object
	again := r.live.chosen.Began.Equal(r.facts.Now) || r.Settings.Location.IsLocal()
	for _, object := range r.live.suspects {
		switch known := r.corrupt[object.Key]; {
		case known.Print != printOf(object):
			queue = append(queue, object)
		// Without the commit that it disagrees with, it would read well.
		case again && object.Tier == storage.TierStandard && (known.Commit == "" || r.facts.Ledger.Written.Of(object.Key).Instant != ""):
			unchanged = append(unchanged, object)
		}
	}
	if len(r.live.suspects) < maxCorrupt {
		queue = append(queue, r.live.chosen.queue()...)
	}
	round := &r.live.chosen.round
	for i, file := range r.asCommitted(ctx, append(queue, unchanged...)) {
		if round.PausedFile == printOf(file.Object) {
			file.From = round.Paused
		}
		_, suspect := r.corrupt[file.Key]
		switch {
		case left.take(1, file.Size-file.From.Offset):
			asked = append(asked, file)
		case i > 0 || i >= len(queue):
			return asked
		default: // larger than the budget
			if !suspect { // which needs an answer now
				file.Limit = max(left.bytes, 1)
			}
			*left = budget{}
			return []probe.File{file}
		}
	}
	return asked
}
