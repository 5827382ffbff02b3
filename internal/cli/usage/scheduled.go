package usage

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ScheduledMoment is a Moment that also takes the forms in which schedulers print
// a time. Those that print no zone, as Airflow's ds and ts_nodash do, mean UTC.
type ScheduledMoment struct{ Moment }

var (
	// Java appends the zone's name to its offset, and Go and SQL engines append UTC.
	zoneName = regexp.MustCompile(`([Z\d])\[[\w/+-]+\]$| (UTC|GMT)$`)
	epoch    = regexp.MustCompile(`^(\d{10}|\d{13})$`)
)

func (m *ScheduledMoment) Set(raw string) error {
	if m.Moment.Set(raw) != nil {
		m.Time = parseScheduled(Trim(raw))
	}
	if m.IsZero() {
		return errors.New("write a time such as 2030-01-31T08:00:00Z, a date, or epoch seconds")
	}
	return nil
}

// parseScheduled returns zero for what is no time.
func parseScheduled(raw string) time.Time {
	if number, err := strconv.ParseInt(raw, 10, 64); err == nil && epoch.MatchString(raw) {
		if len(raw) == 10 {
			number *= 1000
		}
		return time.UnixMilli(number).UTC()
	}
	zones := []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", ""}
	if strings.HasSuffix(raw, "]") { // the name is dropped, so the offset must be there
		zones = zones[:1]
	}
	raw = strings.Replace(zoneName.ReplaceAllString(raw, "$1"), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "20060102T150405", "2006-01-02", "20060102"} {
		for _, zone := range zones {
			// After a bare date, an offset would be the hour of a key such as 2030-01-31-08.
			if t, err := time.Parse(layout+zone, raw); err == nil && (zone == "" || strings.Contains(layout, "T")) {
				return t.UTC()
			}
		}
	}
	return time.Time{}
}
