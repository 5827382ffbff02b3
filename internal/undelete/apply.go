package undelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// ErrMoved means that Hudi changed the table in a way that the plan did not foresee.
var ErrMoved = errors.New("the timeline has changed since the plan was made")

const (
	// batchFiles come back on one look at the timeline.
	batchFiles  = 200
	filesAtOnce = 16
)

// Apply carries out a plan, and records each file's outcome in it. After any
// error, or a kill, a new plan has the files that are left.
func (u *Undeleter) Apply(ctx context.Context, plan *Plan) error {
	for _, risk := range plan.Risks {
		if !u.allows(risk.Rule) {
			return refuse("nothing was changed. If you take the risk, add --allow %s", risk.Rule)
		}
	}
	plan.Applied = true
	for rest := plan.Restore; len(rest) > 0; {
		batch, workers := rest[:min(len(rest), batchFiles)], filesAtOnce
		if next := slices.IndexFunc(batch, func(f File) bool { return f.stage != batch[0].stage }); next >= 0 {
			batch = batch[:next]
		}
		if rest = rest[len(batch):]; batch[0].stage > markers {
			workers = 1
		}
		if err := plan.recheck(ctx); err != nil {
			return err
		}
		if err := u.bringBack(ctx, batch, workers); err != nil {
			return err
		}
		// One file's failure spares its stage, but the next stages may rest on it.
		if failed, _ := plan.Count(Failed); failed > 0 && (len(rest) == 0 || rest[0].stage != batch[0].stage || workers == 1) {
			return fmt.Errorf("%s could not be brought back; the same command tries again", render.Count(failed, "file"))
		}
	}
	if len(plan.Restore) == 0 {
		return nil
	}
	return plan.recheck(ctx)
}

// bringBack with one worker keeps the order, and stops at a failure.
func (u *Undeleter) bringBack(ctx context.Context, batch []File, workers int) error {
	group, _ := parallel.NewGroup(ctx, workers)
	for i := range batch {
		group.Go(func() error {
			if ctx.Err() != nil || workers == 1 && i > 0 && batch[i-1].Outcome != Restored {
				return ctx.Err()
			}
			if err := u.makeCurrent(ctx, batch[i]); err == nil {
				batch[i].Outcome = Restored
			} else if ctx.Err() == nil {
				batch[i].Outcome, batch[i].Error = Failed, err.Error()
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (u *Undeleter) makeCurrent(ctx context.Context, file File) error {
	if file.Method == Copy {
		replaced := ""
		if !file.history.isDeleted() {
			replaced = file.history.newest().Tag
		}
		if err := u.Table.CopyBack(ctx, file.version, replaced); err != nil {
			return err
		}
	} else {
		for _, marker := range file.history.markers { // the oldest last, since it tells a rerun when the file went
			if err := u.Table.Unmark(ctx, marker); err != nil {
				return err
			}
		}
	}
	switch current, err := u.Table.Stat(ctx, file.Path); {
	case errors.Is(err, storage.ErrNotFound):
		return errors.New("it was deleted again, or its version has expired")
	case err != nil:
		return err
	case current.Size != file.version.Size || file.Method == Unmark && current.Tag != file.version.Tag:
		return errors.New("another version is in its place")
	default:
		return nil
	}
}

// recheck returns ErrMoved if Hudi has done anything since the plan that bears on it.
func (p *Plan) recheck(ctx context.Context) error {
	t := p.table
	now, err := timeline.Load(ctx, t.view.bucket, t.props.TimelineDir(), t.cache.For(""))
	if err != nil {
		return err
	}
	fresh := now.Filter(func(i timeline.Instant) bool {
		planned, _ := t.ledger.Timeline.Find(i.Time, i.Action)
		return !slices.ContainsFunc(planned.Files(), func(o storage.Object) bool { return o.Key == i.File().Key })
	})
	if len(fresh) == 0 {
		return p.recheckProperties(ctx)
	}
	moved := func(i timeline.Instant) error {
		return fmt.Errorf("%w: %s %s is %s. Stop the writers, and run the same command again", ErrMoved, i.Action, i.Time, i.State)
	}
	if !p.isSafeBesideWriters() {
		return moved(fresh[0])
	}
	l, err := ledger.Read(ctx, t.props, now)
	if err == nil {
		err = l.Add(ctx, fresh...)
	}
	if err != nil {
		return err
	}
	for instant, clean := range l.Cleans {
		for _, key := range clean.Keys() {
			l.Cleaning[key] = instant
		}
	}
	for _, instant := range fresh {
		touches := func(file File) bool {
			id, name := ledger.Identify(file.Path)
			undone := slices.ContainsFunc(l.Undoes[instant.Time], func(target timeline.Ref) bool { return target.Time == name.Instant })
			return l.Cleaning[file.Path] == instant.Time || l.Replaced[id] == instant.Time || undone
		}
		if instant.Action == timeline.ActionRestore || l.IsDamaged(instant) || slices.ContainsFunc(p.Restore, touches) {
			return moved(instant)
		}
	}
	return nil
}

// recheckProperties notices a writer that has found no table, and made a new one.
func (p *Plan) recheckProperties(ctx context.Context) error {
	for _, file := range p.Restore {
		if strings.HasSuffix(file.Path, hudi.PropertiesKey) && file.Outcome == "" && file.history.isDeleted() {
			if _, err := p.table.Table.Stat(ctx, file.Path); err == nil {
				return fmt.Errorf("%w: something has stored a new %s. Stop the writers, and run the same command again", ErrMoved, file.Path)
			} else if !errors.Is(err, storage.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}
