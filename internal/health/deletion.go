package health

import (
	"slices"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Deletion is storage's word that files were deleted which no work of Hudi's accounts for.
type Deletion struct {
	// Key is one of them, relative to the table. It is emptied once a full audit has found no harm.
	Key string    `json:"key,omitempty"`
	At  time.Time `json:"at,omitzero"`
	// Lifecycle says that a lifecycle rule deleted Key. Otherwise Requester, if known, did.
	Lifecycle bool   `json:"lifecycle,omitempty"`
	Requester string `json:"requester,omitempty"`

	// Heard is when the latest one that no full audit had seen was noted.
	Heard time.Time `json:"heard"`
	// Rounds counts the full audits in a row that further deletions have followed.
	Rounds int `json:"rounds,omitempty"`
}

// NoteDeletion takes in a deletion that had happened by d.At, and reports whether it calls for a full audit.
func (s *State) NoteDeletion(d Deletion, schedule Schedule, now time.Time) bool {
	const maxKeyBytes = 1024
	unseen := d.At.IsZero() || !s.Full.Succeeded.After(d.At)
	if d.Key, d.Requester = clip(d.Key, maxKeyBytes), clip(d.Requester, maxLabelBytes); d.At.IsZero() || d.At.After(now) {
		d.At = now
	}
	last := s.Deletion
	if last.Key != "" && (last.Lifecycle || !d.Lifecycle) { // the first is likeliest to be the cause of what is open
		d = last
	}
	if d.Heard, d.Rounds = last.Heard, last.Rounds; unseen {
		d.Heard = now
	}
	switch {
	case !unseen:
	case now.Sub(last.Heard) >= schedule.WithDefaults().FullInterval:
		d.Rounds = 0
	case s.Full.Started().After(last.Heard):
		d.Rounds++
	}
	s.Deletion = d
	s.merge()
	return unseen
}

// deletionHurts are the findings that a deleted file can raise.
var deletionHurts = []string{report.CodeMissingFile, report.CodePropertiesDamaged, report.CodeMetadataDrift, report.CodeMetadataLag}

// blameDeletion says in a verdict what storage told of the deleter.
func (s *State) blameDeletion(r *report.Report) {
	d := s.Deletion
	if d.Key == "" {
		return
	}
	cause, evidence := " A lifecycle rule deleted files here.", "S3 reported the deletion of "+d.Key+", at about "+render.Time(d.At)
	if !d.Lifecycle {
		cause = " A request deleted files here, and no lifecycle rule."
	}
	if d.Requester != "" {
		evidence += ", by " + d.Requester
	}
	harmed := false
	r.Findings = slices.Clone(r.Findings)
	for i, finding := range r.Findings {
		if slices.Contains(deletionHurts, finding.Code) && finding.Severity != report.SeverityInfo {
			harmed, r.Findings[i].Summary = true, finding.Summary+cause
			r.Findings[i].Evidence = append([]string{evidence}, finding.Evidence[:min(len(finding.Evidence), report.MaxSample-1)]...)
		}
	}
	if !harmed && r.Failure == nil && s.Full.Succeeded.After(d.Heard) {
		s.Deletion = Deletion{Heard: d.Heard, Rounds: d.Rounds}
	}
}
