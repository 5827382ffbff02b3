package habit

import (
	"slices"
	"time"

	"hudi-sentinel/internal/report"
)

const (
	// Volume needs this many loads, of at least so many rows as a rule.
	leastLoads = 7
	leastRows  = 100
	// An anomaly lies at least this many times beyond the usual extremes.
	anomalyFactor = 5
)

// Volume returns the rows that a load may have without being an anomaly, or nil. It goes by
// the loads before a time, so that those to be judged have no say. The more they vary, the wider it is.
func (l Log) Volume(before time.Time) *report.Range {
	var small, large []int64
	for _, entry := range l {
		if entry.Least > 0 && entry.Last.Before(before) {
			small, large = append(small, entry.Least), append(large, entry.Most)
		}
	}
	if len(small) < leastLoads || quantile(large, 50) < leastRows {
		return nil
	}
	// One earlier anomaly must not hide the next.
	slices.Sort(small)
	outliers := min(len(small)/(2*leastLoads), 1) + min(len(small)/200, 1)
	low, high := float64(small[outliers]), float64(large[len(large)-1-outliers])
	factor := max(anomalyFactor, float64(quantile(large, 90))/float64(quantile(small, 10)))
	return &report.Range{Least: int64(low / factor), Most: new(int64(min(high*factor, 1<<62)))}
}

// Unusual returns the kind of anomaly that a load is, or "", and the bound that it passed.
// One that was overdue may have a backlog to catch up on.
func Unusual(usual *report.Range, rows int64, overdue bool) (report.AnomalyKind, int64) {
	switch {
	case usual == nil || rows == 0:
		return "", 0
	case rows < usual.Least:
		return report.Collapse, usual.Least
	case rows > *usual.Most && !overdue:
		return report.Surge, *usual.Most
	default:
		return "", 0
	}
}
