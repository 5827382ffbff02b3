package timeline

import (
	"cmp"
	"slices"
	"time"
)

const (
	// ZoneStep and WidestZone bound a zone's offset. A name that is read in the easternmost makes no write newer than it is.
	ZoneStep, WidestZone = 15 * time.Minute, 14 * time.Hour
	// A writer stores an instant's first file within nameToFile of naming it, and a copy a whole timeline within copyTakes.
	nameToFile = time.Minute
	copyTakes  = 10 * time.Minute
)

// ZoneOffset rounds the difference between a name and a stored time to a common zone's offset, and reports whether it is one.
func ZoneOffset(difference time.Duration) (time.Duration, bool) {
	offset := difference.Round(2 * ZoneStep)
	return offset, offset.Abs() <= WidestZone && (difference-offset).Abs() <= nameToFile
}

// Dating tells when commits completed, also on a timeline that was copied and then written on.
// The upgrade to table version 8 makes such a one.
type Dating struct {
	// copyAt is zero unless the timeline looks copied.
	copyAt time.Time
	// spaced says that the commits were stored as far apart as they are named, so only a clock is off.
	spaced bool
}

// Dating returns that of a timeline, given whether it looks copied.
func (t *Timeline) Dating(looksCopied bool) Dating {
	if !looksCopied {
		return Dating{}
	}
	var lags []time.Duration
	var first, last time.Time
	for _, commit := range t.Commits() {
		if named, dated := Date(commit.Time, time.UTC); dated {
			first, last, lags = cmp.Or(first, named), named, append(lags, commit.Started().Sub(named))
		}
	}
	return Dating{t.Instants[0].Started(), len(lags) > 0 && slices.Max(lags)-slices.Min(lags) < min(last.Sub(first)/2, nameToFile)}
}

// Copied reports whether a commit was stored at a time that its name has in no zone.
func (d Dating) Copied(commit Instant) bool {
	if d.copyAt.IsZero() {
		return false
	}
	named, dated := Date(commit.Time, time.UTC)
	lag, withTheOldest := commit.Started().Sub(named), commit.Started().Sub(d.copyAt).Abs() < copyTakes
	return !dated || lag > WidestZone || withTheOldest && (lag-lag.Round(ZoneStep)).Abs() > nameToFile
}

// Completed returns when a commit completed. For one that was copied, that is the earliest that its name allows.
func (d Dating) Completed(commit Instant) time.Time {
	stored := commit.Modified().UTC()
	named, dated := Date(cmp.Or(commit.CompletionTime, commit.Time), time.UTC)
	if earliest := named.Add(-WidestZone); dated && !d.spaced && d.Copied(commit) && earliest.Before(stored) {
		return earliest
	}
	return stored
}
