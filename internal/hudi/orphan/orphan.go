// Package orphan decides which data files may be taken out of a table. It only
// reads: a sweep acts on its rulings, and an audit's advice repeats them.
//
// A file may go only if one of three proofs says that it is an orphan (proof.go)
// and none of the guards objects (guards.go). Whatever is unknown keeps it.
package orphan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// Limits of a sweep.
const (
	// UsualAge is how old a file must be by default, and LeastAge how old in any case.
	UsualAge = 72 * time.Hour
	LeastAge = 24 * time.Hour
	// MaxPercent of the bytes of a table's data files may go without a person's leave.
	MaxPercent = 10
)

// ErrRefused means that the table is in a state in which nothing can be proved.
var ErrRefused = errors.New("refusing to sweep")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Judge is what stays the same from a plan through its re-checks.
type Judge struct {
	Store  storage.Store
	IsLink func(key string) bool
	// Cutoff spares newer files.
	Cutoff           time.Time
	Instants         *filecache.Cache
	Archive          archive.Options
	MaxMetadataBytes int64

	layout layout
}

// Admit refuses a table that cannot be judged, without the cost of a listing.
func (j *Judge) Admit(ctx context.Context) error {
	_, _, err := j.readTable(ctx)
	return err
}

// Survey learns the table's folders from its whole listing. It comes before any ruling.
func (j *Judge) Survey(objects *inventory.Inventory) (err error) {
	j.layout, err = readLayout(objects)
	return err
}

// Result is what a judgement found, besides its rulings.
type Result struct {
	// TableBytes are those of the base and log files that were judged.
	TableBytes int64
	// Warnings name what could not be read, and so kept files.
	Warnings []string
}

// All rules on each file of a listing that is not plainly live, against the timeline as it is now.
func (j *Judge) All(ctx context.Context, objects *inventory.Inventory, rule func(storage.Object, Rule)) (Result, error) {
	return j.inquire(ctx, objects, rule, func(q *inquiry) {
		other := func(object storage.Object) {
			switch {
			case isCompanion(objects, object.Key):
			case q.otherFormat() != "":
				rule(object, RuleOtherFormat)
			default:
				rule(object, RuleUnknownName)
			}
		}
		for _, dir := range objects.Dirs() {
			filegroup.Walk(objects, q.ledger, dir, q.examine, other)
		}
	})
}

// Some is All for the file groups of a few files.
func (j *Judge) Some(ctx context.Context, objects *inventory.Inventory, keys []string, rule func(storage.Object, Rule)) (Result, error) {
	return j.inquire(ctx, objects, rule, func(q *inquiry) {
		seen := map[ledger.GroupID]bool{}
		for _, key := range keys {
			if id, _ := ledger.Identify(key); !seen[id] {
				seen[id] = true
				q.examine(filegroup.Find(objects, q.ledger, id))
			}
		}
	})
}

func (j *Judge) inquire(ctx context.Context, objects *inventory.Inventory, rule func(storage.Object, Rule), walk func(*inquiry)) (Result, error) {
	e, err := j.readEvidence(ctx, objects)
	if err != nil {
		return Result{}, err
	}
	q := &inquiry{evidence: e, groups: map[ledger.GroupID]*group{}, settle: func(object storage.Object, r Rule) {
		if r != plainlyLive {
			rule(object, r)
		}
	}}
	walk(q)
	if err := q.gather(ctx); err != nil {
		return Result{}, err
	}
	for _, s := range q.suspects {
		q.settle(s.Object, q.decide(s))
	}
	return Result{TableBytes: q.tableBytes, Warnings: e.warnings()}, nil
}

// examine settles what it can of a group, and keeps its suspects for the guards.
func (q *inquiry) examine(g *filegroup.Group) {
	for i := range g.Files {
		file := &g.Files[i]
		q.tableBytes += file.Size
		rule := q.prove(g, file)
		q.archiveHasHole = q.archiveHasHole || rule == RuleBeforeTimeline && q.history.Covers(file.Instant)
		if rule != plainlyLive && q.otherFormat() != "" {
			rule = RuleOtherFormat
		}
		if rule.Decision() != Delete {
			q.settle(file.Object, rule)
			continue
		}
		kept := q.groups[g.GroupID]
		if kept == nil {
			kept = &group{Group: *g, suspects: map[string]*suspect{}} // Walk reuses g
			kept.Files, kept.Slices = slices.Clone(g.Files), slices.Clone(g.Slices)
			q.groups[g.GroupID] = kept
		}
		kept.suspects[file.Key] = &suspect{File: *file, group: kept, rule: rule}
		q.suspects = append(q.suspects, kept.suspects[file.Key])
	}
}

func (e *evidence) warnings() []string {
	warnings := append([]string{}, e.notes...)
	if format := e.otherFormat(); format != "" {
		warnings = append(warnings, fmt.Sprintf("every file is kept, because another table format (%s) may need it", format))
	}
	for _, doubt := range slices.Compact(slices.Sorted(slices.Values(e.doubts))) {
		warnings = append(warnings, "every file is kept, because "+doubt)
	}
	return warnings
}

// Movable reports whether a quarantine's manifest may name a path. Among others it may
// not name one that is not UTF-8, which JSON would alter, or has an empty segment.
func Movable(key string) bool {
	_, isDataFile := hudi.ParseDataFile(path.Base(key))
	return isDataFile && fs.ValidPath(key) && !strings.Contains("/"+key, "/"+hudi.MetaDir)
}
