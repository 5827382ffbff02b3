package undelete

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// survey decides which data files come back.
type survey struct {
	*table
	objects *inventory.Inventory
	// listed is nil unless a metadata table lists the files.
	listed map[string]int64
	// gone holds the deleted files that are still absent, and changed the current ones that have earlier contents.
	gone    map[ledger.GroupID][]storage.Object
	changed []string
	cleaned map[string]bool
	// cleansRead says that cleaned has the archived cleans too, since the first deletion that matters.
	cleansRead bool
	// newestBase is the newest base file that a commit names in each group.
	newestBase map[ledger.GroupID]string
	flink      bool
	accepted   loss.Prints
	later      laterWrites
	// wanted are the files whose versions are yet to be checked.
	wanted []*want
}

// want is a file that the table needs.
type want struct {
	filegroup.File
	history *history
	rule    Rule
	stage   stage
	// owed says that queries should read its rows, and that nobody has accepted their loss.
	owed bool
	// obstacle holds it back, or is "".
	obstacle Rule
	detail   string
	version  storage.Version
}

func (t *table) planData(ctx context.Context, listed map[string]int64) (err error) {
	s := &survey{table: t, listed: listed, gone: map[ledger.GroupID][]storage.Object{}, cleaned: map[string]bool{}}
	if err := s.findCandidates(ctx); err != nil {
		return err
	}
	ids := slices.SortedFunc(maps.Keys(s.gone), func(a, b ledger.GroupID) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.FileID, b.FileID))
	})
	if err := s.readEvidence(ctx, ids); err != nil {
		return err
	}
	for _, id := range ids {
		s.judgeGroup(s.group(id))
	}
	s.judgeOverwritten()
	if err := s.chooseVersions(ctx); err != nil {
		return err
	}
	s.conclude()
	s.planMarkers()
	return s.holdOutlivedSavepoints(ctx)
}

func (s *survey) findCandidates(ctx context.Context) (err error) {
	options := inventory.Options{Skip: []string{hudi.MetaDir}, MaxBytes: s.Audit.MaxMemoryBytes}
	if s.objects, err = inventory.Take(ctx, storage.Sub(s.view.bucket, s.root), options); err != nil {
		return err
	}
	for key := range s.ledger.Cleaning {
		s.cleaned[key] = true
	}
	for _, clean := range s.ledger.Cleans {
		s.noteClean(clean)
	}
	for key, h := range s.keys {
		id, name := ledger.Identify(key)
		_, stored := s.objects.Stat(key)
		switch {
		case name.Kind == 0 || !s.isData(key) || h.left != "":
		case !h.isDeleted():
			if stored && len(h.distinct()) > 1 {
				s.changed = append(s.changed, key)
			}
		case s.cleaned[key]:
			h.left = Cleaned
		case !stored:
			object := h.newest().Object
			object.Key = key
			s.gone[id] = append(s.gone[id], object)
		}
	}
	slices.Sort(s.changed)
	return nil
}

func (s *survey) noteClean(clean *timeline.Clean) {
	for _, key := range clean.Keys() {
		if s.keys[key] != nil {
			s.cleaned[key] = true
		}
	}
}

// group returns a file group as it was before anything was deleted.
func (s *survey) group(id ledger.GroupID) *filegroup.Group {
	group := filegroup.Find(s.objects, s.ledger, id)
	group.Add(s.ledger, s.gone[id]...)
	return group
}

// deletedFile returns the history of a file of such a group, or nil if it is on storage.
func (s *survey) deletedFile(file filegroup.File) *history {
	if _, stored := s.objects.Stat(file.Key); stored {
		return nil
	}
	return s.keys[file.Key]
}

// readEvidence reads the archived commits and cleans that concern the files which queries would read.
func (s *survey) readEvidence(ctx context.Context, ids []ledger.GroupID) (err error) {
	archived := slices.Sorted(maps.Keys(s.archive.Committed))
	commits := slices.Clone(archived[max(len(archived)-audit.LookBack, 0):])
	for _, key := range s.changed {
		_, name := ledger.Identify(key)
		commits = append(commits, name.Instant)
	}
	since := s.horizon
	for _, id := range ids {
		group := s.group(id)
		for _, file := range group.Files {
			if h := s.deletedFile(file); h != nil && s.isLive(group, file) && s.remembers(file, h) {
				if commits = append(commits, file.Instant); h.deleted.Before(since) {
					since = h.deleted
				}
			}
		}
	}
	if err := s.ledger.AddArchived(ctx, s.store(), s.archiveOptions(), commits); err != nil {
		return err
	}
	options := s.archiveOptions()
	options.Since = instantBefore(since)
	if s.cleansRead, err = archive.Cleans(ctx, s.store(), s.props.ArchiveDir(), s.props.Layout(), options, s.noteClean); err != nil {
		return err
	}
	s.newestBase = map[ledger.GroupID]string{}
	for key := range s.ledger.Written.All() {
		if id, name := ledger.Identify(key); name.Kind == hudi.Base {
			s.newestBase[id] = max(s.newestBase[id], name.Instant)
		}
	}
	if s.isMetadata() {
		return nil
	}
	s.accepted = loss.AcceptedFiles(s.Audit.Losses)
	sign, err := liveness.FindFlink(ctx, s.store())
	if s.flink = sign != "" || s.writtenByFlink(); err != nil {
		return err
	}
	return s.readLaterWrites(ctx, options)
}

func (s *survey) isLive(group *filegroup.Group, file filegroup.File) bool {
	return group.Live(file.Slice) && file.Instant > s.ledger.ReplacedInArchive(group.GroupID)
}

func (s *survey) judgeGroup(group *filegroup.Group) {
	for _, file := range group.Files {
		h := s.deletedFile(file)
		if h == nil {
			continue
		}
		if w := s.wantOfErasedCommit(file, h); w != nil {
			s.wanted = append(s.wanted, w)
			continue
		}
		if h.left = s.whyLeave(group, file, h); h.left != "" {
			s.warnOfFlink(file)
			continue
		}
		w := &want{File: file, history: h, rule: Retained, stage: olderData}
		if s.isLive(group, file) {
			if w.rule, w.stage = Live, liveLogs; file.Kind == hudi.Base {
				w.stage = liveBases
			}
			w.obstacle, w.detail = s.obstacle(group, file, h)
			w.owed = !s.isAccepted(file) && s.whyObsolete(group, file) == ""
			s.warnOfPlans(group, file)
		}
		s.wanted = append(s.wanted, w)
	}
}

func (s *survey) judgeOverwritten() {
	for _, key := range s.changed {
		id, _ := ledger.Identify(key)
		group := s.group(id)
		at := slices.IndexFunc(group.Files, func(file filegroup.File) bool { return file.Key == key })
		_, listed := s.listed[key]
		if file := group.Files[at]; !s.cleaned[key] && file.Owner != ledger.Pending && !file.Owner.Orphan() && (listed || s.isLive(group, file)) {
			s.wanted = append(s.wanted, &want{File: file, history: s.keys[key], rule: Overwritten, stage: liveBases, owed: s.isLive(group, file)})
		}
	}
}

// conclude puts each wanted file in the plan, once all the obstacles are known.
func (s *survey) conclude() {
	buried := s.findBuried()
	heldBase := map[ledger.GroupID]bool{}
	for _, w := range s.wanted {
		if id, _ := ledger.Identify(w.Key); w.rule == Live && (w.Kind == hudi.Base && w.obstacle != "" || w.Slice < s.newestBase[id]) {
			heldBase[id] = true
		}
	}
	for _, w := range s.wanted {
		id, _ := ledger.Identify(w.Key)
		_, listed := s.listed[w.Key]
		file := s.describeData(w.Key, w.version, cmp.Or(w.obstacle, w.rule))
		switch {
		case w.obstacle != "":
			s.hold(file, w.detail)
		case w.version.Latest: // what overwrote it is sound
		case buried[w.Key] != "" && !listed:
			continue
		case heldBase[id] && w.rule != Overwritten:
			file.Rule = BaseHeld
			s.hold(file, "")
		default:
			file.known, file.Detail = listed, cmp.Or(buried[w.Key], w.detail)
			s.restore(file, w.stage)
		}
		if w.owed && (w.obstacle != "" || file.Rule == BaseHeld) {
			s.loseFile(w, file)
		}
		delete(buried, w.Key)
	}
	for key, detail := range buried {
		s.hold(s.describeData(key, s.keys[key].newest(), Buried), detail)
		s.lacks = append(s.lacks, key)
	}
}

func (s *survey) describeData(key string, version storage.Version, rule Rule) File {
	file, written := describe(s.keys[key], version, rule), s.ledger.Written.Of(key)
	if _, name := ledger.Identify(key); !s.isMetadata() && name.Kind == hudi.Base {
		file.Rows = written.Rows
	} else if !s.isMetadata() {
		file.Rows = written.Changes
	}
	return file
}
