package repair

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/verdict"
)

const (
	// recentRollbacks bounds the reads on a table that is stuck in a rollback loop.
	recentRollbacks = 200
	// timeToAnswer is kept back from a deadline, to store and announce the result.
	timeToAnswer = 30 * time.Second
)

// Table is a table as the guard and the verification read it.
type Table struct {
	Store    storage.Store
	Settings config.Settings
	// Losses is the stored account. An open loss may have no evidence left, and an accepted one may still have some.
	Losses []loss.Loss
	// Stored are the findings of the stored verdict. The files that they call corrupt are read before any others.
	Stored         []report.Finding
	MaxMemoryBytes int64
	Now            func() time.Time
}

// view is a finished full audit, with the timelines as they were right after it.
type view struct {
	settings   config.Settings
	properties *hudi.Properties
	// flink is true if the writer is taken for Flink.
	flink    bool
	report   report.Report
	data     *timeline.Timeline
	metadata *timeline.Timeline
	// undoneBy maps an instant to the newest completed rollback or restore that names it.
	undoneBy map[string]string
	// namedAfter are the data files that bear a watched instant, and that its rollback would delete.
	namedAfter map[string][]string
	// written are the files of each watched instant that has completed, by its commit.
	written map[string][]string
}

// lookBefore is the guard's look.
func (t Table) lookBefore(ctx context.Context, op Operation) (*view, error) {
	if k := op.kind(); k != nil {
		t.Settings.VerifyMB = max(t.Settings.VerifyMB, k.leastContentsMB())
	}
	return t.look(ctx, nil)
}

// look reads the table with no cache and no memo.
func (t Table) look(ctx context.Context, watched []string) (v *view, err error) {
	if crash := survive(func() { v, err = t.read(ctx, watched) }); crash != nil {
		return nil, crash
	}
	return v, err
}

// survive turns a panic into an error, so that a repair still ends with an outcome and frees its lease.
func survive(read func()) error {
	if crash := parallel.Catch(read); crash != nil {
		return fmt.Errorf("a bug in hudi-sentinel crashed the reading (%w)", crash)
	}
	return nil
}

func (t Table) read(ctx context.Context, watched []string) (*view, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-timeToAnswer))
		defer cancel()
	}
	properties, propertiesErr := hudi.ReadProperties(ctx, t.Store)
	v := &view{settings: t.Settings, properties: properties, namedAfter: map[string][]string{}, written: map[string][]string{}}
	request := audit.Request{Store: t.Store, Settings: t.Settings, Depth: report.DepthFull, Losses: t.Losses, Now: t.Now, MaxMemoryBytes: t.MaxMemoryBytes}
	for _, finding := range t.Stored {
		if finding.Code == report.CodeCorruptFile {
			request.Suspects = finding.Paths
		}
	}
	if propertiesErr == nil && len(watched) > 0 {
		request.OnFile = v.watch(watched, properties.Version)
	}
	v.report = verdict.AsFound(audit.Run(ctx, request))
	switch r := v.report; {
	case r.Failure != nil:
		return nil, errors.New(strings.TrimSuffix(r.Failure.Message, "."))
	case propertiesErr != nil:
		return nil, propertiesErr
	case r.TableVersion == nil || r.Identity == nil || r.Storage == nil:
		return nil, fmt.Errorf("the audit ended as %s without listing the data files", r.Status)
	}
	var err error
	if v.data, err = timeline.Load(ctx, t.Store, properties.TimelineDir(), nil); err != nil {
		return nil, err
	}
	if v.metadata, err = timeline.Load(ctx, t.Store, properties.MetadataTimelineDir(), nil); err != nil {
		return nil, err
	}
	if v.flink = t.Settings.Writer == config.WriterFlink; t.Settings.Writer == "" {
		sign, err := liveness.FindFlink(ctx, t.Store)
		if err != nil {
			return nil, err
		}
		v.flink = sign != ""
	}
	if v.undoneBy, err = readRollbacks(ctx, v.data); err != nil {
		return nil, err
	}
	return v, v.readWritten(ctx, watched)
}

func (v *view) readWritten(ctx context.Context, instants []string) error {
	for _, instant := range instants {
		write, found := v.data.Write(instant)
		if !found || !write.Done() {
			continue
		}
		commit, err := timeline.Read[timeline.Commit](ctx, v.data, write)
		if err != nil {
			return err
		}
		for _, stats := range commit.Stats {
			for _, stat := range stats {
				v.written[instant] = append(v.written[instant], stat.Path)
			}
		}
	}
	return nil
}

func (v *view) watch(instants []string, tableVersion int) func(audit.File) {
	var mu sync.Mutex
	return func(f audit.File) {
		file, ok := hudi.ParseDataFile(path.Base(f.Path))
		// Before version 8 a rollback keeps logs, and voids their blocks instead.
		if !ok || !slices.Contains(instants, file.Instant) || file.Kind != hudi.Base && tableVersion < hudi.Version1x {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		v.namedAfter[file.Instant] = append(v.namedAfter[file.Instant], f.Path)
	}
}

func readRollbacks(ctx context.Context, tl *timeline.Timeline) (map[string]string, error) {
	undoneBy := map[string]string{}
	rollbacks := tl.Completed(timeline.ActionRollback, timeline.ActionRestore)
	for _, rollback := range rollbacks[max(0, len(rollbacks)-recentRollbacks):] {
		targets, err := timeline.Targets(ctx, tl, rollback)
		// One that is damaged or was just archived proves no rollback.
		if err != nil && !hudi.IsDamage(err) {
			return nil, err
		}
		for _, target := range targets {
			undoneBy[target.Time] = rollback.Time
		}
	}
	return undoneBy, nil
}

// committed reports whether a write or service at that time has completed.
func (v *view) committed(instant string) bool {
	write, ok := v.data.Write(instant)
	return ok && write.Done()
}

// maybeArchived reports whether an instant's absence from the timeline proves nothing.
func (v *view) maybeArchived(instant string) bool { return instant < v.data.Start() }

// unchanged reports whether a write is still as the audit judged it.
func (v *view) unchanged(p report.Pending) bool {
	write, ok := v.data.Write(p.Instant)
	return ok && string(write.State) == p.State && !p.LastActivity.IsZero() && write.Modified().Unix() <= p.LastActivity.Unix()
}

// lastTime is the time of the newest of some instants, or "".
func lastTime(instants []timeline.Instant) string {
	last, _ := timeline.Last(instants)
	return last.Time
}
