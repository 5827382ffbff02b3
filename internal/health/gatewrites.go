package health

import (
	"fmt"
	"strings"
	"time"
)

// WrittenAfter asks for rows that were inserted or updated by a commit that completed after t.
func WrittenAfter(t time.Time) Condition {
	return func(r Record) Outcome {
		if r.Writes == nil || r.Writes.WrittenAt == nil {
			return Outcome{"written-after", false, "no audit has seen a write that brought rows"}
		}
		return after("written-after", "rows were last written at", *r.Writes.WrittenAt, t)
	}
}

// PartitionWrittenAfter asks the same of a partition, or of any below that folder.
func PartitionWrittenAfter(path string, t time.Time) Condition {
	return func(r Record) Outcome {
		var newest string
		var written, oldest int64
		if r.Writes != nil {
			for partition, at := range r.Writes.Partitions {
				if strings.HasPrefix(partition+"/", path+"/") {
					written = max(written, at)
				}
				if known := r.Writes.Partitions[newest]; at > known || at == known && partition > newest {
					newest = partition
				}
				if oldest == 0 || at < oldest {
					oldest = at
				}
			}
		}
		switch {
		case newest == "":
			return Outcome{"partition", false, fmt.Sprintf("no audit has seen a write to any partition, so none to %q", path)}
		case written == 0:
			return Outcome{"partition", false, fmt.Sprintf("%q is not among the partitions last written, which go back to %s; the newest is %q", path, stamp(time.Unix(oldest, 0)), newest)}
		default:
			return after("partition", fmt.Sprintf("%q was last written at", path), written, t)
		}
	}
}

// EventTimeAfter asks for a committed row whose event time is after t.
func EventTimeAfter(t time.Time) Condition {
	return func(r Record) Outcome {
		if r.Writes == nil || r.Writes.EventTime == nil {
			return Outcome{"event-time-after", false, "no commit that was read has an event time; the writer needs hoodie.payload.event.time.field"}
		}
		return after("event-time-after", "the latest event time is", *r.Writes.EventTime, t)
	}
}

func after(condition, subject string, epoch int64, t time.Time) Outcome {
	found := time.Unix(epoch, 0)
	outcome := Outcome{condition, found.After(t), subject + " " + stamp(found)}
	if !outcome.Met {
		outcome.Found += ", not after " + stamp(t)
	}
	return outcome
}
