package health

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"hudi-sentinel/internal/kv"
)

// FormatVersion is the version of every item that this package stores.
const FormatVersion = 1

var (
	stateFormat     = kv.Format[State]{Version: FormatVersion, Encoding: kv.Packed, Stamp: func(s *State) *int { return &s.FormatVersion }}
	outagesFormat   = kv.Format[Outages]{Version: FormatVersion, Encoding: kv.Packed, Stamp: func(o *Outages) *int { return &o.FormatVersion }}
	recordFormat    = kv.Format[nameRecord]{Version: FormatVersion, Stamp: func(r *nameRecord) *int { return &r.FormatVersion }}
	historyFormat   = kv.Format[Entry]{Version: FormatVersion, Stamp: func(e *Entry) *int { return &e.FormatVersion }}
	directoryFormat = kv.Format[directoryEntry]{Version: FormatVersion, Stamp: func(e *directoryEntry) *int { return &e.FormatVersion }}
)

const (
	statePrefix   = "table#"
	recordPrefix  = "hudi_health_"
	outagesKey    = "fleet#outages"
	tableKind     = "table"
	unsettledKind = "unsettled"
	// lastSort is above every sort key, all of which are ASCII.
	lastSort = "~"
)

// RecordKey returns the key under which pipelines read the table of that name.
func RecordKey(name string) string { return recordPrefix + storedName(name) }

// storedName bounds a name, which hoodie.properties does not, and keeps two
// long names apart.
func storedName(name string) string {
	const maxBytes = 512
	if clipped := clip(name, maxBytes); clipped != name {
		return clip(name, maxBytes/2) + digest(name)
	}
	return name
}

// digest stands for a location in sort keys, whose limit a location can exceed.
func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:12])
}

// sortTime has a fixed width, so that text order is time order.
func sortTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }
