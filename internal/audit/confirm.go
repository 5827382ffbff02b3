package audit

import (
	"context"
	"errors"
	"slices"

	"hudi-sentinel/internal/hudi"
)

// confirm reads again whatever did not decode, so that one bad reply is never
// called damage. If that fails, the attempt has no findings.
func (r *reader) confirm(ctx context.Context, readErr error) error {
	if !r.judged && r.facts.PropertiesErr == nil {
		return readErr
	}
	if err := r.witness.Confirm(ctx, r.undecoded()...); err != nil {
		r.judged, r.facts.PropertiesErr, r.facts.Files = false, nil, nil
		return moved(err)
	}
	return readErr
}

// undecoded returns the prefixes of the keys whose bytes a finding would blame.
func (r *reader) undecoded() []string {
	f := &r.facts
	if f.PropertiesErr != nil {
		return []string{hudi.PropertiesKey}
	}
	var prefixes []string
	if f.Properties.MainErr != nil {
		prefixes = append(prefixes, hudi.PropertiesKey)
	}
	for _, damage := range slices.Concat(f.Ledger.Damage, f.Latest.Damage) {
		prefixes = append(prefixes, damage.Key)
	}
	if history := f.Ledger.History; history != nil && slices.ContainsFunc(history.Problems, func(err error) bool { return errors.Is(err, hudi.ErrCorrupt) }) {
		prefixes = append(prefixes, f.Properties.ArchiveDir())
	}
	// Readers pass over a log block that looks torn, so bad bytes can also show as drift.
	if files := f.Files; f.MetadataPropertiesErr != nil ||
		files != nil && files.Drift != nil && (files.Drift.Corrupt != nil || files.Drift.UnlistedLive.Files+files.Drift.AbsentLive.Files > 0) {
		prefixes = append(prefixes, hudi.MetadataTableDir)
	}
	return prefixes
}
