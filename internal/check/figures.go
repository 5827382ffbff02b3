package check

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

const (
	day = 24 * time.Hour
	// fewestWrites is the least number of which a median is taken.
	fewestWrites = 3
	// baselineLife is how long a baseline is handed from report to report. A stream's timeline spans only minutes.
	baselineLife = 30 * day
	// shortestGrowth is the least time from which a daily rate is worked out.
	shortestGrowth = 10 * time.Minute
)

// Measure works out a table's figures from a full audit's census and commits.
func Measure(f *Facts) *report.Performance {
	shape := &f.Files.Shape
	p := &report.Performance{FileSizes: shape.Groups.Describe()}
	if shape.Partitions.Files > 1 {
		p.PartitionSkew = ratio(shape.Partitions.Max, shape.Partitions.Percentile(50))
	}
	if f.Properties.Type == hudi.MergeOnRead {
		p.LogToBaseRatio = ratio(shape.All.Logs.Bytes, shape.All.BaseBytes)
		if shape.All.Logs.Files == 0 {
			p.UncompactedHours = new(0.0)
		} else if !shape.All.Oldest.IsZero() {
			p.UncompactedHours = ratio(max(f.Now.Sub(shape.All.Oldest), 0), time.Hour)
		}
	}
	writes := f.writes()
	recent := recentOf(writes)
	if len(recent) > 0 {
		typical := medianBy(recent, write.amplification)
		p.WriteAmplification = ratio(typical.Rows, typical.changed())
	}
	if LooksCopied(f.Ledger.Timeline) {
		return p
	}
	p.Growth, p.CommitBaseline = f.growth(), f.baseline(writes)
	if len(recent) > 0 {
		p.CommitSeconds = ratio(medianBy(recent, write.took).took(), time.Second)
		if p.CommitBaseline != nil {
			p.CommitTrend = ratio(*p.CommitSeconds, p.CommitBaseline.Seconds)
		}
	}
	return p
}

// ratio has two decimals, and is nil where it has no meaning.
func ratio[N ~int64 | ~float64](a, b N) *float64 {
	if b <= 0 {
		return nil
	}
	return new(math.Round(100*float64(a)/float64(b)) / 100)
}

// write is a commit of the active timeline that changed rows.
type write struct {
	ledger.Commit
	instant timeline.Instant
}

func (w write) changed() int64         { return w.Inserts + w.Updates + w.Deletes }
func (w write) amplification() float64 { return float64(w.Rows) / float64(w.changed()) }
func (w write) took() time.Duration    { return max(w.Took, 0) }

// bytesOf estimates the size of some of its rows.
func (w write) bytesOf(rows int64) float64 {
	return float64(rows) * float64(w.Bytes) / float64(max(w.Rows, w.changed(), 1))
}

// writes returns them oldest first.
func (f *Facts) writes() []write {
	var writes []write
	for _, instant := range f.Ledger.Timeline.CommitsByCompletion() {
		if w := (write{f.Ledger.Commits[instant.Time], instant}); w.Fresh && w.changed() > 0 {
			writes = append(writes, w)
		}
	}
	return writes
}

// lastWrite is zero if there is none.
func (f *Facts) lastWrite() write {
	if writes := f.writes(); len(writes) > 0 {
		return writes[len(writes)-1]
	}
	return write{}
}

// currentWrites returns the recent writes of a table that is still written, and worth tuning.
func (f *Facts) currentWrites() []write {
	recent := recentOf(f.writes())
	if len(recent) == 0 || f.Now.Sub(recent[len(recent)-1].instant.Modified()) > baselineLife || !f.worthTuning() {
		return nil
	}
	return recent
}

// recentOf returns the newest third of the writes, so that a change of settings soon shows, or none if there are too few.
func recentOf(writes []write) []write {
	if len(writes) < fewestWrites {
		return nil
	}
	return writes[len(writes)-max(len(writes)/3, fewestWrites):]
}

func medianBy[N cmp.Ordered](writes []write, figure func(write) N) write {
	sorted := slices.SortedStableFunc(slices.Values(writes), func(a, b write) int { return cmp.Compare(figure(a), figure(b)) })
	return sorted[(len(sorted)-1)/2]
}

// baseline is that of the previous report while it lasts, and otherwise the oldest third of the writes.
func (f *Facts) baseline(writes []write) *report.CommitBaseline {
	if f.Previous != nil && f.Previous.Performance != nil {
		if kept := f.Previous.Performance.CommitBaseline; kept != nil && f.Now.Sub(kept.At) < baselineLife {
			return kept
		}
	}
	if len(writes) < 2*fewestWrites {
		return nil
	}
	oldest := writes[:len(recentOf(writes))]
	typical := medianBy(oldest, write.took)
	return &report.CommitBaseline{
		Seconds: *ratio(typical.took(), time.Second), Rows: medianBy(oldest, write.changed).changed(), At: typical.instant.Modified().UTC(),
	}
}

// growth counts from the oldest commit that was read, or from the last that replaced files: no commit says how many rows those held.
func (f *Facts) growth() *report.Growth {
	var since time.Time
	var rows, bytes float64
	counted := 0
	for i, instant := range f.Ledger.Timeline.CommitsByCompletion() {
		commit, read := f.Ledger.Commits[instant.Time]
		switch w := (write{Commit: commit}); {
		case i == 0 || !read || strings.HasPrefix(w.Operation, "INSERT_OVERWRITE") || w.Operation == "DELETE_PARTITION":
			since, rows, bytes, counted = instant.Modified(), 0, 0, 0
		case !w.Service:
			rows, bytes, counted = rows+float64(w.Inserts-w.Deletes), bytes+w.bytesOf(w.Inserts-w.Deletes), counted+1
		}
	}
	span := f.Now.Sub(since)
	if counted == 0 || span < shortestGrowth {
		return nil
	}
	days := float64(span) / float64(day)
	return &report.Growth{RowsPerDay: int64(math.Round(rows / days)), BytesPerDay: int64(math.Round(bytes / days)), Hours: *ratio(span, time.Hour)}
}
