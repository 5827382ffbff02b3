package habit_test

import (
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"hudi-sentinel/internal/habit"
	"hudi-sentinel/internal/report"
)

// The manual's figures are those of -seeds 10 -learn-every 4h, which is the default schedule and takes minutes.
var (
	seeds     = flag.Int("seeds", 1, "tables of each kind")
	fullEvery = flag.Duration("learn-every", 23*time.Hour, "the time between full audits")
)

const (
	day           = 24 * time.Hour
	year          = 365 * day
	timelineEvery = 15 * time.Minute
)

var (
	// Jobs keep a zone that has summer time.
	newYork, _ = time.LoadLocation("America/New_York")
	monday     = time.Date(2029, 1, 1, 0, 0, 0, 0, newYork)
)

// A schedule returns the writes of one day.
type schedule func(r *rand.Rand, midnight time.Time) []time.Time

// cron starts a run at every step between two hours. A run takes about so long, and now and then three times that.
func cron(from, until int, step, takes time.Duration) schedule {
	return func(r *rand.Rand, midnight time.Time) (writes []time.Time) {
		at := func(hour int) time.Time {
			return time.Date(midnight.Year(), midnight.Month(), midnight.Day(), hour, 0, 0, 0, newYork)
		}
		for start, end := at(from), at(until); start.Before(end); start = start.Add(step) {
			writes = append(writes, start.Add(time.Duration(float64(takes)*math.Exp(0.4*r.NormFloat64()))))
		}
		return writes
	}
}

func on(s schedule, days ...time.Weekday) schedule {
	return func(r *rand.Rand, midnight time.Time) []time.Time {
		if !slices.Contains(days, midnight.Weekday()) {
			return nil
		}
		return s(r, midnight)
	}
}

func weekdays(s schedule) schedule { return on(s, 1, 2, 3, 4, 5) }

// inSteps makes each write three commits.
func inSteps(s schedule, apart time.Duration) schedule {
	return func(r *rand.Rand, midnight time.Time) (writes []time.Time) {
		for _, at := range s(r, midnight) {
			writes = append(writes, at, at.Add(apart), at.Add(2*apart))
		}
		return writes
	}
}

func atRandom(mean time.Duration) schedule {
	return func(r *rand.Rand, midnight time.Time) (writes []time.Time) {
		for at := time.Duration(0); ; {
			if at += time.Duration(r.ExpFloat64() * float64(mean)); at >= day {
				return writes
			}
			writes = append(writes, midnight.Add(at))
		}
	}
}

// changing goes from one schedule to the other after a year.
func changing(before, after schedule) schedule {
	return func(r *rand.Rand, midnight time.Time) []time.Time {
		if midnight.Sub(monday) < year {
			return before(r, midnight)
		}
		return after(r, midnight)
	}
}

var (
	stream = cron(0, 24, 5*time.Minute, time.Minute)
	hourly = cron(0, 24, time.Hour, 10*time.Minute)
	daily  = cron(2, 3, day, time.Hour)
)

func history(s schedule, seed int, length time.Duration) (writes []time.Time) {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	for midnight := monday.AddDate(0, 0, seed%7); midnight.Sub(monday) < length; midnight = midnight.AddDate(0, 0, 1) {
		writes = append(writes, s(r, midnight)...)
	}
	slices.SortFunc(writes, time.Time.Compare)
	return writes
}

func logOf(writes []time.Time) (log habit.Log) {
	for _, at := range writes {
		log = log.Add(at, 1000)
	}
	return log.Trimmed()
}

// watch follows a table from its first write, as the audits do. It counts the alarms, all of which are false,
// and the share of writes after which a stop would be seen. slowest is the longest that this would take, once it is five weeks old.
func watch(writes []time.Time) (alarms int, known float64, slowest time.Duration) {
	var log habit.Log
	var rhythm *report.Rhythm
	for i := 0; i+1 < len(writes); i++ {
		last, next := writes[i], writes[i+1]
		log = log.Add(last, 1000)
		full := last.Truncate(*fullEvery).Add(*fullEvery)
		alarmed := rhythm != nil && habit.Fresh(*rhythm, last, minTime(full, next)) == report.AnswerNo
		if !full.After(next) {
			log = log.Trimmed()
			rhythm = log.Rhythm()
		}
		if rhythm == nil && !alarmed {
			continue
		}
		if alarmed || habit.Fresh(*rhythm, last, next) == report.AnswerNo {
			alarms++
		}
		if rhythm != nil {
			if known++; i%7 == 0 && last.Sub(writes[0]) > 35*day {
				slowest = max(slowest, seenAfter(*rhythm, last))
			}
			rhythm, _ = habit.Observe(*rhythm, last, next)
		}
	}
	return alarms, known / float64(len(writes)), slowest
}

func minTime(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// seenAfter returns how long after its last write the schedule finds that a table has stopped.
func seenAfter(rhythm report.Rhythm, last time.Time) time.Duration {
	audit := last.Add(time.Duration(rhythm.EverySeconds+rhythm.GraceSeconds) * time.Second).Truncate(timelineEvery)
	for habit.Fresh(rhythm, last, audit) != report.AnswerNo {
		audit = audit.Add(timelineEvery)
	}
	return audit.Sub(last)
}

func TestSeededRhythms(t *testing.T) {
	for _, c := range []struct {
		name     string
		schedule schedule
		// known is the least share of writes with an answer, or for 0 that there are next to none.
		known      float64
		seenWithin time.Duration
	}{
		{"stream", stream, 0.99, 2 * time.Hour},
		// A rare long gap is a lapse, and a stop just after one is in doubt for a day.
		{"stream of random commits", atRandom(10 * time.Minute), 0.99, 31 * time.Hour},
		{"hourly", hourly, 0.99, 3 * time.Hour},
		{"hourly in three commits", inSteps(hourly, 4*time.Minute), 0.99, 3 * time.Hour},
		{"hourly on weekdays", weekdays(hourly), 0.99, 0},
		{"hourly in office hours", weekdays(cron(9, 18, time.Hour, 10*time.Minute)), 0.95, 0},
		{"daily", daily, 0.98, 36 * time.Hour},
		{"daily in three commits", inSteps(daily, 20*time.Minute), 0.98, 36 * time.Hour},
		{"daily on weekdays", weekdays(daily), 0.95, 0},
		{"weekly", on(daily, time.Sunday), 0.9, 9 * day},
		{"hourly, then daily", changing(hourly, daily), 0.95, 0},
		{"daily, then hourly", changing(daily, hourly), 0.95, 0},
		{"hourly, then on weekdays", changing(hourly, weekdays(hourly)), 0.95, 0},
		{"daily, then in the evening", changing(daily, cron(20, 21, day, time.Hour)), 0.95, 0},
		{"irregular, every few hours", atRandom(6 * time.Hour), 0, 0},
		{"irregular, every few days", inSteps(atRandom(3*day), 5*time.Minute), 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const years = 2
			var rate, share float64
			var slowest time.Duration
			for seed := range *seeds {
				alarms, known, slow := watch(history(c.schedule, seed, years*year))
				rate, share, slowest = rate+float64(alarms)/years/float64(*seeds), share+known/float64(*seeds), max(slowest, slow)
			}
			t.Logf("%s: %.2f false alarms a year, an answer after %.1f%% of writes, a stop seen within %.1f h", c.name, rate, 100*share, slowest.Hours())
			if rate >= 1 || share < c.known || c.known == 0 && share > 0.02 || c.seenWithin > 0 && slowest > c.seenWithin {
				t.Error("that is out of bounds")
			}
		})
	}
}

func TestAWeekdayLoadIsDueOnMonday(t *testing.T) {
	for seed := range 20 {
		writes := history(weekdays(daily), seed, 40*day)
		friday, rhythm := writes[len(writes)-1], logOf(writes).Rhythm()
		if due := habit.Due(*rhythm, friday); due.Sub(monday.AddDate(0, 0, 42).Add(3*time.Hour)).Abs() > 2*time.Hour {
			t.Errorf("after %s the next is due at %s", friday, due)
		}
		thursday := writes[len(writes)-2]
		if fromFriday, fromThursday := seenAfter(*rhythm, friday), seenAfter(*rhythm, thursday); fromFriday < 3*day || fromFriday > 84*time.Hour || fromThursday > 36*time.Hour {
			t.Errorf("a stop is seen %s after Friday's load and %s after Thursday's", fromFriday, fromThursday)
		}
	}
}

func TestAnOutageHidesNoLaterStop(t *testing.T) {
	writes := history(hourly, 0, 31*day)
	end := len(writes)
	if seen := seenAfter(*logOf(slices.Concat(writes[:end-40], writes[end-10:])).Rhythm(), writes[end-1]); seen > 3*time.Hour {
		t.Errorf("ten writes after an outage, a stop is seen after %s", seen)
	}
	// One run by hand, in the middle of an outage.
	rhythm := *logOf(slices.Concat(writes[:end-10], writes[end-1:])).Rhythm()
	for after, want := range map[time.Duration]report.Answer{time.Hour: report.AnswerYes, 4 * time.Hour: report.AnswerUnknown, 31 * time.Hour: report.AnswerNo} {
		if got := habit.Fresh(rhythm, writes[end-1], writes[end-1].Add(after)); got != want {
			t.Errorf("%s after it, fresh is %s", after, got)
		}
	}
}

func TestAYoungTableHasNoHabits(t *testing.T) {
	for _, writes := range [][]time.Time{nil, {monday}, history(daily, 0, 6*day), history(stream, 0, day)[:100]} {
		if rhythm := logOf(writes).Rhythm(); rhythm != nil {
			t.Errorf("%d writes have the rhythm %+v", len(writes), rhythm)
		}
	}
	if usual := logOf(history(daily, 0, 6*day)).Volume(monday.Add(year)); usual != nil {
		t.Errorf("six loads have the volume %+v", usual)
	}
}

func TestAStreamsLogIsSmallAndSurvivesStorage(t *testing.T) {
	log := logOf(history(cron(0, 24, time.Minute, time.Second), 0, 60*day))
	data, err := json.Marshal(log)
	var read habit.Log
	if err != nil || json.Unmarshal(data, &read) != nil || len(data) > 64<<10 {
		t.Fatalf("%d bytes: %v", len(data), err)
	}
	if rhythm := read.Rhythm(); rhythm.EverySeconds < 55 || rhythm.EverySeconds > 65 || *read.Volume(monday.Add(year)).Most != 5000 {
		t.Errorf("got %+v", rhythm)
	}
}

func TestSeededVolumes(t *testing.T) {
	for _, c := range []struct {
		name     string
		schedule schedule
		// spread is the deviation of the logarithm of a load's rows.
		spread, weekend, caught float64
	}{
		{"stream", stream, 0.3, 1, 0.95},
		{"hourly", hourly, 0.3, 1, 0.99},
		{"daily", daily, 0.3, 1, 0.99},
		{"daily with light weekends", daily, 0.3, 0.25, 0.6},
		{"daily and erratic", daily, 1.5, 1, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var alarms, tried, caught float64
			for seed := range *seeds {
				r := rand.New(rand.NewPCG(uint64(seed), 2))
				var log habit.Log
				var usual *report.Range
				var learned time.Time
				for _, at := range history(c.schedule, seed, year) {
					// The table doubles in a year.
					rows := 1e5 * math.Exp2(float64(at.Sub(monday))/float64(year)) * math.Exp(c.spread*r.NormFloat64())
					if at.Weekday()%6 == 0 {
						rows *= c.weekend
					}
					if at.Sub(learned) >= *fullEvery {
						log, learned = log.Trimmed(), at
						usual = log.Volume(at.Add(-day))
					}
					if kind, _ := habit.Unusual(usual, int64(rows), false); kind != "" {
						alarms++
					}
					collapse, _ := habit.Unusual(usual, int64(rows/50), false)
					surge, _ := habit.Unusual(usual, int64(rows*50), false)
					if usual != nil {
						if tried++; collapse == report.Collapse && surge == report.Surge {
							caught++
						}
					}
					log = log.Add(at, int64(rows))
				}
			}
			t.Logf("%s: %.2f false alarms a year, %.1f%% of fiftyfold changes caught", c.name, alarms/float64(*seeds), 100*caught/tried)
			if alarms >= float64(*seeds) || caught/tried < c.caught {
				t.Error("that is out of bounds")
			}
		})
	}
}
