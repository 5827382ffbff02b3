package audit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// asCommitted adds to each file what the audit's commits say of it.
func (r *reader) asCommitted(ctx context.Context, objects []storage.Object) []probe.File {
	files := make([]probe.File, len(objects))
	for i, object := range objects {
		files[i] = r.asWritten(ctx, object, r.facts.Ledger.Written.Of(object.Key))
	}
	return files
}

func (r *reader) asWritten(ctx context.Context, object storage.Object, written ledger.Written) probe.File {
	file := probe.File{Object: object, Commit: written.Instant, Rows: written.Rows, Deletes: written.Deletes, KeysRead: r.live.keysRead[object.Key]}
	// Only the counts of a log add up. Flink adds up those of its flushes, and another format's commits may give none.
	summed := written.Repeated && !strings.Contains(object.Key, ".log.")
	file.Counted = file.Commit != "" && !summed && !r.facts.Ledger.External && !r.writtenByFlink(ctx)() && r.flinkErr == nil
	if !written.Repeated { // where storage appends, a failed write's block may lie between two commits'
		file.CommittedBytes = written.Size
	}
	return file
}

// readData checks files. A damaged log that none of the audit's commits names is held against the archive's.
func (r *reader) readData(ctx context.Context, files []probe.File) (probe.Result, error) {
	result, err := r.prober(false).Read(ctx, files)
	r.metDoubtfulLog = r.metDoubtfulLog || len(result.Doubtful) > 0
	if len(result.Doubtful) == 0 || r.history == nil {
		return result, err
	}
	var corrupt []probe.Fault
	if err == nil {
		corrupt, err = r.settleDoubts(ctx, result.Doubtful)
	}
	for i := 0; err != nil && i < len(result.Doubtful); i++ {
		delete(result.Finished, result.Doubtful[i].Key)
	}
	for _, fault := range corrupt {
		if at := slices.IndexFunc(result.Unchecked, func(other probe.Fault) bool { return other.Key == fault.Key }); at >= 0 {
			result.Unchecked, result.Files, result.Bytes = slices.Delete(result.Unchecked, at, at+1), result.Files+1, result.Bytes+fault.Size
		}
		result.Corrupt, result.Finished[fault.Key] = append(result.Corrupt, fault), true
	}
	return result, err
}

// settleDoubts returns the logs that are corrupt by their archived commits.
func (r *reader) settleDoubts(ctx context.Context, logs []probe.File) ([]probe.Fault, error) {
	archived := slices.Sorted(maps.Keys(r.history.Committed))
	// Before Hudi 1.0 a log is named after its slice, and a later commit wrote it: most likely one of the next.
	next := func(commits int) []string {
		wanted := map[string]bool{}
		for _, log := range logs {
			_, name := ledger.Identify(log.Key)
			first, _ := slices.BinarySearch(archived, name.Instant)
			for _, instant := range archived[first:min(first+commits, len(archived))] {
				if instant == name.Instant || !r.facts.Properties.LogsNameTheirWrite() {
					wanted[instant] = true
				}
			}
		}
		return slices.Sorted(maps.Keys(wanted))
	}
	const likeliest = 20
	past, err := r.pastLedger(ctx, next(likeliest), next(LookBack))
	if err != nil {
		return nil, err
	}
	var named []probe.File
	for _, log := range logs {
		if written, found := past.Written.Get(log.Key); found {
			named = append(named, r.asWritten(ctx, log.Object, written))
		}
	}
	result, err := r.prober(false).Read(ctx, named)
	return result.Corrupt, err
}

// pastLedger reads some batches of archived commits. The checks go by the ledger as the census saw it, so these go to another.
func (r *reader) pastLedger(ctx context.Context, batches ...[]string) (*ledger.Ledger, error) {
	past, err := ledger.Read(ctx, r.facts.Properties, &timeline.Timeline{})
	options := r.archiveOptions()
	past.History, options.MaxBytes = r.history, r.lookupBytes(maxLookupBytes)
	for i := 0; i < len(batches) && err == nil; i++ {
		err = past.AddArchived(ctx, r.Store, options, batches[i])
	}
	return past, err
}
