package orphan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// evidence is one reading of the table. Its files were listed before its
// timeline, and its timeline before its archive, so whichever write made a file
// is in one of the two.
type evidence struct {
	*Judge
	objects *inventory.Inventory
	props   *hudi.Properties
	ledger  *ledger.Ledger
	active  *timeline.Timeline
	history *archive.History

	// horizon is the instant after which every write is on the active timeline; "" if there is none.
	horizon string
	// pending holds the pending instants, and the targets of pending rollbacks.
	pending map[string]bool
	// planned holds the files that pending plans name.
	planned map[string]bool
	// doubts say what could not be read. Any one keeps every file.
	doubts []string
	// notes say what limits the sweep without stopping it.
	notes []string
}

// readTable reads the properties and lists the timeline, and refuses a table that cannot be judged.
func (j *Judge) readTable(ctx context.Context) (*hudi.Properties, *timeline.Timeline, error) {
	props, err := hudi.ReadProperties(ctx, j.Store)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return nil, nil, refuse("there is no Hudi table here: %s is absent", hudi.PropertiesKey)
	case errors.Is(err, hudi.ErrCorrupt):
		return nil, nil, refuse("%v", err)
	case err != nil:
		return nil, nil, err
	case props.MainErr != nil:
		return nil, nil, refuse("only the backup of %s is usable, so the table may be changing version: %v", hudi.PropertiesKey, props.MainErr)
	case props.Version > hudi.MaxVersion:
		return nil, nil, refuse("table version %d is unknown: the newest known is %d", props.Version, hudi.MaxVersion)
	}
	active, err := timeline.Load(ctx, j.Store, props.TimelineDir(), j.Instants)
	if err != nil {
		return nil, nil, err
	}
	for _, instant := range active.Pending() {
		if instant.Action == timeline.ActionRestore {
			return nil, nil, refuse("restore %s is pending: finish it first", instant.Time)
		}
	}
	return props, active, j.checkOneTimeline(ctx, props)
}

// checkOneTimeline refuses a table that has instants where another version keeps
// them, since their absence from its own timeline would prove nothing.
func (j *Judge) checkOneTimeline(ctx context.Context, props *hudi.Properties) error {
	misplaced, err := timeline.Load(ctx, j.Store, props.OtherTimelineDir(), nil)
	if err != nil || len(misplaced.Instants) == 0 {
		return err
	}
	return refuse("%s is not where table version %d keeps its timeline: an upgrade or downgrade is running, or has left it behind",
		misplaced.Instants[0].File().Key, props.Version)
}

func (j *Judge) readEvidence(ctx context.Context, objects *inventory.Inventory) (*evidence, error) {
	e := &evidence{Judge: j, objects: objects, pending: map[string]bool{}, planned: map[string]bool{}}
	var err error
	if e.props, e.active, err = j.readTable(ctx); err != nil {
		return nil, err
	}
	if e.ledger, err = ledger.Read(ctx, e.props, e.active); err != nil {
		return nil, err
	}
	if err := e.ledger.Add(ctx, e.active.Instants...); err != nil {
		return nil, err
	}
	for _, damage := range e.ledger.Damage {
		e.doubt("%v", damage.Err)
	}
	for _, key := range e.active.Unknown {
		e.doubt("%s is an action that this release does not know", key)
	}
	e.notePending()
	for _, commit := range e.active.Commits() {
		// Archival may pass over a savepointed commit and take later ones.
		if _, savepointed := e.active.Find(commit.Time, timeline.ActionSavepoint); !savepointed {
			e.horizon = commit.Time
			break
		}
	}
	return e, e.readArchive(ctx)
}

func (e *evidence) doubt(format string, args ...any) {
	e.doubts = append(e.doubts, fmt.Sprintf(format, args...))
}

func (e *evidence) notePending() {
	needPlans := []timeline.Action{
		timeline.ActionCompaction, timeline.ActionLogCompaction, timeline.ActionClustering,
		timeline.ActionClean, timeline.ActionRollback, timeline.ActionSavepoint,
	}
	for _, instant := range e.active.Pending() {
		e.pending[instant.Time] = true
		for _, target := range e.ledger.Undoes[instant.Time] {
			e.pending[target.Time] = true
		}
		if instant.RequestedFile == nil && slices.Contains(needPlans, instant.Action) {
			e.doubt("%s is pending and does not say which files it needs", instant.File().Key)
		}
	}
	for _, plan := range e.ledger.Plans {
		for _, slice := range plan {
			for _, key := range slice.Keys() {
				e.planned[key] = true
			}
		}
	}
	for key := range e.ledger.Cleaning {
		e.planned[key] = true
	}
}

func (e *evidence) readArchive(ctx context.Context) (err error) {
	read := func(since string) (*archive.History, error) {
		opts := e.Archive
		opts.Since, opts.TableType = since, e.props.Type
		return archive.Read(ctx, e.Store, e.props.ArchiveDir(), e.props.Layout(), opts)
	}
	if e.history, err = read(""); err != nil {
		return err
	}
	if !e.history.Complete {
		// Damage in the distant past need not stop what the recent past proves.
		problem := e.history.Problems[0]
		if e.history, err = read(e.horizon); err != nil {
			return err
		}
		if e.history.Complete {
			e.notes = append(e.notes, fmt.Sprintf("the archive before %s was not used: %v", e.horizon, problem))
		}
	}
	for _, problem := range e.history.Problems {
		e.doubt("%v", problem)
	}
	e.ledger.History = e.history
	if e.horizon != "" {
		// Deleting a savepoint that archival had passed leaves a hole in the active timeline.
		for instant := range e.history.Committed {
			e.horizon = max(e.horizon, instant)
		}
	}
	return nil
}

// otherFormat names the table format that shares the table's files, or is "".
func (e *evidence) otherFormat() string { return cmp.Or(e.layout.otherFormat, e.ledger.OtherFormat()) }

// namesItsSlice reports whether the instant in a file's name may be that of its
// slice, and not of the write that made it.
func (e *evidence) namesItsSlice(file hudi.DataFile) bool {
	return file.Kind != hudi.Base && e.props.Version < hudi.Version1x
}

// pastHorizon reports whether a write at an instant would be on the active timeline.
func (e *evidence) pastHorizon(instant string) bool { return e.horizon != "" && instant > e.horizon }

// exposed reports whether readers that list storage may take an instant's files for committed.
func (e *evidence) exposed(instant string) bool {
	return instant <= e.horizon || e.ledger.Visible(instant)
}
