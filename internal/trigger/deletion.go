package trigger

import (
	"time"

	"hudi-sentinel/internal/hudi/removal"
)

// Deletion is the removal of a file that a table could miss. Most are the cleaner's.
type Deletion struct {
	Bucket string
	// Keys are the ways to read its key, the likelier first.
	Keys []string
	// NotBefore is as in a Request.
	NotBefore time.Time
	// Lifecycle says that a lifecycle rule did it. Otherwise Requester, if known, did.
	Lifecycle bool
	Requester string
}

// deleter is what an event says of a deletion's cause.
type deleter struct {
	requester            string
	lifecycle, permanent bool
}

func (d objectDetail) deletions(eventTime string, likely encoding, by deleter) (Notification, error) {
	keys, err := d.keys(likely)
	// Every cleaned file comes round again when a rule expires its old version, and then its marker.
	expired := by.lifecycle && by.permanent && d.Object.VersionID+d.Object.BridgeVersionID != ""
	if err != nil || expired || !removal.Matters(keys[0]) && !removal.Matters(keys[len(keys)-1]) {
		return Notification{}, err
	}
	return Notification{Deletions: []Deletion{{d.Bucket.Name, keys, surelyAfter(eventTime), by.lifecycle, by.requester}}}, nil
}
