package render

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"hudi-sentinel/internal/report"
)

// Times returns a ratio, as in "1.5 times" and "1,204 times".
func Times(ratio float64) string {
	if ratio >= 10 {
		return Number(int64(math.Round(ratio))) + " times"
	}
	return strconv.FormatFloat(ratio, 'g', 2, 64) + " times"
}

// timesOr words a ratio by the format, and one that would read "1 times" as even.
func timesOr(ratio float64, format, even string) string {
	if times := Times(ratio); times != Times(1) {
		return fmt.Sprintf(format, times)
	}
	return even
}

// Seconds is Duration for the reports' fractional seconds.
func Seconds(seconds float64) string { return Duration(time.Duration(seconds * float64(time.Second))) }

// FileSizes describes the spread of a table's file sizes.
func FileSizes(s report.FileSizes) string {
	return fmt.Sprintf("median %s, 10th percentile %s, 90th %s, largest %s", Bytes(s.P50), Bytes(s.P10), Bytes(s.P90), Bytes(s.Max))
}

func performanceFacts(p *report.Performance) (facts []Fact) {
	if p == nil {
		return nil
	}
	if p.FileSizes != nil {
		facts = append(facts, Fact{"File sizes", FileSizes(*p.FileSizes)})
	}
	if p.PartitionSkew != nil {
		facts = append(facts, Fact{"Skew", "the largest partition is " + timesOr(*p.PartitionSkew, "%s", "about the size of") + " the median"})
	}
	if p.UncompactedHours != nil && *p.UncompactedHours > 0 {
		logs := "the oldest has waited " + Hours(*p.UncompactedHours) + " for a compaction"
		if p.LogToBaseRatio != nil {
			logs = timesOr(*p.LogToBaseRatio, "%s", "about") + " the size of the base files; " + logs
		}
		facts = append(facts, Fact{"Logs", logs})
	}
	if p.WriteAmplification != nil {
		facts = append(facts, Fact{"Amplification", "a write stores " + timesOr(*p.WriteAmplification, "%s the rows that", "about as many rows as") + " it changes"})
	}
	if p.CommitSeconds != nil {
		took := "a write takes " + Seconds(*p.CommitSeconds)
		if p.CommitTrend != nil && p.CommitBaseline != nil {
			took += ", " + timesOr(*p.CommitTrend, "%s", "about") + " as long as at " + Time(p.CommitBaseline.At)
		}
		facts = append(facts, Fact{"Commit time", took})
	}
	if g := p.Growth; g != nil {
		label := "Growth"
		if g.RowsPerDay < 0 {
			label = "Shrinkage"
		}
		facts = append(facts, Fact{label, fmt.Sprintf("%s and about %s a day, over the last %s",
			Count(max(g.RowsPerDay, -g.RowsPerDay), "row"), Bytes(max(g.BytesPerDay, -g.BytesPerDay)), Hours(g.Hours))})
	}
	return facts
}
