package audit

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/hudi/storedplan"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// These reads change no verdict. They decide what is safe to advise, and a sound table needs none of them.

// readWhatRetriesMeet finds what the next Hudi job would resume or repeat.
func (r *reader) readWhatRetriesMeet(ctx context.Context) (err error) {
	f := &r.facts
	// A damaged plan is a finding of its own, and one that is gone names nothing.
	if f.ForeignPlans, _, err = storedplan.Outside(ctx, r.Settings.Location, f.Latest.Timeline, f.Metadata); err != nil {
		return err
	}
	if warning := f.ForeignPlanWarning(); warning != "" {
		r.note("%s", warning)
	}
	f.IndexBuild, err = r.findIndexBuild(ctx)
	return err
}

// findIndexBuild looks for a build that a failed write began. A writer builds missing indexes before its own work.
func (r *reader) findIndexBuild(ctx context.Context) (*check.IndexBuild, error) {
	f, props := &r.facts, r.facts.Properties
	write, found := timeline.Last(f.Latest.Timeline.Filter(func(i timeline.Instant) bool { return i.Action.WritesData() }))
	failed := slices.ContainsFunc(f.Pending, func(p report.Pending) bool {
		return p.Instant == write.Time && (p.Verdict == report.VerdictAbandoned && !p.WroteFiles || check.RollsBackAgainAndAgain(f))
	})
	indexing := slices.ContainsFunc(f.Pending, func(p report.Pending) bool { return p.Action == string(timeline.ActionIndexing) })
	if !found || !failed || indexing || !r.hasDir(hudi.MetadataTableDir) {
		return nil, nil
	}
	meta := f.Metadata
	if meta == nil { // its first index may be the unfinished one
		var err error
		if meta, err = timeline.Load(ctx, r.Store, props.MetadataTimelineDir(), r.Cache); err != nil {
			return nil, err
		}
	}
	build := &check.IndexBuild{Indexes: strings.FieldsFunc(props.Get("hoodie.table.metadata.partitions.inflight"), func(r rune) bool { return r == ',' })}
	for _, instant := range meta.Pending() {
		if instant.Action.WritesData() && buildsIndex(instant.Time) && !instant.Modified().Before(write.Started()) {
			build.Pending = &instant
		}
	}
	if build.Pending == nil {
		if len(build.Indexes) == 0 || write.State != timeline.Requested {
			return nil, nil
		}
		return build, nil
	}
	folders, err := r.Store.ListDir(ctx, hudi.MetadataTableDir)
	for _, dir := range folders.Dirs {
		if name := path.Base(dir); name[0] != '.' && !slices.Contains(props.MetadataPartitions(), name) && !slices.Contains(build.Indexes, name) {
			build.Indexes = append(build.Indexes, name)
		}
	}
	return build, err
}

// buildsIndex tells the metadata table's first commit to an index by its time: no date, or one with a suffix from 010.
func buildsIndex(instant string) bool {
	const dateDigits = 17
	return instant[0] == '0' || len(instant) > dateDigits && instant[dateDigits:] >= "010"
}

// readForRemedies follows the census. If a read fails, the findings stand and their remedies say less.
func (r *reader) readForRemedies(ctx context.Context) {
	f := &r.facts
	if f.FlinkSign == "" && r.hasDir(hudi.AuxDir) && (f.Files.Overdue.Files > 0 || f.Files.MostLogs.Files > f.Settings.MaxLogFilesPerSlice) {
		f.FlinkSign, _ = liveness.FindFlink(ctx, r.Store)
	}
	keys := check.OrphansToForecast(f)
	if len(keys) == 0 {
		return
	}
	if location := r.Settings.Location; !location.IsLocal() && !location.IsS3() {
		f.Sweep = &check.SweepForecast{Refusal: errors.New("it works only on S3 and folders")}
		return
	}
	judge := orphan.Judge{
		Store: r.Store, Instants: r.Cache, Archive: r.archiveOptions(), MaxMetadataBytes: r.MaxMemoryBytes / 2,
		IsLink: func(string) bool { return false }, Cutoff: f.Now.Add(365 * 24 * time.Hour), // the remedy weighs their age
	}
	forecast := &check.SweepForecast{Rulings: map[string]check.Ruling{}}
	err := judge.Survey(r.objects)
	if err == nil {
		_, err = judge.Some(ctx, r.objects, keys, func(object storage.Object, rule orphan.Rule) {
			forecast.Rulings[object.Key] = check.Ruling{Object: object, Rule: rule}
		})
	}
	if err != nil && !errors.Is(err, orphan.ErrRefused) {
		r.note("What a sweep would take was not worked out: %v.", err)
		return
	}
	forecast.Refusal, f.Sweep = err, forecast
}
