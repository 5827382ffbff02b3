package undelete

import (
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// What the table needs and cannot get back. The versions show more of that than
// storage does, so the plan tells its audits, which would otherwise call the table sound.

// Evidence is what the plan's audits are told.
type Evidence struct {
	Losses []loss.Loss
	// Corrupt are live files that are on storage, and have no good version.
	Corrupt []string
}

// loseCommit notes that a commit stays off the timeline.
func (t *table) loseCommit(instant, path, evidence string) {
	if t.accepts(loss.Commit, instant) {
		return
	}
	lost := loss.In(loss.Commit, instant)
	lost.Paths, lost.Evidence = []string{path}, []string{evidence}
	t.lacks, t.evidence.Losses = append(t.lacks, path), append(t.evidence.Losses, lost)
}

// loseFile notes that a file which queries should read stays as it is.
func (s *survey) loseFile(w *want, file File) {
	s.lacks = append(s.lacks, file.Path)
	switch {
	case s.isMetadata():
	case !w.history.isDeleted():
		s.evidence.Corrupt = append(s.evidence.Corrupt, w.Key)
	case !loss.LostFiles(s.Audit.Losses).Has(w.Key):
		commit := s.commitOf(w.File)
		at := slices.IndexFunc(s.evidence.Losses, func(l loss.Loss) bool { return l.Kind == loss.Files && l.First == commit })
		if at < 0 {
			at, s.evidence.Losses = len(s.evidence.Losses), append(s.evidence.Losses, loss.In(loss.Files, commit))
		}
		lost := &s.evidence.Losses[at]
		lost.Files, lost.Bytes, lost.Rows, lost.Prints = lost.Files+1, lost.Bytes+file.Bytes, lost.Rows+file.Rows, append(lost.Prints, loss.Print(w.Key))
		partition, _ := ledger.Split(w.Key)
		lost.Show(partition, w.Key, "undelete held them back")
	}
}

// findErasedCommits finds the commits of which only a delete marker is left.
func (t *table) findErasedCommits() {
	since := slices.MaxFunc([]time.Time{t.horizon, t.propertiesMade, t.propertiesBorn}, time.Time.Compare)
	for _, key := range slices.Sorted(maps.Keys(t.erased)) {
		if name, own := timeline.ParseName(strings.TrimPrefix(key, t.props.TimelineDir())); own && t.erased[key].After(since) {
			t.isErased(name.Time, key, "its file was deleted at "+render.Time(t.erased[key]))
		}
	}
}

// isErased takes a sign that a write had completed, and reports whether its commit is
// gone with all its versions, although Hudi neither archived nor undid it.
func (t *table) isErased(instant, path, sign string) bool {
	if erased, judged := t.erasedCommits[instant]; judged {
		return erased
	}
	write, _ := t.whole.Write(instant)
	erased := !write.Done() && instant > t.ledger.Timeline.Start() && !t.ledger.ArchivedAsCommitted(instant) &&
		!t.ledger.WasRolledBack(instant) && len(t.undoes[instant]) == 0
	if t.erasedCommits[instant] = erased; erased {
		t.hold(File{Path: path, Rule: NoVersion}, "commit "+instant+" had completed: "+sign)
		t.loseCommit(instant, path, sign+", and the bucket has no version of it")
	}
	return erased
}

// wantOfErasedCommit returns a deleted file of such a commit, or nil. Readers skip it, but
// it holds that commit's only rows, and shows the loss to every later audit.
func (s *survey) wantOfErasedCommit(file filegroup.File, h *history) *want {
	if s.isMetadata() || file.Owner != ledger.Unowned || h.deleted.Before(s.horizon) || file.Kind != hudi.Base && !s.props.LogsNameTheirWrite() {
		return nil
	}
	later := s.ledger.BuiltOn[file.Instant]
	if !s.erasedCommits[file.Instant] && (later == "" || !s.isErased(file.Instant, s.props.TimelineDir()+file.Instant, later+" built on it")) {
		return nil
	}
	w := &want{File: file, history: h, rule: CommitErased, stage: olderData}
	if s.accepts(loss.Commit, file.Instant) && !s.allows(Accepted) {
		w.obstacle = Accepted
	} else if commit := s.completedSince(h.deleted); commit != "" && !s.allows(WrittenSince) {
		w.obstacle, w.detail = WrittenSince, "its commit is gone, and commit "+commit+" may have loaded its rows again"
	}
	return w
}

// Qualify keeps a report from calling the table healthy while it lacks something that no audit looks for.
func (p *Plan) Qualify(r *report.Report) {
	if len(p.Lacks) == 0 || r.Status != report.StatusHealthy {
		return
	}
	r.Findings = append(slices.Clone(r.Findings), report.Finding{
		Code: report.CodeMissingFile, Severity: report.SeverityWarning, Depth: report.DepthFull, Threshold: "any file", Count: len(p.Lacks),
		Summary: "The table needs " + render.Count(len(p.Lacks), "file") + " that undelete cannot bring back.",
		Remedy:  "The plan says why. Put them back from a copy or, if they are the metadata table's, rebuild that.",
		Paths:   p.Lacks[:min(len(p.Lacks), report.MaxSample)], Instants: []string{}, Evidence: []string{}, Hurts: []report.Party{},
	})
	verdict.Conclude(r)
}
