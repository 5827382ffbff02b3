package health

import (
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/kv"
)

const (
	// keepReleasedName is how long a name that nobody wants says why.
	keepReleasedName = 30 * 24 * time.Hour
	// heldAlone is how long before the others a table must have been audited for a
	// conflict without claimants to count as a newcomer's, and not as one first day's.
	heldAlone = 24 * time.Hour
)

// nameItem is a name's item, as it was read and as it is being changed.
type nameItem struct {
	nameRecord
	name     string
	revision int64
	read     nameRecord
}

func (s *Store) loadName(ctx context.Context, name string, now time.Time) (*nameItem, error) {
	record, revision, err := recordFormat.Load(ctx, s.backend, RecordKey(name))
	if err != nil {
		return nil, err
	}
	n := &nameItem{nameRecord: record, name: name, revision: revision, read: record}
	if len(record.Claimants) == 0 && len(record.Claims) > 0 {
		return n, s.adopt(ctx, &n.nameRecord)
	}
	n.Claimants = slices.DeleteFunc(slices.Clone(n.Claimants), func(c claim) bool { return !c.Lapses.IsZero() && c.Lapses.Before(now) })
	return n, nil
}

// adopt reads a record of the first release, which has claims and no claimants.
func (s *Store) adopt(ctx context.Context, n *nameRecord) error {
	n.Claimants = mapped(n.Claims, func(location string) claim { return claim{Location: location, Basis: byTable} })
	if n.NameGuessed {
		n.Claimants[0].Basis = byGuess
		return nil
	}
	// Claims are in the order in which they came.
	if n.Holder = n.Claims[0]; len(n.Claims) == 1 {
		return nil
	}
	earliest, err := s.Load(ctx, n.Holder)
	for i := 1; i < len(n.Claims) && err == nil; i++ {
		var other State
		other, err = s.Load(ctx, n.Claims[i])
		// One that was sound before its conflict may have had the name before the earliest was renamed.
		if !earliest.Exists() || other.FirstAudit.Sub(earliest.FirstAudit) < heldAlone || !other.FailingSince.Equal(other.FirstAudit) {
			n.Holder = ""
		}
	}
	return err
}

// shown returns the location whose record, or whose wait for one, the item held when it was read.
func (n *nameItem) shown() string {
	if len(n.read.Claims) == 1 {
		return n.read.Claims[0]
	}
	return ""
}

// displaced returns the table that loses the name by this change, or "".
func (n *nameItem) displaced() string {
	if shown := n.shown(); shown != n.owner() && n.find(shown) >= 0 {
		return shown
	}
	return ""
}

// write returns the item to store, if it needs storing. own is the owner's record, if the owner is who writes.
func (n *nameItem) write(own *Record, now time.Time) ([]kv.Item, error) {
	owner := n.owner()
	if owner != "" && n.Claimants[n.find(owner)].Basis != byGuess {
		n.Holder, n.FromCatalog = owner, n.FromCatalog || n.Claimants[n.find(owner)].Basis == byCatalog
	}
	switch {
	case own != nil:
		n.Record = *own
	case slices.Equal(n.Claimants, n.read.Claimants) && (len(n.Claimants) > 0 || len(n.Claims) == 0):
		return nil, nil // so that tables which wait for a name need not contend for its item
	case owner == "" || owner != n.shown():
		n.Record = n.verdictless(n.name, now)
	}
	item := kv.Item{Key: RecordKey(n.name), Revision: n.revision}
	if len(n.Claimants) == 0 {
		item.Expires = now.Add(keepReleasedName)
	}
	item, err := recordFormat.Encode(item, n.nameRecord)
	return []kv.Item{item}, err
}
