package render

import (
	"strings"
	"time"

	"hudi-sentinel/internal/report"
)

func writeFacts(w *report.Writes) (facts []Fact) {
	if w == nil {
		return nil
	}
	if w.NextDue != nil && w.Rhythm != nil {
		facts = append(facts, Fact{"Next write", "due at " + Time(*w.NextDue) + "; they come about " + Duration(time.Duration(w.Rhythm.EverySeconds)*time.Second) + " apart"})
	}
	if w.RowCount != nil {
		facts = append(facts, Fact{"Rows", Number(*w.RowCount)})
	}
	if w.EventTime != nil && w.EventLagSeconds != nil {
		facts = append(facts, Fact{"Event time", Time(time.Unix(*w.EventTime, 0)) + ", " + Duration(time.Duration(*w.EventLagSeconds)*time.Second) + " behind"})
	}
	for _, c := range w.Checkpoints {
		facts = append(facts, Fact{"Checkpoint", strings.TrimSpace(c.Writer+" "+c.ID) + ": " + c.Position})
	}
	return facts
}

// writeFigure is a number that both kinds of metrics publish, if it is known.
type writeFigure func(*report.Writes) *float64

func (figure writeFigure) of(r report.Report) (float64, bool) {
	// A failed audit only carries the last one's figures.
	if r.Writes == nil || r.Failure != nil || figure(r.Writes) == nil {
		return 0, false
	}
	return *figure(r.Writes), true
}

func (figure writeFigure) gauge(s Standing, emit sample) {
	if value, known := figure.of(s.Report); known {
		emit(value)
	}
}

var (
	rowCount      writeFigure = func(w *report.Writes) *float64 { return asFloat(w.RowCount) }
	eventTime     writeFigure = func(w *report.Writes) *float64 { return asFloat(w.EventTime) }
	eventLag      writeFigure = func(w *report.Writes) *float64 { return asFloat(w.EventLagSeconds) }
	commitSeconds writeFigure = func(w *report.Writes) *float64 { return w.CommitSeconds }
	nextDue       writeFigure = func(w *report.Writes) *float64 {
		if w.NextDue == nil {
			return nil
		}
		return new(seconds(*w.NextDue))
	}
	// newestPosition is that of the writer which committed last.
	newestPosition writeFigure = func(w *report.Writes) *float64 {
		if len(w.Checkpoints) == 0 {
			return nil
		}
		return asFloat(w.Checkpoints[len(w.Checkpoints)-1].Total)
	}
)

func asFloat(n *int64) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

func writeMetrics(r report.Report) (metrics []metric) {
	for _, m := range []struct {
		name, unit string
		figure     writeFigure
	}{{"RowCount", "Count", rowCount}, {"EventLagSeconds", "Seconds", eventLag}, {"CommitSeconds", "Seconds", commitSeconds}, {"CheckpointPosition", "None", newestPosition}} {
		if value, known := m.figure.of(r); known {
			metrics = append(metrics, metric{m.name, m.unit, value})
		}
	}
	return metrics
}

func checkpointGauge(s Standing, emit sample) {
	if s.Report.Writes == nil || s.Report.Failure != nil {
		return
	}
	for _, c := range s.Report.Writes.Checkpoints {
		if c.Total != nil {
			emit(float64(*c.Total), "writer", c.Writer, "id", c.ID)
		}
	}
}
