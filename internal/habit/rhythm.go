package habit

import (
	"math"
	"slices"
	"time"

	"hudi-sentinel/internal/report"
)

const (
	// A rhythm needs this much history, and twice the gaps if older writes contradict it.
	leastGaps = 6
	leastSpan = 18 * time.Hour
	// leastGrace forgives an hourly job one missed run, and any job a change to summer time.
	leastGrace = 90 * time.Minute
	// A lapse is forgotten after this many writes.
	lapseGaps = 3
)

// rhythm is a report.Rhythm in the form for reckoning.
type rhythm struct {
	every, grace, lapse time.Duration
	quiet               hours
}

func parse(r report.Rhythm) rhythm {
	seconds := func(n int64) time.Duration { return time.Duration(n) * time.Second }
	return rhythm{seconds(r.EverySeconds), seconds(r.GraceSeconds), seconds(r.LapseSeconds), parseHours(r.QuietHours)}
}

func (r rhythm) stored() *report.Rhythm {
	return &report.Rhythm{
		EverySeconds: int64(math.Ceil(r.every.Seconds())), GraceSeconds: int64(r.grace.Seconds()),
		LapseSeconds: int64(r.lapse.Seconds()), QuietHours: r.quiet.String(),
	}
}

// Due returns when the write after one is expected.
func Due(stored report.Rhythm, last time.Time) time.Time {
	r := parse(stored)
	return r.quiet.skip(last.Add(r.every), min(r.grace, r.every/2)).UTC().Truncate(time.Second)
}

// late returns when that write is overdue. A rest that begins within the grace may have begun already.
func (r rhythm) late(last time.Time) time.Time {
	return r.quiet.skip(last.Add(r.every), r.grace).Add(r.grace)
}

// Fresh answers whether the next write is still in time. Soon after a lapse, a
// silence of about its length may be a new schedule, so the answer is unknown.
func Fresh(stored report.Rhythm, last, now time.Time) report.Answer {
	switch r := parse(stored); {
	case !now.After(r.late(last)):
		return report.AnswerYes
	case r.lapse > 0 && !now.After(rhythm{every: r.lapse, grace: graceFor(r.lapse), quiet: r.quiet}.late(last)):
		return report.AnswerUnknown
	default:
		return report.AnswerNo
	}
}

// Observe returns the rhythm after two writes that followed each other, and whether the second was overdue.
func Observe(stored report.Rhythm, last, next time.Time) (_ *report.Rhythm, overdue bool) {
	r := parse(stored)
	if overdue = next.After(r.late(last)); overdue {
		r.lapse = max(r.lapse, next.Sub(last), day)
	}
	return r.stored(), overdue
}

func graceFor(every time.Duration) time.Duration { return max(leastGrace, every/4) }

// Rhythm returns the rhythm of the longest stretch of recent writes that has one, or nil.
func (l Log) Rhythm() *report.Rhythm {
	runs := l.runs()
	if len(runs) <= leastGaps {
		return nil
	}
	for _, window := range []time.Duration{keptFor, 2*week + day, week + day} {
		first, _ := slices.BinarySearchFunc(runs, runs[len(runs)-1].Last.Add(-window), func(e Entry, t time.Time) int { return e.Last.Compare(t) })
		if r, regular := runs[max(min(first, len(runs)-1-2*leastGaps), 0):].fit(); regular {
			return r.stored()
		}
	}
	return nil
}

// runs joins the commits that one run of a job makes: those that take little time beside the wait for the next.
func (l Log) runs() Log {
	gaps := l.gaps()
	sorted := slices.Sorted(slices.Values(gaps))
	var total, usualWait time.Duration // the gap in which a random moment most likely falls
	for _, gap := range sorted {
		total += gap
	}
	for i, sum := 0, time.Duration(0); sum < total/2; i++ {
		sum, usualWait = sum+sorted[i], sorted[i]
	}
	runs, start := make(Log, 0, len(l)), 0
	for end := range l {
		if end < len(gaps) && gaps[end] <= usualWait/3 {
			continue
		}
		if l[end].Last.Sub(l[start].First) <= usualWait/3 {
			runs = append(runs, l[start].join(l[end]))
		} else {
			runs = append(runs, l[start:end+1]...)
		}
		start = end + 1
	}
	return runs
}

// fit finds a rhythm, and then holds the log to it.
func (l Log) fit() (_ rhythm, regular bool) {
	gaps, span := l.gaps(), l[len(l)-1].Last.Sub(l[0].First)
	short := quantile(slices.Clone(gaps), 40)
	every := quantile(slices.DeleteFunc(slices.Clone(gaps), func(gap time.Duration) bool { return gap > short+graceFor(short) }), 50)
	r := rhythm{every: every, grace: graceFor(every)}
	r.quiet = l.rests(r)

	var errors, overruns []time.Duration
	for i, gap := range gaps {
		last, next := l[i].Last, l[i+1].First
		overrun := next.Sub(r.late(last)) + r.grace
		miss := min((gap - every).Abs(), overrun.Abs())
		if r.quiet.has(next.Add(-time.Hour)) && r.quiet.has(next.Add(time.Hour)) {
			miss = max(miss, every, day)
		}
		errors, overruns = append(errors, miss), append(overruns, overrun)
	}
	// Jitter sets the grace. So does a long wait that came three times, which is no longer an incident.
	slices.Sort(overruns)
	jitter, recurring := 3*quantile(errors, 90), 2*overruns[len(overruns)-3]
	r.grace = max(r.grace, jitter, recurring)

	for i, gap := range gaps {
		// Until two weeks have passed, any silence may be one that the table keeps every week.
		if (i >= len(gaps)-lapseGaps || span < 2*week+day/2) && l[i+1].First.After(r.late(l[i].Last)) {
			if r.lapse = max(r.lapse, gap); i == len(gaps)-1 {
				r.lapse = max(r.lapse, day) // one late write may be the first of a daily job
			}
		}
	}
	return r, span >= leastSpan && jitter <= max(every, 3*time.Hour) && recurring <= max(3*every, 8*time.Hour)
}

// rests returns the hours in which the table was silent in two of its last three weeks.
// One silent weekend is believed at once.
func (l Log) rests(r rhythm) (quiet hours) {
	end := l[len(l)-1].Last
	var votes [hoursPerWeek]int
	for i := 1; i < len(l); i++ {
		from, until := l[i-1].Last.Add(r.every), l[i].First
		length := until.Sub(from)
		if length <= r.grace || length > week {
			continue
		}
		weight, middle := 1, from.Add(length/2).UTC().Weekday()
		if end.Sub(until) < week && length > 20*time.Hour && length < 3*day && (middle == time.Saturday || middle == time.Sunday) {
			weight = 2
		}
		for hour := from.Round(time.Hour); hour.Before(until.Round(time.Hour)); hour = hour.Add(time.Hour) {
			if end.Sub(hour) < 3*week {
				votes[hourOfWeek(hour)] += weight
			}
		}
	}
	for hour, count := range votes {
		if count >= 2 {
			quiet.set(hour)
		}
	}
	return quiet
}
