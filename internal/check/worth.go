package check

import (
	"math"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Storage does not show how a table is queried, so every table is priced by the same rough rates, for one core.
const (
	readsPerDay   = 24
	secondsToOpen = 0.05
	// Bytes a second.
	scanRate    = 100 << 20
	rewriteRate = 10 << 20 // also that of merging logs
)

// price sets what a piece of advice is worth, and gives its cost as evidence.
func price(finding *report.Finding, cost string, secondsPerDay float64) {
	finding.Worth = max(int64(math.Round(secondsPerDay)), 1)
	finding.Evidence = append(finding.Evidence, cost+": about "+render.Seconds(float64(finding.Worth))+" of work a day")
}

// priceReads is price for what slows each full read of the table.
func priceReads(finding *report.Finding, cost string, secondsPerRead float64) {
	price(finding, cost, secondsPerRead*readsPerDay)
	finding.Evidence[len(finding.Evidence)-1] += ", at one read an hour"
}

// writesPerDay is the rate of some recent writes up to now, so it falls while a table is idle.
func (f *Facts) writesPerDay(recent []write) float64 {
	span := max(f.Now.Sub(recent[0].instant.Started()), time.Minute)
	return float64(len(recent)-1) * float64(day) / float64(span)
}
