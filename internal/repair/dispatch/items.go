package dispatch

import (
	"context"
	"time"

	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/kv"
)

// stamp is part of every stored document.
type stamp struct {
	SchemaVersion int `json:"schema_version"`
}

var (
	ledgerFormat  = kv.Format[ledger]{Version: repair.SchemaVersion, Encoding: kv.Document, Stamp: func(l *ledger) *int { return &l.SchemaVersion }}
	leasesFormat  = kv.Format[leases]{Version: repair.SchemaVersion, Encoding: kv.Document, Stamp: func(l *leases) *int { return &l.SchemaVersion }}
	requestFormat = kv.Format[Request]{Version: repair.SchemaVersion, Encoding: kv.Document, Stamp: func(r *Request) *int { return &r.SchemaVersion }}
)

// update stores a document if change returns true. It leaves the deleting of
// expired items to the audits, and so needs no clock.
func update[T any](ctx context.Context, format kv.Format[T], items kv.Backend, key string, expires time.Time, change func(*T) bool) (*T, error) {
	doc, err := format.Update(ctx, items, key, time.Time{}, func(doc *T, w *kv.Write) error {
		if w.Expires = expires; !change(doc) {
			return kv.ErrUnchanged
		}
		return nil
	})
	return &doc, err
}
