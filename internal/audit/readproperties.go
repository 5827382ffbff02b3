package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

func (r *reader) readProperties(ctx context.Context) error {
	f := &r.facts
	var err error
	if f.Meta, err = r.Store.ListDir(ctx, hudi.MetaDir); err != nil {
		return err
	}
	if len(f.Meta.Objects)+len(f.Meta.Dirs) == 0 {
		return errNoTable
	}
	props, err := hudi.ReadProperties(ctx, r.Store)
	if err == nil && props.MainErr != nil || hudi.IsDamage(err) {
		if err := pause(ctx); err != nil {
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

// explainAbsentProperties tells a table that lost the file from a folder that never held a table.
func (r *reader) explainAbsentProperties(ctx context.Context) error {
	other, err := r.listMeta(ctx, new(hudi.Properties).OtherTimelineDir())
	if err != nil {
		return err
	}
	if len(timeline.New(r.Store, slices.Concat(r.facts.Meta.Objects, other.Objects), nil).Instants) == 0 {
		return errNoTable
	}
	r.facts.PropertiesErr = fmt.Errorf("%s and its backup are absent, although the timeline has instants", hudi.PropertiesKey)
	return nil
}
