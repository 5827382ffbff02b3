// Package audit reads a table and runs the checks.
package audit

import (
	"context"
	"errors"
	"time"

	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/memory"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// badReplies is how many attempts of an audit may end in a bad reply.
const badReplies = 3

// settleTimes are the waits before an audit starts over because the table moved under it. Archival
// deletes instants one at a time for some seconds, and every attempt made meanwhile can meet one.
var settleTimes = []time.Duration{0, 2 * time.Second, 8 * time.Second}

// Request is one audit of one table.
type Request struct {
	// Store is rooted at the table.
	Store    storage.Store
	Settings config.Settings
	Depth    report.Depth
	Now      func() time.Time

	// The rest is optional.

	// Previous is the table's last report. It supplies the table's identity and
	// the signs of life that only a full audit sees.
	Previous *report.Report
	// LastFull is the report of the last full audit, if that finished and both reports are whole.
	// It lets a timeline audit list only the end of a long timeline.
	LastFull *report.Report
	// Losses is the table's account of losses, and Memo what its last full audit left.
	Losses []loss.Loss
	Memo   Memo
	// Archive summarises archive files that earlier audits read. The audit adds to it.
	Archive archive.Summaries
	// Suspects are data files that were found corrupt, for a caller with no Previous. They are read first.
	Suspects []string
	// Seen are losses that the caller has found by other means. A full audit counts them with its own.
	Seen []loss.Loss
	// Catalog is compared with a table that has a glue_table, in a full audit.
	Catalog catalog.Reader
	// Cache may be shared between tables.
	Cache *filecache.Cache
	// MaxMemoryBytes bounds a full audit's listing. All else counts against the budget of package memory.
	MaxMemoryBytes int64
	// Progress is told how many objects a full audit has listed.
	Progress func(objects int64)
	// OnFile is told the class of every file in a full audit.
	OnFile func(File)
	// Verify, if set, makes a full audit read all the live files' contents, and not only some.
	Verify *Verify

	window int // in place of alwaysRead
}

// File is one object of the table, outside .hoodie.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Class string `json:"class"`
}

// Outcome is all that an audit gives.
type Outcome struct {
	Report report.Report
	// Review updates the table's account of losses. The report already states the result.
	Review loss.Review
	// Memo is for the next full audit. It is nil unless a full audit finished.
	Memo *Memo
	// Archive is for it too, the oldest file first. It is set even if the audit failed later on.
	Archive []archive.Summary
}

// Run is Examine for a caller that stores nothing.
func Run(ctx context.Context, request Request) report.Report { return Examine(ctx, request).Report }

// Examine audits a table. Whatever stops it, the context's deadline too, becomes the
// report's Failure. A panic in any of its goroutines is raised on the caller's.
func Examine(ctx context.Context, request Request) Outcome {
	started := request.Now()
	request.Memo = request.Memo.usable(started)
	if request.Cache == nil {
		request.Cache = filecache.New(8 << 20) // for the second reading of the timeline
	}
	if request.Archive == nil {
		request.Archive = archive.Summaries{}
	}
	table := request.Settings.EndpointURL + " " + request.Settings.Location.String()
	request.Cache = request.Cache.For(table)
	var outcome Outcome
	memory.Within(ctx, func(ctx context.Context) bool {
		outcome = examine(ctx, request, started)
		return outcome.Report.Failure != nil
	})
	return outcome
}

func examine(ctx context.Context, request Request, started time.Time) Outcome {
	for attempt := 1; ; attempt++ {
		r := newReader(request, started)
		err := r.confirm(ctx, r.read(ctx))
		if cause := context.Cause(ctx); err != nil && errors.Is(cause, memory.ErrExceeded) && !errors.Is(err, inventory.ErrMemoryLimit) {
			err = cause
		}
		outcome := r.outcome(err)
		switch {
		case r.shortcutFailed(outcome.Report, err) && (ctx.Err() == nil || err == nil || errors.Is(err, errUnvouched)):
			request.LastFull, request.Memo.Old, attempt = nil, nil, 0
		case errors.Is(err, errMoved) && attempt <= len(settleTimes):
			if sleep(ctx, settleTimes[attempt-1]) != nil {
				return outcome
			}
		case !errors.Is(err, storage.ErrGarbled) || attempt >= badReplies:
			return outcome
		}
	}
}

// shortcutFailed reports whether an attempt left out a part of the timeline that turned out to matter.
func (r *reader) shortcutFailed(out report.Report, err error) bool {
	if r.skimmed {
		return !r.skimHolds(out)
	}
	return r.vouched && (errors.Is(err, errUnvouched) || r.judged && r.needsOldCommits(out))
}
