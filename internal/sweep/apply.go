package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
	"hudi-sentinel/internal/sweep/place"
)

// Apply makes a plan and carries it out, a batch at a time: it copies each file
// to the quarantine, verifies the copy, judges the file again, records it in a
// manifest, and only then deletes it. So wherever it is killed, each file is in
// the table or can be restored.
//
// A file that fails is counted in the Summary and does not stop the rest. After
// any other error the plan, unless it is nil, says how far the run came.
func (s *Sweeper) Apply(ctx context.Context, to place.Place) (plan *Plan, err error) {
	defer func() { err = s.logSummary(plan, err) }()
	q, err := s.quarantine(to)
	if err != nil {
		return nil, err
	}
	if err := q.checkInNoTable(ctx); err != nil {
		return nil, err
	}
	plan, src, err := s.plan(ctx)
	if err != nil {
		return nil, err
	}
	if plan.Summary.TooLarge() && !s.AllowLarge {
		return plan, fmt.Errorf("%w: it would remove %.1f%% of the table's bytes, and the limit is %d%%", ErrTooMuch, plan.Summary.Percent(), MaxPercent)
	}
	plan.Applied = true
	r := &run{Sweeper: s, source: src, quarantine: q, plan: plan, id: newRunID(s.Now())}
	return plan, r.apply(ctx)
}

// run is one application of a plan.
type run struct {
	*Sweeper
	source     *orphan.Judge
	quarantine *quarantine
	plan       *Plan
	id         string
	accounting sync.Mutex // guards the plan's summary and the log
}

// move is one file on its way out.
type move struct {
	*File
	version place.Version
	sha256  string
}

func (m *move) wanted() bool { return m.Decision == orphan.Delete && m.Outcome == "" }

func (m *move) settle(outcome Outcome, err error) {
	switch {
	case errors.Is(err, place.ErrChanged):
		m.Rule, m.Decision = orphan.RuleChanged, orphan.RuleChanged.Decision()
	case errors.Is(err, context.Canceled):
	case err != nil:
		m.Outcome, m.Error = Failed, err.Error()
	default:
		m.Outcome = outcome
	}
}

func (r *run) apply(ctx context.Context) error {
	var moves []*move
	for i := range r.plan.Files {
		if file := &r.plan.Files[i]; file.Decision == orphan.Delete {
			moves = append(moves, &move{File: file})
		}
	}
	number := 0
	for batch := range slices.Chunk(moves, cmp.Or(r.BatchFiles, 1000)) {
		number++
		if err := r.applyBatch(ctx, number, batch); err != nil {
			return err
		}
	}
	return r.pruneFolders(ctx)
}

func (r *run) applyBatch(ctx context.Context, number int, batch []*move) error {
	err := r.each(ctx, batch, func(m *move) { m.settle("", r.copyOut(ctx, m)) })
	if err != nil || !slices.ContainsFunc(batch, (*move).wanted) {
		return err
	}
	if err := r.recheck(ctx, batch); err != nil {
		return fmt.Errorf("re-check before deleting: %w", err)
	}
	var entries []manifestEntry
	for _, m := range batch {
		if m.wanted() {
			entries = append(entries, manifestEntry{Path: m.Path, Bytes: m.Bytes, SHA256: m.sha256, Modified: m.modTime, Rule: m.Rule})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	if err := r.quarantine.writeManifest(ctx, r.id, number, entries); err != nil {
		return fmt.Errorf("write the quarantine's manifest: %w", err)
	}
	r.plan.Quarantine = r.quarantine.runLocation(r.id).String()
	// A delete that has been sent is awaited, so that an interrupted run still says what it did.
	return r.each(ctx, batch, func(m *move) { m.settle(Deleted, r.Table.Remove(context.WithoutCancel(ctx), m.Path, m.version)) })
}

// each works on the moves that are still wanted, and accounts for those that this settles.
func (r *run) each(ctx context.Context, batch []*move, work func(*move)) error {
	return r.inParallel(ctx, len(batch), func(i int) error {
		if !batch[i].wanted() {
			return nil
		}
		work(batch[i])
		return r.account(batch[i])
	})
}

// inParallel starts no more work once ctx has ended or some has failed.
func (s *Sweeper) inParallel(ctx context.Context, n int, work func(i int) error) error {
	workers, going := errgroup.WithContext(ctx)
	workers.SetLimit(cmp.Or(s.Workers, 8))
	for i := range n {
		workers.Go(func() error {
			if err := going.Err(); err != nil {
				return err
			}
			return work(i)
		})
	}
	return cmp.Or(workers.Wait(), ctx.Err())
}

func (r *run) copyOut(ctx context.Context, m *move) (err error) {
	m.version, err = r.Table.Stat(ctx, m.Path)
	if errors.Is(err, storage.ErrNotFound) || err == nil && m.version.Size != m.Bytes {
		return place.ErrChanged
	}
	if err != nil {
		return err
	}
	if m.sha256, err = digest(ctx, r.Table, m.Path, m.Bytes); err != nil {
		return err
	}
	key := r.quarantine.fileKey(r.id, m.Path)
	if err := r.quarantine.place.Copy(ctx, key, r.Table, m.Path, m.version); err != nil {
		return fmt.Errorf("copy to the quarantine: %w", err)
	}
	return verify(ctx, r.quarantine.place, key, m.Bytes, m.sha256)
}

// recheck lists the batch's folders and reads the timeline again, and withdraws
// each file that the rules no longer delete.
func (r *run) recheck(ctx context.Context, batch []*move) error {
	var dirs []string
	for _, m := range batch {
		dir, _ := path.Split(m.Path)
		dirs = append(dirs, dir)
	}
	slices.Sort(dirs)
	objects, err := inventory.Take(ctx, someFolders{r.source.Store, slices.Compact(dirs)}, inventory.Options{})
	if err != nil {
		return err
	}
	fresh, err := judge(ctx, r.source, objects)
	if err != nil {
		return err
	}
	for _, warning := range fresh.Warnings {
		if !slices.Contains(r.plan.Warnings, warning) {
			r.plan.Warnings = append(r.plan.Warnings, warning)
		}
	}
	return r.each(ctx, batch, func(m *move) {
		at, found := slices.BinarySearchFunc(fresh.Files, m.Path, func(f File, path string) int { return strings.Compare(f.Path, path) })
		if !found || fresh.Files[at].Bytes != m.Bytes || !fresh.Files[at].modTime.Equal(m.modTime) {
			m.settle("", place.ErrChanged)
			return
		}
		m.Rule, m.Decision = fresh.Files[at].Rule, fresh.Files[at].Decision
	})
}

// someFolders is a store whose listing has only the files directly in some folders.
type someFolders struct {
	storage.Store
	dirs []string
}

func (s someFolders) List(ctx context.Context, _ string, visit func(storage.Object) error) error {
	for _, dir := range s.dirs {
		listing, err := s.ListDir(ctx, dir)
		if err != nil {
			return err
		}
		for _, object := range listing.Objects {
			if err := visit(object); err != nil {
				return err
			}
		}
	}
	return nil
}

// account counts and logs a move, unless it is still under way.
func (r *run) account(m *move) error {
	if m.wanted() {
		return nil
	}
	r.accounting.Lock()
	defer r.accounting.Unlock()
	switch m.Outcome {
	case Deleted:
		r.plan.Summary.Deleted++
		r.plan.Summary.BytesReclaimed += m.Bytes
	case Failed:
		r.plan.Summary.Failed++
	}
	return r.Log.file(r.entry(), cmp.Or(string(m.Outcome), eventDecision), *m.File)
}

// pruneFolders goes by every manifest, to finish what a killed run began.
func (r *run) pruneFolders(ctx context.Context) error {
	if !r.Table.Location().IsLocal() {
		return nil
	}
	held, problems, err := r.quarantine.contents(ctx)
	if err != nil {
		return err
	}
	for _, problem := range problems {
		r.plan.Warnings = append(r.plan.Warnings, problem.Error())
	}
	for _, file := range held {
		r.Table.Tidy(file.Path)
	}
	return nil
}
