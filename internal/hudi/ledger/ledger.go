// Package ledger folds the contents of a timeline's instants into what they
// say about the table's files.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/parallel"
)

const concurrentReads = 32

// Large instants are decoded a few at a time in the whole process, since one that is held whole takes about as much memory as its file.
const largeBytesAtOnce = 32 << 20

var (
	largeBytes    int64 = 1 << 20
	decodingLarge       = semaphore.NewWeighted(largeBytesAtOnce)
)

// GroupID names a file group.
type GroupID struct{ Partition, FileID string }

// Commit summarises a completed write.
type Commit struct {
	Service     bool // a compaction or clustering, which adds no data
	ChangedData bool
	// Operation is Hudi's name for the kind of write, such as UPSERT.
	Operation string
	// NamesFiles says that the commit lists all that it wrote.
	NamesFiles bool
	// Files and Bytes are what it wrote. Rows are all the records in those files, copied ones too.
	Files       int
	Bytes, Rows int64
	// Inserts, Updates and Deletes are Hudi's counts. Those of a service repeat what other commits did.
	Inserts, Updates, Deletes int64
	Feed
	// Extra is the commit's extraMetadata. Do not change it.
	Extra map[string]string
	// Errors counts, by partition, the records that it failed to write.
	Errors map[string]int64
	// Took is the time from its request to its completion, by storage's clock, or zero if that is unknown.
	Took time.Duration
	// Ended is set if Took is known, which can then still be zero. For an archived commit it is the writer's local time.
	Ended time.Time
}

// Clustering is what a completed clustering read and wrote.
type Clustering struct {
	Input  []timeline.SliceRef
	Output []GroupID
	Rows   int64
}

// Compaction is a pending compaction or log compaction of one file group.
type Compaction struct {
	Instant     string
	BaseInstant string // of the slice that it reads
	LogsOnly    bool
}

// Damage is a timeline file whose content is unusable.
type Damage struct {
	Instant timeline.Instant
	Key     string
	Err     error
}

// Ledger is what a timeline says. It covers every pending plan, and the
// completed instants, active or archived, that were added to it.
type Ledger struct {
	Properties *hudi.Properties
	Timeline   *timeline.Timeline
	// History is the archived timeline, or nil if it was not read.
	History *archive.History

	Commits   map[string]Commit // by instant
	Written   Files
	Replaced  map[GroupID]string    // to the active replacecommit
	Clustered map[string]Clustering // by instant
	// BuiltOn maps a pending or absent instant to a completed one that took it for committed.
	BuiltOn     map[string]string
	Savepointed map[string]string // key to savepoint
	Cleans      map[string]*timeline.Clean
	// Undoes maps each rollback and restore, pending ones too, to its targets.
	Undoes map[string][]timeline.Ref
	// RolledBack holds the targets of completed rollbacks and restores, by time.
	RolledBack map[string]timeline.Ref

	Compacting map[GroupID]Compaction
	// Plans holds the input of each pending compaction and clustering.
	Plans map[string][]timeline.SliceRef
	// Cleaning maps the files that pending cleans delete to the clean.
	Cleaning map[string]string

	// CleanedSince, if set before they are added, is the oldest clean whose files' names are kept.
	CleanedSince string

	// External is true when another table format writes the data files, and Hudi only learns of them.
	External bool
	Damage   []Damage

	mu    sync.Mutex
	read  map[string]bool // by the key of the instant's file, or an archived commit's time
	texts map[string]string
}

// Read reads the plans of a timeline's pending instants.
func Read(ctx context.Context, props *hudi.Properties, active *timeline.Timeline) (*Ledger, error) {
	l := &Ledger{
		Properties: props, Timeline: active,
		Commits: map[string]Commit{}, Replaced: map[GroupID]string{}, Clustered: map[string]Clustering{},
		BuiltOn: map[string]string{}, Savepointed: map[string]string{}, Cleans: map[string]*timeline.Clean{},
		Undoes: map[string][]timeline.Ref{}, RolledBack: map[string]timeline.Ref{},
		Compacting: map[GroupID]Compaction{}, Plans: map[string][]timeline.SliceRef{},
		Cleaning: map[string]string{}, read: map[string]bool{}, texts: map[string]string{},
	}
	return l, l.Add(ctx, active.Pending()...)
}

// Add reads instants into the ledger, each at most once. Unusable content goes
// to Damage. storage.ErrNotFound means that the timeline moved since its listing.
func (l *Ledger) Add(ctx context.Context, instants ...timeline.Instant) error {
	group, ctx := parallel.NewGroup(ctx, concurrentReads)
	for _, instant := range instants {
		key := instant.File().Key
		if l.read[key] {
			continue
		}
		// Large ones get their turns here and so in order, which spares sorting their files.
		var weight int64
		if size := cmp.Or(instant.CompletedFile, instant.RequestedFile, instant.InflightFile).Size; size > largeBytes {
			weight = min(size, largeBytesAtOnce)
			if err := decodingLarge.Acquire(ctx, weight); err != nil {
				return cmp.Or(group.Wait(), err)
			}
		}
		l.read[key] = true
		group.Go(func() error {
			defer decodingLarge.Release(weight)
			return l.add(ctx, instant, weight > 0)
		})
	}
	return group.Wait()
}

func (l *Ledger) add(ctx context.Context, instant timeline.Instant, large bool) error {
	if !instant.Done() {
		return l.addPlan(ctx, instant)
	}
	switch instant.Action {
	case timeline.ActionCommit, timeline.ActionDeltaCommit, timeline.ActionReplaceCommit:
		if large && instant.Action != timeline.ActionReplaceCommit { // a clustering's stats are needed with its plan
			return l.streamCommit(ctx, instant)
		}
		return l.addCommit(ctx, instant)
	case timeline.ActionClean:
		if large && instant.Time < l.CleanedSince {
			return fold(ctx, l, instant, timeline.StreamClean, l.foldClean)
		}
		return fold(ctx, l, instant, timeline.Read[timeline.Clean], l.foldClean)
	case timeline.ActionRollback, timeline.ActionRestore:
		return l.addUndo(ctx, instant)
	case timeline.ActionSavepoint:
		return fold(ctx, l, instant, timeline.Read[timeline.Savepoint], l.foldSavepoint)
	default:
		return nil
	}
}

func (l *Ledger) addPlan(ctx context.Context, instant timeline.Instant) error {
	if instant.RequestedFile == nil {
		return nil
	}
	// Old releases left these plans empty.
	optional := instant.Action == timeline.ActionReplaceCommit || instant.Action == timeline.ActionRestore
	if optional && instant.RequestedFile.Size == 0 {
		return nil
	}
	switch instant.Action {
	case timeline.ActionCompaction, timeline.ActionLogCompaction:
		return fold(ctx, l, instant, timeline.ReadPlan[timeline.CompactionPlan], l.foldCompactionPlan)
	case timeline.ActionReplaceCommit, timeline.ActionClustering:
		return fold(ctx, l, instant, timeline.ReadPlan[timeline.ReplacePlan], l.foldReplacePlan)
	case timeline.ActionClean:
		return fold(ctx, l, instant, timeline.ReadPlan[timeline.CleanPlan], l.foldCleanPlan)
	case timeline.ActionRollback, timeline.ActionRestore:
		return l.addUndo(ctx, instant)
	default:
		return nil
	}
}

func (l *Ledger) addCommit(ctx context.Context, instant timeline.Instant) error {
	commit, err := timeline.Read[timeline.Commit](ctx, l.Timeline, instant)
	var plan *timeline.ReplacePlan
	if err == nil && commit.Operation == "CLUSTER" && instant.RequestedFile != nil {
		// Only the plan says what a clustering read. Hudi has no more use for it, so damage to it is none to the table.
		if plan, err = timeline.ReadPlan[timeline.ReplacePlan](ctx, l.Timeline, instant); errors.Is(err, hudi.ErrCorrupt) {
			err = nil
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.foldCommit(instant, l.beginCommit(instant.Time), commit)
		l.foldClustering(instant.Time, commit, plan)
	}
	return l.noteDamage(instant, err)
}

func (l *Ledger) streamCommit(ctx context.Context, instant timeline.Instant) error {
	fold := l.beginCommit(instant.Time)
	commit, err := timeline.StreamCommit(ctx, l.Timeline, instant, func(partition string, stats []timeline.WriteStat) {
		l.mu.Lock()
		defer l.mu.Unlock()
		fold.take(partition, stats)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.foldCommit(instant, fold, commit)
	} else {
		fold.abandon()
	}
	return l.noteDamage(instant, err)
}

func (l *Ledger) addUndo(ctx context.Context, instant timeline.Instant) error {
	targets, err := timeline.Targets(ctx, l.Timeline, instant)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.foldUndo(instant, targets)
	return l.noteDamage(instant, err)
}

func fold[T any](ctx context.Context, l *Ledger, instant timeline.Instant,
	read func(context.Context, *timeline.Timeline, timeline.Instant) (*T, error), keep func(timeline.Instant, *T),
) error {
	content, err := read(ctx, l.Timeline, instant)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		keep(instant, content)
	}
	return l.noteDamage(instant, err)
}

// noteDamage returns err unless it says that the instant's content is unusable.
func (l *Ledger) noteDamage(instant timeline.Instant, err error) error {
	if !errors.Is(err, hudi.ErrCorrupt) {
		return err
	}
	file := instant.RequestedFile
	if instant.Done() {
		file = instant.CompletedFile
	}
	l.Damage = append(l.Damage, Damage{Instant: instant, Key: file.Key, Err: err})
	return nil
}

// IsDamaged reports whether an instant's content was found unusable.
func (l *Ledger) IsDamaged(instant timeline.Instant) bool {
	for _, damage := range l.Damage {
		if damage.Instant.Name == instant.Name {
			return true
		}
	}
	return false
}

// IsClustering reports whether a pending instant is a clustering, in either layout.
func (l *Ledger) IsClustering(instant timeline.Instant) bool {
	_, planned := l.Plans[instant.Time]
	return instant.Action == timeline.ActionClustering || instant.Action == timeline.ActionReplaceCommit && planned
}

// Split separates a key into its partition and file name.
func Split(key string) (partition, name string) {
	// IndexByte is vectorised and LastIndexByte is not; names are long and slashes few.
	for name = key; ; {
		slash := strings.IndexByte(name, '/')
		if slash < 0 {
			return key[:max(len(key)-len(name)-1, 0)], name
		}
		name = name[slash+1:]
	}
}

// Identify returns a file's group. A file that another format owns is a group by itself.
func Identify(key string) (GroupID, hudi.DataFile) {
	partition, name := Split(key)
	file := identify(name)
	return GroupID{Partition: partition, FileID: file.FileID}, file
}

func identify(name string) hudi.DataFile {
	file, native := hudi.ParseDataFile(name)
	if !native {
		file.FileID = name
	}
	return file
}
