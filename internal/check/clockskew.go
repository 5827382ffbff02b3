package check

import (
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var clockSkew = Check{
	Code:  report.CodeClockSkew,
	Title: "Writers disagree about the time",
	Explanation: "An instant is named in its writer's local time unless the table says UTC. " +
		"Comparing each write's name with the time at which storage received it gives the writer's offset from UTC. " +
		"Hudi orders instants by name, so when the offset falls, newer writes sort before older ones and can be hidden or refused: that is a warning. " +
		"A rise is `info`. A change of up to an hour may be daylight saving or a slow start, so it is reported, as `info`, only if such changes keep coming.\n\n" +
		"Run every job in one time zone. Before moving to an earlier one, pause writes for the difference.\n\n" +
		"A commit whose name lies in the future, by more than any time zone explains, came from a wrong clock. That is a warning. " +
		"It turns critical once a later write sorts before that commit, and is then given as the cause of whatever is wrong with that write.",
	DoNotDelete: "The instants that look out of order. They are committed.",
	needs:       needsTimeline,
	run:         func(f *Facts) []report.Finding { return append(findFutureCommits(f), findZoneChanges(f)...) },
}

const (
	widestZone      = timeline.WidestZone
	manyZoneChanges = 4
)

// futureCommits returns the commits that are named far ahead, and the writes
// that began after one of them and yet sort before it. A copy only makes files
// newer, so it cannot bring this about.
func futureCommits(f *Facts) (ahead, overtaken []timeline.Instant) {
	isAhead := func(i timeline.Instant) bool {
		named, ok := timeline.Date(i.Time, time.UTC)
		return ok && !i.Modified().IsZero() && min(named.Sub(i.Modified()), named.Sub(f.Now)) > widestZone+time.Hour
	}
	if !slices.ContainsFunc(f.Ledger.Timeline.Instants, func(i timeline.Instant) bool { return i.Action.WritesData() && !isAhead(i) }) {
		return nil, nil // one clock has named them all, so they are in order
	}
	ahead = slices.DeleteFunc(f.Ledger.Timeline.Commits(), func(i timeline.Instant) bool { return !isAhead(i) })
	return ahead, f.Ledger.Timeline.Filter(func(i timeline.Instant) bool {
		// An old write that a copy made new again overtook nothing.
		named, ok := timeline.Date(i.Time, time.UTC)
		return ok && i.Action.WritesData() && !isAhead(i) && i.Started().Sub(named) <= widestZone+time.Hour &&
			slices.ContainsFunc(ahead, func(commit timeline.Instant) bool { return i.Started().After(commit.Modified()) })
	})
}

func findFutureCommits(f *Facts) []report.Finding {
	ahead, overtaken := futureCommits(f)
	if len(ahead) == 0 {
		return nil
	}
	finding := report.Finding{Severity: report.SeverityWarning, Count: len(ahead), Threshold: "15 hours ahead"}
	for _, commit := range ahead {
		finding.Instants = append(finding.Instants, commit.Time)
		finding.Paths = append(finding.Paths, commit.File().Key)
		finding.Evidence = append(finding.Evidence, commit.Time+" reached storage at "+commit.Modified().UTC().Format(time.RFC3339))
	}
	named, _ := timeline.Date(ahead[0].Time, time.UTC)
	finding.Summary = fmt.Sprintf("Commit %s%s is named %s ahead of the time when it was written, so later writes sort before it and can be hidden or refused.",
		ahead[0].Time, andOthers(len(ahead)), render.Duration(named.Sub(ahead[0].Modified())))
	finding.Remedy = "Stop the writers and mend that job's clock. Then wait until that time has passed, " +
		"or keep a copy of the commit's rows, undo it with Hudi's `rollback_to_instant` procedure, and write them again."
	if len(overtaken) > 0 {
		finding.Severity, finding.Hurts = report.SeverityCritical, writers
		finding.Evidence = append([]string{"write " + overtaken[0].Time + " began later and sorts before it"}, finding.Evidence...)
	}
	return one(finding)
}

// BlameClock makes a commit from the future the cause of the findings about the writes that it overtook.
func BlameClock(f *Facts, findings []report.Finding) {
	if f.Ledger == nil {
		return
	}
	_, overtaken := futureCommits(f)
	for i, finding := range findings {
		if finding.CausedBy == "" && finding.Code != report.CodeClockSkew &&
			slices.ContainsFunc(overtaken, func(write timeline.Instant) bool { return slices.Contains(finding.Instants, write.Time) }) {
			findings[i].CausedBy = report.CodeClockSkew
		}
	}
}

func findZoneChanges(f *Facts) []report.Finding {
	if LooksCopied(f.Ledger.Timeline) {
		return nil
	}
	// A write is usually requested soon after it is named; a service plans first.
	writes := f.Ledger.Timeline.Filter(func(i timeline.Instant) bool {
		return i.Done() && i.RequestedFile != nil && (i.Planned == timeline.ActionCommit || i.Planned == timeline.ActionDeltaCommit)
	})
	slices.SortStableFunc(writes, func(a, b timeline.Instant) int { return a.Started().Compare(b.Started()) })
	finding := report.Finding{Severity: report.SeverityInfo, Threshold: "a change of over an hour"}
	var previous time.Duration
	first, large := true, false
	for _, write := range writes {
		offset, ok := zoneOffset(write)
		if !ok {
			continue
		}
		if change := offset - previous; !first && change != 0 {
			finding.Count++
			finding.Instants = append(finding.Instants, write.Time)
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s is named in UTC%+g, and the write before it in UTC%+g", write.Time, offset.Hours(), previous.Hours()))
			large = large || change.Abs() > time.Hour
			if change < -time.Hour {
				finding.Severity = report.SeverityWarning
			}
		}
		previous, first = offset, false
	}
	if !large && finding.Count < manyZoneChanges {
		return nil
	}
	finding.Summary = "The time zone in which instants are named changed at " + finding.Instants[0] + "."
	finding.Remedy = "Run every job on this table in one time zone (`-Duser.timezone`), and set `writer_timezone` to it."
	return one(finding)
}

// zoneOffset reports false if the name and the modification time differ by no zone's offset.
func zoneOffset(write timeline.Instant) (time.Duration, bool) {
	named, ok := timeline.Date(write.Time, time.UTC)
	offset, isZone := timeline.ZoneOffset(named.Sub(write.Started()))
	return offset, ok && isZone
}

// LooksCopied reports whether a copy has reset the timeline's modification
// times, which then say nothing about the writers.
func LooksCopied(active *timeline.Timeline) bool {
	var dated []timeline.Instant
	for _, instant := range active.Instants {
		if _, ok := timeline.Date(instant.Time, time.UTC); ok && instant.Action != timeline.ActionSavepoint {
			dated = append(dated, instant)
		}
	}
	if len(dated) == 0 {
		return false
	}
	oldest, newest := dated[0], dated[len(dated)-1]
	from, _ := timeline.Date(oldest.Time, time.UTC)
	to, _ := timeline.Date(newest.Time, time.UTC)
	byStart := func(a, b timeline.Instant) int { return a.Started().Compare(b.Started()) }
	stored := slices.MaxFunc(dated, byStart).Started().Sub(slices.MinFunc(dated, byStart).Started())
	storedLate := oldest.Started().Sub(from) > widestZone+time.Hour
	storedAtOnce := stored < time.Second && to.Sub(from) > 2*time.Second || stored < time.Minute && to.Sub(from) > widestZone*2
	return storedLate || storedAtOnce
}
