package page

import (
	"math"
	"slices"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// A gap in the history is drawn in grey, not as the last status that was seen.
const (
	statusNoData                   = "not recorded"
	severityNoData report.Severity = "gap"
)

// maxSteps bounds the points of a trend. A longer history has more days to a step.
const maxSteps = 31

// axis is the same for every table, so that an outage of the whole fleet lines up down the page.
type axis struct {
	// Span is how many seconds of history are drawn. A trend has Steps of Step seconds, back from now.
	Span  int64 `json:"span"`
	Steps int64 `json:"steps"`
	Step  int64 `json:"step"`
}

func newAxis(fleet Fleet) axis {
	span := int64(60)
	for _, table := range fleet.Tables {
		span = max(span, secondsBefore(fleet.Now, changes(table)[0].At))
	}
	if !fleet.Since.IsZero() {
		span = min(span, max(secondsBefore(fleet.Now, fleet.Since), 60))
	}
	const day = int64(render.Day / time.Second)
	step := (span/(maxSteps*day) + 1) * day
	return axis{Span: span, Step: step, Steps: max(span/step, 1)}
}

// sizes returns by how much a table was smaller at each step back than at the one
// after, in thousandths of its size now. Before it was first measured it does not
// change, so that watching more tables does not look like growth.
func (a axis) sizes(table Table, now time.Time) []int64 {
	if table.Report.Storage == nil {
		return nil
	}
	size := table.Report.Storage.Total.Bytes
	unit := float64(max(size, 1)) / 1000
	level := func() int64 { return int64(math.Round(float64(size) / unit)) }
	drops, next := make([]int64, a.Steps), len(table.History)-1
	measured := now // when the table had that size
	for step := range drops {
		after, at := level(), now.Add(-time.Duration(int64(step+1)*a.Step)*time.Second)
		for ; next >= 0 && measured.After(at); next-- {
			if m := table.History[next]; m.Bytes != nil {
				size, measured = *m.Bytes, m.At
			}
		}
		drops[step] = after - level()
	}
	return drops
}

// periods gives the start of each stretch with one status, oldest first: minutes before now, the status and its severity.
func periods(table Table, now time.Time) [][3]any {
	return mapped(changes(table), func(m render.Moment) [3]any {
		return [3]any{secondsBefore(now, m.At) / 60, text(m.Status), text(m.Severity)}
	})
}

// changes returns the moments at which a table's status changed, oldest first,
// ending with the status that it has now.
func changes(table Table) []render.Moment {
	var moments []render.Moment
	for _, m := range table.Course() {
		if last := len(moments) - 1; last >= 0 && table.Coverage > 0 && m.At.Sub(moments[last].At) > table.Coverage {
			moments = append(moments, render.Moment{At: moments[last].At.Add(table.Coverage), Status: statusNoData, Severity: severityNoData})
		}
		moments = append(moments, m)
	}
	return slices.CompactFunc(moments, func(a, b render.Moment) bool { return a.Status == b.Status })
}
