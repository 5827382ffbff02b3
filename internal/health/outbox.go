package health

import (
	"encoding/json"
	"slices"
	"time"

	"hudi-sentinel/internal/report"
)

// Announced is what people were last told about a table. Package alert compares
// each new verdict with it.
type Announced struct {
	// Status is the last verdict announced, never UNKNOWN. Empty means healthy.
	Status report.Status `json:"status,omitempty"`
	// Criticals are the critical findings announced, as "code instant".
	Criticals []string `json:"criticals,omitempty"`
	// Sizes holds each code that was announced, with the count of its critical
	// findings then. It is nil in the items of a release that kept none.
	Sizes map[string]int `json:"sizes,omitzero"`
	// Failure is true while an alert about failing audits is open.
	Failure bool      `json:"failure,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Count numbers the transitions, which makes their ids.
	Count int64 `json:"count,omitempty"`

	// InSummary is true while people have yet to hear of the alert, by a summary.
	InSummary bool `json:"in_summary,omitempty"`
	// Speaker is the location of the table whose alert told people of this one's Failure.
	Speaker string `json:"speaker,omitempty"`
	// Dormant outlives failed audits, which cannot tell.
	Dormant bool `json:"dormant,omitempty"`
	// NewDamage is true if something critical has happened since the table's first audits.
	NewDamage bool `json:"new_damage,omitempty"`
}

// Pager is the table's incident, whether or not there is a pager to show it.
type Pager struct {
	Open  bool   `json:"open,omitempty"`
	Owner string `json:"owner,omitempty"`
	// Shown is true from when a pager takes a trigger until it takes a resolve.
	Shown bool `json:"shown,omitempty"`
	// OwnKey is false for an incident that an earlier release opened, under a key that every stack shared.
	OwnKey bool `json:"own_key,omitempty"`
	// Due is the newest event, until it is delivered.
	Due *Transition `json:"due,omitempty"`
	// FormerOwners may hold the incident until then.
	FormerOwners []string `json:"former_owners,omitempty"`
	// Count numbers the events, which makes their ids.
	Count int64 `json:"count,omitempty"`
}

// Delivery is how far an alert in an outbox has got.
type Delivery struct {
	ID string `json:"id"`
	// Delivered names the outlets that have it.
	Delivered []string `json:"delivered,omitempty"`
}

// Open reports whether people have heard of a problem and not of its end.
func (a Announced) Open() bool {
	return a.Failure || a.Status != "" && a.Status != report.StatusHealthy
}

// Transition is an alert that is stored and not yet published.
type Transition struct {
	Delivery
	Kind      string        `json:"kind"`
	From      report.Status `json:"from"`
	At        time.Time     `json:"at"`
	RequestID string        `json:"request_id"`
	// News is the code that the alert is about, if the status does not say.
	News string `json:"news,omitempty"`
	// InSummary is true if people hear of it by a summary, or by another table's alert, instead.
	InSummary bool `json:"in_summary,omitempty"`
	// Remarks say why the alert is sent, where the report does not.
	Remarks []string      `json:"remarks,omitempty"`
	Report  report.Report `json:"report"`
	// Retired is set if the alert ends only because the table is no longer watched.
	Retired *Retirement `json:"retired,omitempty"`
	// Omitted counts earlier transitions that a full outbox dropped.
	Omitted int `json:"omitted,omitempty"`
}

// Lease names who is publishing an outbox, so that audits which run at the same
// time neither repeat its alerts nor reorder them.
type Lease struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`
}

const (
	maxOutbox          = 16
	maxOverdueReportKB = 6
)

// Post adds a transition to the outbox. While publishing fails, older ones lose
// their detail and at last their place, so that the state can still be stored.
func (s *State) Post(t Transition) {
	s.Outbox = slices.Clone(s.Outbox)
	for i := range s.Outbox {
		s.Outbox[i].Report = Gist(s.Outbox[i].Report)
	}
	s.Outbox = append(s.Outbox, t)
	if len(s.Outbox) > maxOutbox {
		s.Outbox[1].Omitted += s.Outbox[0].Omitted + 1
		s.Outbox = s.Outbox[1:]
	}
}

// Gist shortens a report that may have to wait. It drops the evidence first,
// so that a remedy and its command stay whole.
func Gist(r report.Report) report.Report {
	const limit = maxOverdueReportKB << 10
	if data, err := json.Marshal(r); err == nil && len(data) <= limit {
		return r
	}
	return Fit(cut{findings: 4, instants: 1, samples: 1, text: 1000}.apply(r), limit)
}
