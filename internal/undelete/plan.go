package undelete

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// stage orders the files' return. As in a write, data comes before what names
// it, so that a reader or a killed run never meets a commit without its files.
type stage int

const (
	liveBases stage = iota
	liveLogs
	olderData
	markers
	// companions are known for accidents only while the completed instants are still deleted.
	companions
	instants
	properties
	// ownTimeline is added to the table's last three stages, which follow all of its metadata table's.
	ownTimeline = properties - markers
)

const cacheBytes = 64 << 20

// planner holds what a table and its metadata table share.
type planner struct {
	*Undeleter
	view     view
	cache    *filecache.Cache
	warnings []string
}

// table is the table or its metadata table, as far as it is planned.
type table struct {
	*planner
	*past
	root string

	props *hudi.Properties
	// propertiesMade is when those were first stored, if they ever had other versions.
	propertiesMade time.Time
	// present is the timeline on storage, and ledger holds the one with the files back.
	present *timeline.Timeline
	ledger  *ledger.Ledger
	archive *archive.History
	// whole is the timeline with every instant that has a version.
	whole *timeline.Timeline
	// undoes holds the rollbacks and restores of each instant, whether or not they are still on the timeline.
	undoes map[string][]timeline.Instant
	// horizon is when the oldest commit of the active timeline began. That timeline holds all that Hudi has done since.
	horizon time.Time

	restored, held, offered []File
	// savepoints are those that come back by themselves.
	savepoints    []lapsed
	lacks         []string
	evidence      Evidence
	erasedCommits map[string]bool
}

func (u *Undeleter) plan(ctx context.Context) (*Plan, error) {
	p := &planner{Undeleter: u, view: view{u.Table.Bucket(), map[string]storage.Version{}}, cache: filecache.New(cacheBytes)}
	// The timeline is read after the versions, so it holds whatever deleted one of them.
	dataPast, metadataPast, err := readPast(ctx, p.view.bucket)
	if err != nil {
		return nil, err
	}
	data, metadata := &table{planner: p, past: dataPast, erasedCommits: map[string]bool{}}, &table{planner: p, past: metadataPast, root: hudi.MetadataTableDir}
	if err := data.planTable(ctx, metadata); err != nil {
		return nil, err
	}
	plan := &Plan{
		SchemaVersion: SchemaVersion, Location: u.Table.Location().String(), table: data, Left: map[Rule]int{}, Risks: []Risk{},
		Restore: append(append([]File{}, data.restored...), metadata.restored...), Held: append(append([]File{}, data.held...), metadata.held...),
		Traceless: append([]File{}, data.offered...), Lacks: append(append([]string{}, data.lacks...), metadata.lacks...), Evidence: data.evidence,
	}
	slices.SortStableFunc(plan.Restore, func(a, b File) int { return cmp.Compare(a.stage, b.stage) })
	data.rehearse(ctx, plan)
	for _, t := range []*table{data, metadata} {
		for _, h := range t.keys {
			if h.isDeleted() && h.left != taken {
				plan.Left[cmp.Or(h.left, NotNeeded)]++
			}
		}
	}
	slices.SortFunc(plan.Held, func(a, b File) int { return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Path, b.Path)) })
	slices.Sort(plan.Lacks)
	for _, prefix := range u.Also {
		if prefix == "" || !slices.ContainsFunc(slices.Concat(plan.Restore, plan.Held), func(f File) bool { return strings.HasPrefix(f.Path, prefix) }) {
			p.warn("Nothing that can come back has a path that starts with %q. The plan lists what --also takes.", prefix)
		}
	}
	data.weighRisks(plan)
	p.warnOfRules(ctx, plan)
	plan.Warnings = append([]string{}, p.warnings...)
	return plan, ctx.Err()
}

func (t *table) planTable(ctx context.Context, metadata *table) error {
	switch err := t.planProperties(ctx); {
	case hudi.IsDamage(err):
		return refuse("%s has no usable hoodie.properties, and the bucket has no such version of it. Check the location", t.Table.Location())
	case err != nil:
		return err
	case t.props.Version > hudi.MaxVersion:
		return refuse("the table has version %d, and this release knows versions up to %d", t.props.Version, hudi.MaxVersion)
	}
	if err := t.planTimeline(ctx); err != nil {
		return err
	}
	if format := t.ledger.OtherFormat(); format != "" {
		return refuse("the table's files belong to another table format (%s), whose deletions Hudi's timeline does not show", format)
	}
	if restores := t.ledger.Timeline.Filter(func(i timeline.Instant) bool { return i.Action == timeline.ActionRestore && !i.Done() }); len(restores) > 0 {
		if _, stored := t.present.Find(restores[0].Time, timeline.ActionRestore); stored {
			return refuse("restore %s is pending, and deletes committed files on purpose. Let it finish first", restores[0].Time)
		}
	}
	t.findErasedCommits()
	listed, err := metadata.planMetadataTable(ctx, t)
	if err != nil {
		return err
	}
	return t.planData(ctx, listed)
}

// store is the table with the files back that are planned so far.
func (t *table) store() storage.Store { return storage.Sub(t.view, t.root) }

func (t *table) isMetadata() bool { return t.root != "" }

// taken marks a history that the plan restores or holds.
const taken Rule = "taken"

func describe(h *history, version storage.Version, rule Rule) File {
	h.left = taken
	return File{Path: version.Key, Rule: rule, VersionID: version.ID, Bytes: version.Size, Deleted: h.deleted, history: h, version: version}
}

// restore plans a file's return, in place of any other version of it.
func (t *table) restore(file File, at stage) {
	if file.stage, file.Method = at, Copy; at > markers && !t.isMetadata() {
		file.stage += ownTimeline
	}
	if file.version.ID == file.history.newest().ID {
		file.Method = Unmark
	}
	if _, planned := t.view.back[file.Path]; planned {
		t.restored[slices.IndexFunc(t.restored, func(f File) bool { return f.Path == file.Path })] = file
	} else {
		t.restored = append(t.restored, file)
	}
	t.view.back[file.Path] = file.version
}

// restoreNewest plans the return of what a key held when it was deleted.
func (t *table) restoreNewest(h *history, rule Rule, at stage) {
	t.restore(describe(h, h.newest(), rule), at)
}

func (t *table) hold(file File, detail string) {
	file.Detail = detail
	t.held = append(t.held, file)
}

func (p *planner) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

// rehearse audits the table with the files back, and holds whatever that still misses.
func (t *table) rehearse(ctx context.Context, plan *Plan) {
	held := map[string]bool{}
	for _, file := range plan.Held {
		held[file.Path] = true
	}
	request := t.Audit
	request.Settings, request.Seen, request.Suspects = plan.AuditSettings(), plan.Evidence.Losses, plan.Evidence.Corrupt
	if request.Store, request.Depth = t.view, report.DepthFull; len(t.view.back) == 0 {
		request.Store = t.view.bucket // which lists in parallel
	}
	request.OnFile = func(file audit.File) {
		if file.Class != string(census.Missing) || held[file.Path] {
			return
		}
		held[file.Path] = true
		missing := File{Path: file.Path, Rule: NoVersion, Bytes: file.Bytes}
		if h := t.keys[file.Path]; h != nil {
			missing = describe(h, h.newest(), cmp.Or(h.left, Unproven))
		}
		plan.Held = append(plan.Held, missing)
	}
	plan.Forecast = audit.Run(ctx, request)
	plan.Qualify(&plan.Forecast)
}

// AuditSettings are the table's own, with room to read the files that come back as copies.
// A file that was found corrupt stays reported until an audit has read it again.
func (p *Plan) AuditSettings() config.Settings {
	settings, previous := p.table.Audit.Settings, p.table.Audit.Previous
	if settings.VerifyMB == 0 || previous == nil || !slices.ContainsFunc(previous.Findings, func(f report.Finding) bool { return f.Code == report.CodeCorruptFile }) {
		return settings
	}
	for _, file := range p.Restore {
		if file.Method == Copy {
			settings.VerifyMB += float64(file.Bytes>>20 + 1)
		}
	}
	return settings
}

func (t *table) weighRisks(plan *Plan) {
	var retimed, running []string
	for _, file := range plan.Restore {
		name, isInstant := timeline.ParseName(strings.TrimPrefix(file.Path, t.props.TimelineDir()))
		if isInstant && file.Method == Copy && name.State == timeline.Completed && name.CompletionTime == "" && name.Action.WritesData() {
			retimed = append(retimed, name.Time)
		}
	}
	if len(retimed) > 0 {
		plan.Risks = append(plan.Risks, Risk{CompletionTime, "Commit " + strings.Join(retimed, ", ") + " can come back only as a copy. On this table version a commit's completion time is its file's " +
			"modification time, so it will seem to complete now. Incremental and streaming readers may read it again."})
	}
	for _, instant := range t.ledger.Timeline.Pending() {
		idle := slices.ContainsFunc(plan.Forecast.Pending, func(p report.Pending) bool {
			return p.Instant == instant.Time && p.Verdict != report.VerdictActive && p.Verdict != report.VerdictUndecided
		})
		if !idle && instant.Action != timeline.ActionSavepoint {
			running = append(running, string(instant.Action)+" "+instant.Time)
		}
	}
	if len(running) > 0 && !plan.isSafeBesideWriters() {
		plan.Risks = append(plan.Risks, Risk{PendingWrite, "The " + strings.Join(running, " and the ") + " may still be running. A job that began without these files could lose rows once they are back. " +
			"Wait for it to end, or make sure that it has stopped."})
	}
}

func (p *Plan) isSafeBesideWriters() bool {
	return !slices.ContainsFunc(p.Restore, func(f File) bool { return !f.known })
}

// accepts reports whether a person has accepted a loss in a commit.
func (p *planner) accepts(kind loss.Kind, commit string) bool {
	return slices.ContainsFunc(p.Audit.Losses, func(l loss.Loss) bool { return l.Accepted && l.Kind == kind && l.First <= commit && commit <= l.Last })
}
