package timeline

import (
	"context"
	"errors"
	"slices"

	"hudi-sentinel/internal/hudi"
)

// Ref names another instant.
type Ref struct {
	Time   string `avro:"commitTime"`
	Action string `avro:"action"` // the oldest releases give none
}

// MayRetry reports whether an instant that was undone may run again under the
// same time, as a compaction or clustering does. Layout 1 calls a clustering a
// replacecommit, and on merge-on-read only compactions complete as commits.
func (r Ref) MayRetry(tableType string) bool {
	action := Action(r.Action)
	return action != ActionDeltaCommit && (action != ActionCommit || tableType == hudi.MergeOnRead)
}

// Undo is a completed rollback or restore. Each names its targets twice: by
// time and, but for the oldest releases, with their actions.
type Undo struct {
	Rollback     []string `avro:"commitsRollback"`
	RollbackRefs []Ref    `avro:"instantsRollback"`
	Restore      []string `avro:"instantsToRollback"`
	RestoreRefs  []Ref    `avro:"restoreInstantInfo"`
}

// Targets returns the instants that were undone.
func (u *Undo) Targets() []Ref {
	actions := map[string]string{}
	for _, ref := range slices.Concat(u.RollbackRefs, u.RestoreRefs) {
		actions[ref.Time] = ref.Action
	}
	var targets []Ref
	for _, time := range slices.Concat(u.Rollback, u.Restore) {
		targets = append(targets, Ref{Time: time, Action: actions[time]})
	}
	return targets
}

// RollbackPlan is a requested rollback.
type RollbackPlan struct {
	Target   Ref `avro:"instantToRollback"`
	Requests []struct {
		Partition string           `avro:"partitionPath"`
		Files     []string         `avro:"filesToBeDeleted"` // absolute
		LogBlocks map[string]int64 `avro:"logBlocksToBeDeleted"`
	} `avro:"RollbackRequests"`
}

// RestorePlan is a requested restore.
type RestorePlan struct {
	Targets []Ref `avro:"instantsToRollback"`
}

// Targets returns what a rollback or restore undid or, while it is pending, is
// to undo. Where a completed rollback's file is unusable, Hudi goes by its plan:
// the plan's target is then returned together with the hudi.ErrCorrupt.
func Targets(ctx context.Context, t *Timeline, instant Instant) ([]Ref, error) {
	if !instant.Done() {
		return plannedTargets(ctx, t, instant)
	}
	undo, err := Read[Undo](ctx, t, instant)
	if err == nil {
		return undo.Targets(), nil
	}
	if !errors.Is(err, hudi.ErrCorrupt) || instant.Action != ActionRollback || instant.RequestedFile == nil {
		return nil, err
	}
	targets, planErr := plannedTargets(ctx, t, instant)
	if planErr != nil && !errors.Is(planErr, hudi.ErrCorrupt) {
		return nil, planErr
	}
	return targets, err
}

func plannedTargets(ctx context.Context, t *Timeline, instant Instant) ([]Ref, error) {
	if instant.Action == ActionRestore {
		plan, err := ReadPlan[RestorePlan](ctx, t, instant)
		if err != nil {
			return nil, err
		}
		return plan.Targets, nil
	}
	plan, err := ReadPlan[RollbackPlan](ctx, t, instant)
	if err != nil {
		return nil, err
	}
	return []Ref{plan.Target}, nil
}
