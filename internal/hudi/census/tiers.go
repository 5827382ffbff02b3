package census

import (
	"strings"

	"hudi-sentinel/internal/storage"
)

// Tiers are the data files that are in an archive storage class.
type Tiers struct {
	ArchivedLive  Sample // a snapshot query fails on them
	ArchivedOlder Sample // only a query of the past, or a restore, does
	RestoredLive  Sample // readable until their copies expire
}

func (t *Tiers) add(object storage.Object, class Class) {
	if object.Tier != storage.TierArchived && object.Tier != storage.TierRestored {
		return
	}
	switch needed := class == Live && !strings.HasSuffix(object.Key, ".cdc"); {
	case needed:
		pick(object.Archived(), &t.ArchivedLive, &t.RestoredLive).add(object.Key, object.Size, "")
	case object.Archived() && (class == Live || class == Retained || class == Pinned):
		t.ArchivedOlder.add(object.Key, object.Size, "")
	}
}
