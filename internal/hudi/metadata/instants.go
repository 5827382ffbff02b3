package metadata

import (
	"context"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
)

// validInstants decides whose log blocks count. The metadata table commits
// first, so its own timeline does not say that a write succeeded.
type validInstants struct {
	*reader
	completed, pending map[string]bool // on the data timeline
	rolledBack         map[string]bool // read when first needed
	latest             string          // completed on the metadata timeline
}

func (r *reader) validInstants() *validInstants {
	v := &validInstants{reader: r, completed: map[string]bool{}, pending: map[string]bool{}}
	for _, instant := range r.data.Instants {
		if instant.Done() {
			v.completed[instant.Time] = true
		} else {
			v.pending[instant.Time] = true
		}
	}
	for _, instant := range r.meta.Instants {
		if instant.Done() {
			v.latest = instant.Time
		}
	}
	return v
}

func (v *validInstants) contains(ctx context.Context, instant string) (bool, error) {
	if instant > v.latest || !v.committed(instant) {
		return false, nil
	}
	if v.completed[instant] || v.metadataOnly(instant) {
		return true, nil
	}
	// Hudi counts what a rollback names, and relies on that rollback's own
	// entries, or its rollback block, to undo it.
	if v.rolledBack == nil {
		if err := v.readRollbacks(ctx); err != nil {
			return false, err
		}
	}
	return v.rolledBack[instant], nil
}

// metadataOnly reports whether a committed instant counts without a twin on the data timeline.
func (v *validInstants) metadataOnly(instant string) bool {
	const (
		initialisation = "0000000000000" // a zero shorter in table version 3 than later
		suffixedLength = 20              // a data instant and three digits for a service or index
	)
	_, active := v.meta.Write(instant)
	switch {
	case strings.HasPrefix(instant, initialisation):
		// Releases up to 0.13 count it even once it is archived.
		return active || v.version < 6
	case v.version >= hudi.Version1x:
		return active && !v.pending[instant]
	default:
		return active && len(instant) == suffixedLength
	}
}

func (v *validInstants) readRollbacks(ctx context.Context) error {
	v.rolledBack = map[string]bool{}
	for _, instant := range v.data.Completed(timeline.ActionRollback, timeline.ActionRestore) {
		targets, err := timeline.Targets(ctx, v.data, instant)
		if err != nil && len(targets) == 0 {
			return err
		}
		for _, target := range targets {
			v.rolledBack[target.Time] = true
		}
	}
	return nil
}
