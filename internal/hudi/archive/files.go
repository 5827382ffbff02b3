package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// entry is what matters of one completed instant.
type entry struct {
	time, completionTime string
	action               timeline.Action
	replaced             map[string][]string // file ids by partition
	targets              []timeline.Ref      // of a rollback or restore
	requested            bool                // layout 1's record of a write's request, which is in no digest
}

// content is the metadata of one instant. Its tags are layout 1's field names.
type content struct {
	Commit  *timeline.Commit      `avro:"hoodieCommitMetadata"`
	Replace *timeline.Commit      `avro:"hoodieReplaceCommitMetadata"`
	Clean   *timeline.Clean       `avro:"hoodieCleanMetadata"`
	Plan    *timeline.ReplacePlan `avro:"hoodieRequestedReplaceMetadata"`
	// Stored is when this state's file was, in the writer's zone. Hudi records it from 0.14.
	Stored *string `avro:"stateTransitionTime"`
	took   time.Duration
	ended  time.Time
}

// file is one file of the archive.
type file struct {
	storage.Object
	first, last string // its instants' range, where its name gives it
	beforeGap   bool   // the next newer file has been pruned
}

// layout is one of the two formats.
type layout interface {
	// index returns the files, newest first.
	index(ctx context.Context, dir string) (index, error)
	// entries returns a file's completed instants, and those that it read before an
	// error. Instants before since may lack their details.
	entries(ctx context.Context, f file, since string) ([]entry, error)
	// contents visits the metadata, where there is any, of the writes and cleans that want accepts.
	contents(ctx context.Context, f file, want func(entry) bool, visit func(entry, content)) error
	// isLast reports whether the files older than this one hold nothing since a time.
	isLast(f file, entries []entry, since string) bool
}

type index struct {
	files    []file
	strays   []string
	absent   []string
	problems []error
}

type archive struct {
	index
	format layout
	budget *budget
	ahead  *readAhead // nil in layout 2, whose files are few
}

func open(ctx context.Context, store storage.Store, dir string, version int, opts Options) (*archive, error) {
	if opts.MaxBytes <= 0 {
		opts.MaxBytes = DefaultMaxBytes
	}
	a := &archive{budget: &budget{opts.MaxBytes, opts.MaxBytes}}
	switch version {
	case 1:
		a.ahead = &readAhead{Store: store}
		a.format = newLogArchive(a.ahead, a.budget)
	case 2:
		a.format = &parquetArchive{store, a.budget}
	default:
		return nil, fmt.Errorf("%w: timeline layout %d", errors.ErrUnsupported, version)
	}
	var err error
	if a.index, err = a.format.index(ctx, dir); err != nil {
		return nil, fmt.Errorf("list the archived timeline: %w", err)
	}
	return a, nil
}
