package audit

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// A timeline of several pages is skimmed by a timeline audit: it lists the newest instants and those
// that were pending. That can only confirm the previous verdict. If anything differs, it lists them all.

// chooseSkim sets the part of the timeline that suffices, if there is one.
func (r *reader) chooseSkim() {
	previous, full := r.Previous, r.LastFull
	pager, pages := r.witness.Store.(storage.Pager)
	if !pages || r.Depth == report.DepthFull || full == nil || previous == nil || previous.Failure != nil || len(previous.Timeline) < drawnInstants {
		return
	}
	r.pager, r.part.From = pager, previous.Timeline[len(previous.Timeline)-drawnInstants].Instant
	r.part.At = r.corruptBefore()
	// The account of writes goes on from its last commit, which may have begun long before.
	if was := previous.Writes; was != nil && was.Through != "" {
		r.part.From = min(r.part.From, was.Through)
		r.part.At = append(r.part.At, unreadIn(previous)...)
		if full.Writes != nil && full.Writes.Through == was.Through {
			r.part.At = append(r.part.At, unreadIn(full)...)
		}
	}
	for _, pending := range slices.Concat(previous.Pending, full.Pending) {
		r.part.At = append(r.part.At, pending.Instant)
		if pending.Target != "" {
			r.part.At = append(r.part.At, pending.Target)
		}
	}
	slices.Sort(r.part.At)
}

// unreadIn returns the commits that an audit saw and did not account for, as when they completed while it ran.
func unreadIn(earlier *report.Report) (commits []string) {
	for _, instant := range earlier.Timeline {
		if instant.Rows == nil && instant.State == string(timeline.Completed) && timeline.Action(instant.Action).WritesData() {
			commits = append(commits, instant.Instant)
		}
	}
	return commits
}

// listDir lists a folder that may hold the timeline.
func (r *reader) listDir(ctx context.Context, dir string) (storage.Listing, error) {
	if r.pager != nil {
		listing, skipped, err := timeline.Skim(ctx, r.pager, dir, r.part, true)
		if r.witness.Expect(listing); !errors.Is(err, storage.ErrUnordered) {
			r.skimmed = r.skimmed || skipped
			return listing, err
		}
		r.pager = nil
	}
	return r.Store.ListDir(ctx, dir)
}

// timelineOf is for a listing of the table's own timeline.
func (r *reader) timelineOf(listing storage.Listing) *timeline.Timeline {
	active := timeline.New(r.Store, listing.Objects, r.Cache)
	if r.skimmed {
		return active.Only(r.part)
	}
	return active
}

// listMetadataTimeline lists only the end of a long one, if that shows a compaction or none has come for longer than matters.
func (r *reader) listMetadataTimeline(ctx context.Context) (*timeline.Timeline, error) {
	dir, end := r.facts.Properties.MetadataTimelineDir(), timeline.Part{From: r.part.From}
	if r.skimmed && r.pager != nil {
		listing, _, err := timeline.Skim(ctx, r.pager, dir, end, false)
		if r.witness.Expect(listing); err != nil && !errors.Is(err, storage.ErrUnordered) {
			return nil, err
		}
		meta := timeline.New(r.Store, listing.Objects, r.Cache).Only(end)
		if compacts(meta) || len(meta.Commits()) > 0 && check.PastEveryLimit(findingOf(r.LastFull, report.CodeMetadataCompactionStalled)) {
			return meta, nil
		}
	}
	return timeline.Load(ctx, r.Store, dir, r.Cache)
}

func compacts(meta *timeline.Timeline) bool { return len(meta.Completed(timeline.ActionCommit)) > 0 }

// recallTheRest adds to a skimmed audit's report what only the whole timeline shows.
func (r *reader) recallTheRest(out *report.Report) {
	f := &r.facts
	codes := []string{report.CodeArchivalStalled}
	if !slices.ContainsFunc(out.Findings, func(found report.Finding) bool { return found.Code == report.CodeClockSkew }) {
		codes = append(codes, report.CodeClockSkew)
	}
	if f.Metadata != nil && f.Metadata.Skimmed() && !compacts(f.Metadata) {
		codes = append(codes, report.CodeMetadataCompactionStalled)
	}
	recalled := func(found report.Finding) bool {
		return slices.Contains(codes, found.Code) && found.Depth == report.DepthTimeline
	}
	out.Findings = slices.DeleteFunc(out.Findings, recalled)
	for _, found := range r.LastFull.Findings {
		if recalled(found) {
			out.Findings = append(out.Findings, found)
		}
	}
	if f.Retention.Source == check.FromDefault {
		out.Retention = r.LastFull.Retention
	}
	if was := r.Previous; len(f.Ledger.Timeline.Completed(timeline.ActionClean)) == 0 && was.CommitsSinceLastClean != nil {
		out.LatestCleanInstant, out.CommitsSinceLastClean = was.LatestCleanInstant, new(*was.CommitsSinceLastClean+len(f.New))
		if was.CleanAgeHours != nil {
			out.CleanAgeHours = twoDecimals(*was.CleanAgeHours + math.Max(f.Now.Sub(was.AuditTimestamp).Hours(), 0))
		}
	}
}

// skimHolds reports whether a skimmed audit saw every new commit, and found what the previous audit did.
func (r *reader) skimHolds(out report.Report) bool {
	sorts := func(findings []report.Finding) map[[2]string]bool {
		set := map[[2]string]bool{}
		for _, found := range findings {
			if found.Depth == report.DepthTimeline || found.Loss {
				set[[2]string{found.Code, string(found.Severity)}] = true
			}
		}
		return set
	}
	// A recalled finding may blame an instant that has ended since.
	for _, found := range out.Findings {
		named := func(pending report.Pending) bool { return slices.Contains(found.Instants, pending.Instant) }
		if slices.ContainsFunc(r.LastFull.Pending, named) && !slices.ContainsFunc(out.Pending, named) {
			return false
		}
	}
	return out.Failure == nil && r.facts.Continues && maps.Equal(sorts(out.Findings), sorts(r.Previous.Findings))
}
