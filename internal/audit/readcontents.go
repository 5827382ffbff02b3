package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// Verify asks a full audit to read all live contents, whatever the setting verify_mb and the memo say.
type Verify struct {
	// Part, from 1 to Parts, takes one fixed share. The zero value takes all.
	Part, Parts int
	// Progress, if set, is told the bytes of files done so far: first for their keys, and then anew for their contents.
	Progress func(keys bool, done, total int64)
}

func (v *Verify) covers(name string) bool {
	return v.Parts == 0 || int(crc32.ChecksumIEEE([]byte(name))%uint32(v.Parts)) == v.Part-1
}

// An audit reads a file for each MiB of its budget at most, within these bounds, since each costs requests.
const leastFiles, mostFiles = 128, 1000

// maxCorrupt bounds the memo. With that many corrupt files known, no further ones are sought.
const maxCorrupt = 500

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

// corruptFile is the memo's entry for a file that stays reported.
type corruptFile struct {
	Print uint64 `json:"print"`
	Why   string `json:"why"`
	Rows  int64  `json:"rows,omitempty"`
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
		live.ends.add(object, r.Verify != nil)
		switch _, suspect := r.corrupt[object.Key]; {
		case r.Verify != nil:
			live.all = append(live.all, object)
		case suspect:
			live.suspects = append(live.suspects, object)
		default:
			// A new log that no commit names may be a running write's, whose blocks would be passed over.
			ready := object.ModTime.Before(settled) || !strings.Contains(object.Key, ".log.") || f.Ledger.Written[object.Key].Instant != ""
			live.chosen.add(object, stalled[object.Key] != "", ready)
		}
	}
}

// knownCorrupt goes by the last report too, since the memo may be lost.
func (r *reader) knownCorrupt() map[string]corruptFile {
	known := map[string]corruptFile{}
	for _, key := range slices.Concat(r.Suspects, r.earlier(report.CodeCorruptFile).Paths) {
		known[key] = corruptFile{Why: "corrupt, as an earlier audit found"}
	}
	maps.Copy(known, r.Memo.Contents.Corrupt)
	return known
}

func (r *reader) earlier(code string) report.Finding {
	for i := 0; r.Previous != nil && i < len(r.Previous.Findings); i++ {
		if r.Previous.Findings[i].Code == code {
			return r.Previous.Findings[i]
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
	read, filesErr := r.readSome(own, &left)
	keysErr := r.compareSomeKeys(own, input, read, &left)
	if err := cmp.Or(filesErr, formsErr, keysErr); ctx.Err() != nil {
		return ctx.Err()
	} else if errors.Is(err, storage.ErrAccessDenied) {
		r.note("Some contents were not read, because storage refused (%v). Allow reading the data files, or set verify_mb to off.", err)
	} else if err != nil {
		r.note("Some contents were not read (%v). A later audit tries again.", err)
	}
	return nil
}

func (r *reader) verifyAll(ctx context.Context, input census.Input) error {
	f := &r.facts
	if err := cmp.Or(r.compareKeyForms(ctx, nil), r.compareAllKeys(ctx, input)); err != nil {
		return err
	}
	// A share goes by file group, so that it outlasts the group's rewrites.
	objects := slices.DeleteFunc(slices.Clone(r.live.all), func(object storage.Object) bool {
		id, _ := ledger.Identify(object.Key)
		return !r.Verify.covers(hudi.Join(id.Partition, id.FileID))
	})
	files := r.asCommitted(ctx, objects)
	result, err := r.prober(false).Read(ctx, slices.DeleteFunc(files, r.isLost))
	if err = cmp.Or(r.flinkErr, err); err != nil {
		return err
	}
	read := &f.Contents.Read
	read.Files, read.Bytes, read.Rows, f.Contents.Corrupt = result.Files, result.Bytes, result.Rows, result.Corrupt
	read.UnreadFiles, read.UnreadBytes = read.LiveFiles-read.Files, read.LiveBytes-read.Bytes
	if unchecked := result.Unchecked; len(unchecked) > 0 {
		r.noteUnchecked(len(unchecked), why(unchecked[0]))
	}
	return nil
}

func why(fault probe.Fault) string { return fmt.Sprintf("%s (%.300v)", fault.Key, fault.Err) }

func (r *reader) noteUnchecked(files int, example string) {
	r.note("The contents of %s were not checked, such as %s.", render.Count(files, "file"), example)
}

// isLost is true of a file that has its finding already.
func (r *reader) isLost(file probe.File) bool {
	_, found := slices.BinarySearchFunc(r.facts.Files.Lost, file.Key, func(lost census.LostFile, key string) int { return cmp.Compare(lost.Key, key) })
	return found
}

// readSome reads the round's next files, and returns those that it finished.
func (r *reader) readSome(ctx context.Context, left *budget) (finished []probe.File, err error) {
	f, chosen := &r.facts, r.live.chosen
	if chosen == nil {
		return nil, nil
	}
	asked := r.choose(ctx, left)
	result, err := r.prober(false).Read(ctx, slices.DeleteFunc(slices.Clone(asked), r.isLost))
	for _, file := range asked {
		if r.isLost(file) {
			result.Finished[file.Key] = true
		} else if result.Finished[file.Key] {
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

// choose spends the budget. A corrupt file that has changed is read first, and one that has not is read last.
func (r *reader) choose(ctx context.Context, left *budget) (asked []probe.File) {
	if r.Settings.VerifyMB == 0 {
		return nil
	}
	var queue, unchanged []storage.Object
	for _, object := range r.live.suspects {
		if r.corrupt[object.Key].Print == printOf(object) {
			unchanged = append(unchanged, object)
		} else {
			queue = append(queue, object)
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

// keepCorrupt reports each file that is corrupt and live, until it reads well.
func (r *reader) keepCorrupt(result probe.Result) {
	faults, stillOpen := result.Corrupt, map[string]corruptFile{}
	for _, fault := range faults {
		stillOpen[fault.Key] = corruptFile{Print: printOf(fault.Object), Why: fmt.Sprintf("%.300v", fault.Err), Rows: fault.Rows}
	}
	for _, object := range r.live.suspects {
		known := r.corrupt[object.Key]
		unchecked := slices.ContainsFunc(result.Unchecked, func(fault probe.Fault) bool { return fault.Key == object.Key })
		// With contents off nothing could clear a file that has been replaced.
		if result.Finished[object.Key] && !unchecked || r.Settings.VerifyMB == 0 && known.Print != printOf(object) {
			continue
		}
		stillOpen[object.Key] = known
		faults = append(faults, probe.Fault{File: probe.File{Object: object, Rows: known.Rows}, Err: errors.New(known.Why)})
	}
	slices.SortFunc(faults, func(a, b probe.Fault) int { return cmp.Compare(a.Key, b.Key) })
	r.facts.Contents.Corrupt, r.contents.Corrupt = faults, stillOpen
}

func (r *reader) asCommitted(ctx context.Context, objects []storage.Object) []probe.File {
	l, files := r.facts.Ledger, make([]probe.File, len(objects))
	for i, object := range objects {
		written, named := l.Written[object.Key]
		// Flink adds up the counts of its flushes, and another format's commits may give none.
		counted := named && !l.External && !r.writtenByFlink(ctx)() && r.flinkErr == nil
		files[i] = probe.File{Object: object, Rows: written.Rows, Deletes: written.Deletes, Counted: counted, KeysRead: r.live.keysRead[object.Key]}
		if !written.Repeated { // where storage appends, a failed write's block may lie between two commits'
			files[i].CommittedBytes = written.Size
		}
	}
	return files
}
