package alert

import (
	"fmt"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// CloseRetired resolves the open alert and incident of a retired table, which no
// audit will, and reports whether it changed the state.
func (c Courier) CloseRetired(s *health.State, requestID string) bool {
	told, pager, now := s.Announced, s.Pager, c.Now()
	if s.Retired == nil {
		return false
	}
	if pager.Open {
		postPage(s, health.Transition{Kind: Resolved}, Policy{RequestID: requestID, Now: now})
	}
	if !c.HasPager() && !pager.Shown { // or without any pager, the table would stay unsettled for ever
		s.Pager.Due, s.Pager.FormerOwners = nil, nil
	}
	if !told.Open() {
		return pager.Open || pager.Due != s.Pager.Due
	}
	t := nextTransition(*s, requestID, now)
	t.Kind, t.Retired, t.InSummary = Resolved, s.Retired, told.InSummary
	t.Report = report.New(s.Name, s.Location, report.DepthTimeline, s.Retired.At)
	s.Post(t)
	s.Announced = health.Announced{At: t.At, Count: told.Count + 1}
	return true
}

// asRetired rewords a table's message. It has no status and no report, because
// the end of its alert does not make the table healthy.
func asRetired(m Message, why health.Retirement) Message {
	m.Status, m.Severity, m.Report = "", report.SeverityOK, nil
	m.Subject = render.Plain(fmt.Sprintf("[%s] %s is retired", m.Transition, m.TableName))
	m.Text = []string{
		fmt.Sprintf("No longer watched (it was %s): %s", m.PreviousStatus, render.Plain(m.Location)),
		fmt.Sprintf("It was retired at %s. The reason was: %s", render.Time(why.At), render.Plain(why.Reason)),
	}
	return m
}
