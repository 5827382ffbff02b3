package health

import (
	"encoding/json"
	"slices"

	"hudi-sentinel/internal/report"
)

// maxSummaryBytes keeps a summary within one message, and a few of them within one item.
const maxSummaryBytes = 40 << 10

// Summary is what was already wrong with the tables that came under watch together.
type Summary struct {
	// Count is exact, and Tables may leave out the least urgent.
	Count  int            `json:"count"`
	Tables []SummaryTable `json:"tables"`
}

// SummaryTable is one table of a Summary.
type SummaryTable struct {
	Name     string          `json:"table_name"`
	Owner    string          `json:"owner"`
	Severity report.Severity `json:"severity"`
	// Cause is a finding's code or a kind of failure.
	Cause   string `json:"cause"`
	Dormant bool   `json:"dormant"`
}

// NewSummary keeps as many of the tables as fit, from the first.
func NewSummary(tables []SummaryTable) *Summary {
	room := maxSummaryBytes
	end := slices.IndexFunc(tables, func(t SummaryTable) bool {
		encoded, _ := json.Marshal(t) // strings and a bool cannot fail
		room -= len(encoded)
		return room < 0
	})
	if end < 0 {
		end = len(tables)
	}
	return &Summary{Count: len(tables), Tables: tables[:end]}
}
