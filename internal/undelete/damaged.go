package undelete

import (
	"context"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// readLedger reads the timeline with the files back, and again if an instant has a better version.
func (t *table) readLedger(ctx context.Context) error {
	for mended := true; mended; {
		active, err := timeline.Load(ctx, t.store(), t.props.TimelineDir(), nil)
		if err != nil {
			return err
		}
		if t.ledger, err = readWhole(ctx, t.props, active); err != nil {
			return err
		}
		t.ledger.History, mended = t.archive, false
		for _, damage := range t.ledger.Damage {
			found, err := t.mendInstant(ctx, damage)
			if err != nil {
				return err
			}
			mended = mended || found
		}
	}
	return nil
}

func readWhole(ctx context.Context, props *hudi.Properties, active *timeline.Timeline) (*ledger.Ledger, error) {
	l, err := ledger.Read(ctx, props, active)
	if err != nil {
		return nil, err
	}
	return l, l.Add(ctx, active.Instants...)
}

// mendInstant plans the newest version of a damaged timeline file that decodes.
func (t *table) mendInstant(ctx context.Context, damage ledger.Damage) (bool, error) {
	h := t.keys[damage.Key]
	if h == nil {
		return false, nil
	}
	for _, version := range h.distinct()[1:] {
		if version.ID == t.view.back[version.Key].ID {
			break
		}
		object := version.Object
		object.Key = damage.Key
		alone, err := readWhole(ctx, t.props, timeline.New(storage.Sub(t.view.showing(version), t.root), []storage.Object{object}, nil))
		if err != nil {
			return false, err
		}
		if len(alone.Damage) == 0 {
			t.restore(describe(h, version, Overwritten), instants)
			return true, nil
		}
	}
	return false, nil
}
