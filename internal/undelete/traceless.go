package undelete

import (
	"context"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
)

// Hudi's tools delete savepoints and pending instants, and leave no record of it.

// planTraceless plans a pending instant or a savepoint.
func (q *inquiry) planTraceless(l lapsed, swept func(*history) bool) {
	// Up to table version 6, logs that are named after a compaction are invisible without its plan.
	holdsLogs := l.Action == timeline.ActionCompaction && q.stored[l.Time] && l.Time > q.start
	savepoint, torn := l.Action == timeline.ActionSavepoint, q.isTorn(l)
	// Readers would stop seeing the files of an older write, and a rollback or clean would run again on a table that has changed.
	mayReturn := savepoint || l.Time > q.start && (torn || l.Action.WritesData())
	isPlan := l.RequestedFile != nil && l.RequestedFile.Size > 0 && !savepoint
	for i, h := range l.files() {
		outlastsRollbacks := holdsLogs && i == 0 && q.props.Version < hudi.Version1x // the plan, while its logs are there
		unchanged := !h.deleted.Before(q.lastDone) || q.allows(WrittenSince)
		switch {
		case q.undone(l, h) && !outlastsRollbacks:
			h.left = Uncommitted
		case q.tidiedByRestore(l):
			h.left = NotNeeded
		case swept(h), holdsLogs && unchanged:
			q.restoreNewest(h, Timeline, companions)
		case holdsLogs:
			q.hold(describe(h, h.newest(), WrittenSince), "logs depend on this plan, and later writes went on without it")
			q.lacks = append(q.lacks, h.newest().Key)
		case !mayReturn:
			h.left = Unproven
		case !torn && !slices.ContainsFunc(l.files(), q.isAsked):
			q.offer(h)
		case isPlan && !unchanged:
			q.hold(describe(h, h.newest(), WrittenSince), "later writes went on without this plan, and it could undo them")
		default:
			if q.restoreNewest(h, Timeline, companions); h == l.completed {
				q.savepoints = append(q.savepoints, l)
			}
		}
	}
}

// isTorn reports whether an instant has lost a file in an order that Hudi never takes. It deletes
// a savepoint's two files together, and a pending instant's request after its inflight file.
func (q *inquiry) isTorn(l lapsed) bool {
	stored, _ := q.present.Find(l.Time, l.Action)
	return stored.Done() || stored.InflightFile != nil && !stored.InflightFile.ModTime.After(l.deleted())
}

func (p *planner) isAsked(h *history) bool {
	return slices.ContainsFunc(p.Also, func(prefix string) bool { return prefix != "" && strings.HasPrefix(h.newest().Key, prefix) })
}

// offer leaves a file to a person's word.
func (t *table) offer(h *history) {
	if h.left = Unproven; !t.isMetadata() {
		t.offered = append(t.offered, describe(h, h.newest(), Traceless))
	}
}

// holdOutlivedSavepoints takes those out of the plan whose files are no longer all there. A restore to one would lose rows.
func (s *survey) holdOutlivedSavepoints(ctx context.Context) error {
	for _, l := range s.savepoints {
		savepoint, err := timeline.Read[timeline.Savepoint](ctx, s.ledger.Timeline, l.Instant)
		if err != nil && !hudi.IsDamage(err) {
			return err
		}
		var why string
		if write, _ := s.ledger.Timeline.Write(l.Time); err != nil {
			why = err.Error()
		} else if !write.Done() {
			why = "its commit is no longer on the timeline"
		} else if absent := slices.DeleteFunc(savepoint.Keys(), s.willBeThere); len(absent) > 0 {
			why = "it lists " + slices.Min(absent)
		} else {
			continue
		}
		for _, h := range l.files() {
			s.restored = slices.DeleteFunc(s.restored, func(f File) bool { return f.history == h })
			delete(s.view.back, h.newest().Key)
			s.hold(describe(h, h.newest(), Outlived), why)
		}
	}
	return nil
}

func (s *survey) willBeThere(key string) bool {
	_, stored := s.objects.Stat(key)
	_, back := s.view.back[s.root+key]
	return stored || back
}
