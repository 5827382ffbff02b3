package orphan

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// suspect is a file that no write seems to own.
type suspect struct {
	filegroup.File
	group *group
	// rule is its proof, until a guard objects.
	rule Rule
	// commit is the completed write whose instant it carries, under RuleNotInWrite.
	commit *timeline.Commit
	// twin is set when that write's own file for the same place is whole on storage.
	twin bool

	inMetadata bool
	blocks     logContent
}

// group is a file group that has a suspect.
type group struct {
	filegroup.Group
	suspects map[string]*suspect // by key
	// lost holds the instants of its files that a clean took, or that a commit names and storage lacks.
	lost []string
	// updated holds the instants of its slices that a commit on the active timeline read.
	updated []string
}

// prove returns a rule that deletes if the timeline shows that no write owns the
// file, and otherwise the rule that settles it.
func (e *evidence) prove(g *filegroup.Group, file *filegroup.File) Rule {
	_, named := e.ledger.Written.Get(file.Key)
	write, active := e.active.Write(file.Instant)
	_, archived := e.history.Committed[file.Instant]
	switch {
	case named:
		return owned(g, file)
	case e.namesItsSlice(file.DataFile) && e.exposed(file.Instant):
		return RuleSliceLog
	case e.pending[file.Instant]:
		return RulePending
	case active && write.Done() && file.Kind != hudi.CDC, archived && (hasSibling(g, file) || HoldsNoRows(file.Object)):
		return RuleNotInWrite // to be confirmed from the commit itself
	case active || archived:
		return owned(g, file)
	case !isDate(file.Instant):
		return RuleBeforeTimeline // bootstrap and initialisation have made-up instants
	case e.ledger.StayedRolledBack(file.Instant, e.pastHorizon(file.Instant)):
		return RuleRolledBack
	case e.pastHorizon(file.Instant):
		return RuleNoWrite
	default:
		return RuleBeforeTimeline
	}
}

func owned(g *filegroup.Group, file *filegroup.File) Rule {
	if file.Slice == "" || g.Live(file.Slice) {
		return plainlyLive
	}
	return RuleSuperseded
}

func isDate(instant string) bool {
	_, ok := timeline.Date(instant, time.UTC)
	return ok && (len(instant) == 14 || len(instant) == 17)
}

// sameButForToken reports whether two files are attempts at the same task. Flink's
// flushes of one checkpoint are not: each holds other rows.
func sameButForToken(a, b hudi.DataFile) bool {
	firstFlushes := a.Flush() == 0 && b.Flush() == 0
	a.Token = b.Token
	return a == b && firstFlushes
}

// HoldsNoRows reports whether a file is too short for Parquet's two magics and its footer's length.
func HoldsNoRows(file storage.Object) bool {
	return strings.HasSuffix(file.Key, ".parquet") && file.Size < 12
}

func hasSibling(g *filegroup.Group, file *filegroup.File) bool {
	return file.Kind != hudi.CDC && slices.ContainsFunc(g.Files, func(other filegroup.File) bool {
		return other.Token != file.Token && sameButForToken(other.DataFile, file.DataFile)
	})
}

// confirmNotInWrite reads the commits of the suspects under RuleNotInWrite, and
// clears those that they name after all, or that they cannot speak for.
func (e *evidence) confirmNotInWrite(ctx context.Context, suspects []*suspect) error {
	var archived []string
	for _, s := range suspects {
		if _, active := e.active.Write(s.Instant); s.rule == RuleNotInWrite && !active {
			archived = append(archived, s.Instant)
		}
	}
	commits, err := archive.Commits(ctx, e.Store, e.props.ArchiveDir(), e.props.Layout(), archived, e.Archive)
	if err != nil {
		return err
	}
	for _, s := range suspects {
		if s.rule != RuleNotInWrite {
			continue
		}
		write, active := e.active.Write(s.Instant)
		if _, read := commits[s.Instant]; active && !read {
			// The ledger has raised a doubt about one that is corrupt.
			if commits[s.Instant], err = timeline.Read[timeline.Commit](ctx, e.active, write); err != nil && !errors.Is(err, hudi.ErrCorrupt) {
				return err
			}
		}
		if s.commit = commits[s.Instant]; s.commit == nil {
			s.rule = RuleUnreadable
			continue
		}
		if names(s.commit, s) {
			s.rule = owned(&s.group.Group, &s.File)
			delete(s.group.suspects, s.Key)
			continue
		}
		if s.twin = e.hasTwin(s); !active && !s.twin && !HoldsNoRows(s.Object) {
			s.rule = RuleBeforeTimeline
		}
	}
	return nil
}

func names(commit *timeline.Commit, s *suspect) bool {
	name := path.Base(s.Key)
	return slices.ContainsFunc(commit.Stats[s.group.Partition], func(stat timeline.WriteStat) bool {
		return path.Base(stat.Path) == name || slices.ContainsFunc(stat.LogFiles, func(log string) bool { return path.Base(log) == name })
	})
}

func (e *evidence) hasTwin(s *suspect) bool {
	return slices.ContainsFunc(s.commit.Stats[s.group.Partition], func(stat timeline.WriteStat) bool {
		name := path.Base(stat.Path)
		if file, ok := hudi.ParseDataFile(name); !ok || !sameButForToken(file, s.DataFile) {
			return false
		}
		twin, stored := e.objects.Stat(hudi.Join(s.group.Partition, name))
		return stored && twin.Size > 0 && twin.Size >= stat.Size
	})
}
