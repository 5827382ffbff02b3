package health

import (
	"context"
	"time"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

// Outages are the faults that fail many tables at once, with their own outbox.
type Outages struct {
	FormatVersion int            `json:"format_version"`
	Open          []Outage       `json:"open"`
	Outbox        []OutageChange `json:"outbox"`
	Lease         Lease          `json:"lease,omitzero"`
	// Intake is since when the first audits of new tables wait to be summed up.
	Intake time.Time `json:"intake,omitzero"`
	// Pair is the last two tables that were denied together.
	Pair Pair `json:"pair,omitzero"`
	// Count numbers the changes, which makes their ids.
	Count int64 `json:"count"`
}

// Post adds a change to the outbox, in place of the oldest if it is full.
func (o *Outages) Post(change OutageChange) {
	change.Example = Gist(change.Example)
	o.Outbox = append(o.Outbox[max(0, len(o.Outbox)+1-maxOutbox):], change)
}

// Outage stands for the tables that began to fail in one way between From and Until.
type Outage struct {
	Kind      report.FailureKind `json:"kind"`
	From      time.Time          `json:"from"`
	Until     time.Time          `json:"until"`
	Opened    time.Time          `json:"opened"`
	Announced time.Time          `json:"announced"`
	// Owners are those of its tables, so that the recovery reaches them too.
	Owners []string `json:"owners"`
	// Paged is true if it opened an incident.
	Paged bool `json:"paged,omitempty"`
}

// Pair says that one table's alert has named another, whose audits have failed Since.
type Pair struct {
	Speaker string    `json:"speaker"`
	Other   string    `json:"other"`
	Since   time.Time `json:"since"`
	// Paged is true if that alert opened an incident.
	Paged bool `json:"paged,omitempty"`
}

// OutageChange is an alert about an outage, or a summary, that is stored and not yet published.
type OutageChange struct {
	Delivery
	Kind      string    `json:"kind"`
	At        time.Time `json:"at"`
	RequestID string    `json:"request_id"`
	Outage    Outage    `json:"outage"`
	// Failing counts the tables that fail, and Tables samples their names.
	Failing int      `json:"failing"`
	Tables  []string `json:"tables"`
	// Example is the report of one of them, and Record the key of its state.
	Example report.Report `json:"example"`
	Record  string        `json:"record,omitempty"`

	// Summary is set in place of Outage. If it has one table, that is the Example, with these Labels.
	Summary *Summary          `json:"summary,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
}

// Outages returns the fleet's outages, by a consistent read.
func (s *Store) Outages(ctx context.Context) (Outages, error) {
	outages, _, err := outagesFormat.Load(ctx, s.backend, outagesKey)
	return outages, err
}

// UpdateOutages stores the outages if change returns true. Change may run more
// than once.
func (s *Store) UpdateOutages(ctx context.Context, now time.Time, change func(*Outages) (bool, error)) (Outages, error) {
	return outagesFormat.Update(ctx, s.backend, outagesKey, now, func(outages *Outages, _ *kv.Write) error {
		changed, err := change(outages)
		if err == nil && !changed {
			return kv.ErrUnchanged
		}
		return err
	})
}

// Failing returns up to limit of an outage's tables that still fail. It may lag
// behind the newest audits by moments.
func (s *Store) Failing(ctx context.Context, o Outage, limit int) ([]State, error) {
	return s.states(ctx, kv.Query{Kind: tableKind, From: failingSort(o.Kind, o.From), To: failingSort(o.Kind, o.Until) + lastSort, Limit: limit})
}

func failingSort(kind report.FailureKind, since time.Time) string {
	return "failing#" + string(kind) + "#" + sortTime(since)
}
