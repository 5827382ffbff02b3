// Package habit learns from a table's past writes when the next is due and how
// large it should be. It is pure, and knows nothing of Hudi.
package habit

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// A log keeps its newest writes one by one, and five weeks of older ones by the half hour.
	keptSingly = 64
	keptFor    = 5 * week
	bucket     = 30 * time.Minute
)

// Log is a table's writes, oldest first.
type Log []Entry

// Entry is one write, or several that followed closely.
type Entry struct {
	First, Last time.Time
	// Least and Most are the rows of its smallest and its largest load, or 0 if it has none.
	Least, Most int64
}

// Add appends a write that inserted and updated that many rows, unless the log has passed its time.
func (l Log) Add(at time.Time, rows int64) Log {
	if len(l) > 0 && !at.After(l[len(l)-1].Last) {
		return l
	}
	return append(l, Entry{at, at, rows, rows})
}

// Trimmed bounds the log. It counts back from the last write, so a table that has stopped keeps its rhythm.
func (l Log) Trimmed() Log {
	older := max(len(l)-keptSingly, 0)
	trimmed := make(Log, 0, len(l))
	for _, entry := range l[:older] {
		switch last := len(trimmed) - 1; {
		case l[len(l)-1].Last.Sub(entry.Last) > keptFor:
		case last >= 0 && trimmed[last].First.Truncate(bucket).Equal(entry.Last.Truncate(bucket)):
			trimmed[last] = trimmed[last].join(entry)
		default:
			trimmed = append(trimmed, entry)
		}
	}
	return append(trimmed, l[older:]...)
}

func (e Entry) join(later Entry) Entry {
	if e.Least == 0 || later.Least > 0 && later.Least < e.Least {
		e.Least = later.Least
	}
	e.Last, e.Most = later.Last, max(e.Most, later.Most)
	return e
}

// gaps returns the silence before each entry but the first.
func (l Log) gaps() []time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(l); i++ {
		gaps = append(gaps, l[i].First.Sub(l[i-1].Last))
	}
	return gaps
}

// MarshalJSON writes an entry as four numbers, because a stream's log has 1,700.
func (e Entry) MarshalJSON() ([]byte, error) {
	return json.Marshal([4]int64{e.Last.UnixMilli(), int64(e.Last.Sub(e.First).Seconds()), e.Least, e.Most})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Entry) UnmarshalJSON(data []byte) error {
	var numbers [4]int64
	err := json.Unmarshal(data, &numbers)
	last := time.UnixMilli(numbers[0]).UTC()
	*e = Entry{last.Add(-time.Duration(numbers[1]) * time.Second), last, numbers[2], numbers[3]}
	return err
}

// quantile sorts the values, and returns the least that has that share of them at or below it.
func quantile[T ~int64](values []T, percent int) T {
	slices.Sort(values)
	return values[(len(values)*percent+99)/100-1]
}
