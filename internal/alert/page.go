package alert

import (
	"slices"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

// Page is what a pager does with a message.
type Page string

// A message with neither is not for the pager.
const (
	Trigger Page = "trigger"
	Resolve Page = "resolve"
)

// PageNever is the Policy.PageOn of a table that does not page.
const PageNever report.Severity = "never"

// maxFormerOwners bounds what a table remembers while no pager takes its events.
const maxFormerOwners = 8

// pages reports whether a severity is worth a page.
func (p Policy) pages(severity report.Severity) bool {
	return p.PageOn != "" && p.PageOn != PageNever && severity.Rank() >= p.PageOn.Rank()
}

// decidePage keeps the table's incident open for as long as someone should be
// working on it. The transition t has a Kind only if it is news for a pager.
func decidePage(s *health.State, t health.Transition, heard report.Report, whole bool, p Policy) {
	if p.PageOn == "" {
		return
	}
	var (
		told, open = s.Announced, s.Pager.Open
		silent     = snoozed(s.Snoozes, "", p.Now)
		found      = findingsOnly(heard, whole).Severity
		wrong      = p.pages(found) || told.Failure && told.Speaker == "" && !silent && p.pages(report.SeverityUnknown)
		// That an audit saw too little is no reason to stand anyone down.
		over = !wrong && (whole || silent || p.PageOn == PageNever)
	)
	switch {
	case open && over:
		postPage(s, health.Transition{Kind: Resolved}, p)
	case !open && wrong && (!told.Dormant || told.NewDamage),
		open && s.Pager.Owner != s.Owner,
		// A pager folds these into the incident, or reopens one that was closed by hand too soon.
		open && wrong && t.Kind != "" && t.Kind != Improved:
		postPage(s, health.Transition{Kind: Opened, Remarks: t.Remarks, Report: health.Gist(heard)}, p)
	}
}

// postPage replaces the event that waits. After an outage of the pager, only
// what is still wrong wakes someone.
func postPage(s *health.State, t health.Transition, p Policy) {
	pager := &s.Pager
	if (pager.Open || pager.Due != nil) && pager.Owner != s.Owner && !slices.Contains(pager.FormerOwners, pager.Owner) {
		pager.FormerOwners = append(slices.Clone(pager.FormerOwners[:min(len(pager.FormerOwners), maxFormerOwners-1)]), pager.Owner)
	}
	// An incident must end under the key that opened it.
	pager.OwnKey = pager.OwnKey || !pager.Open && pager.Due == nil
	pager.Count++
	t.ID, t.At, t.RequestID = newID("page", s.Location, s.FirstAudit.UnixNano(), pager.Count), p.Now.UTC(), p.RequestID
	pager.Open, pager.Owner, pager.Due = t.Kind != Resolved, s.Owner, &t
}

// pageMessage words the event that waits.
func pageMessage(s health.State, flags Flags) Message {
	m := tableMessage(s, *s.Pager.Due, flags)
	m.Page, m.Owners, m.FormerOwners = pageFor(m.Transition), owners(s.Pager.Owner), s.Pager.FormerOwners
	m.OwnKey = s.Pager.OwnKey
	return m
}

func pageFor(transition string) Page {
	if transition == Resolved {
		return Resolve
	}
	return Trigger
}
