package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

func (r *reader) readProperties(ctx context.Context) error {
	f := &r.facts
	var err error
	if f.Meta, err = r.listDir(ctx, hudi.MetaDir); err != nil {
		return err
	}
	if len(f.Meta.Objects)+len(f.Meta.Dirs) == 0 {
		return r.explainAbsentTimeline(ctx)
	}
	if at := slices.IndexFunc(f.Meta.Objects, func(o storage.Object) bool { return o.Key == hudi.PropertiesKey && o.Archived() }); at >= 0 {
		return r.stopIfArchived(f.Meta.Objects[at : at+1])
	}
	props, err := hudi.ReadProperties(ctx, r.Store)
	if err == nil && props.MainErr != nil || hudi.IsDamage(err) {
		if err := r.pause(ctx, f.Meta.Objects); err != nil {
			return err
		}
		props, err = hudi.ReadProperties(ctx, r.Store)
	}
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return r.explainAbsentProperties(ctx)
	case errors.Is(err, hudi.ErrCorrupt):
		f.PropertiesErr = err
		return nil
	case err != nil:
		return err
	}
	f.Properties = props
	if props.Version > hudi.MaxVersion {
		return fmt.Errorf("%w: the table has version %d, and this release reads versions 0 to %d", errUnsupported, props.Version, hudi.MaxVersion)
	}
	return nil
}

// stopIfArchived ends an audit that cannot read what every other check rests on.
func (r *reader) stopIfArchived(archived []storage.Object) error {
	if len(archived) == 0 {
		return nil
	}
	r.facts.Archived = archived
	return fmt.Errorf("read %s: %w", archived[0].Key, storage.ErrArchived)
}

// explainAbsentTimeline tells a table that lost all of .hoodie from a folder that is no table's root.
func (r *reader) explainAbsentTimeline(ctx context.Context) error {
	remains, err := hudi.FindRemains(ctx, r.Store)
	if err != nil || remains == "" {
		return cmp.Or(err, errNoTable)
	}
	r.facts.PropertiesErr = fmt.Errorf("%w, although %s is a data file of a table here", check.ErrMetaDirLost, remains)
	return nil
}

// explainAbsentProperties tells a table that lost the file from a folder that never held a table.
func (r *reader) explainAbsentProperties(ctx context.Context) error {
	other, err := r.listMeta(ctx, new(hudi.Properties).OtherTimelineDir())
	if err != nil {
		return err
	}
	if len(timeline.New(r.Store, slices.Concat(r.facts.Meta.Objects, other.Objects), nil).Instants) == 0 {
		return r.explainAbsentTimeline(ctx)
	}
	r.facts.PropertiesErr = fmt.Errorf("%s and its backup are absent, although the timeline has instants", hudi.PropertiesKey)
	return nil
}
