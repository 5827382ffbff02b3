package archive

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/avroscan"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// logArchive is layout 1: numbered logs, with an Avro record for each state of each instant.
type logArchive struct {
	store   storage.Store
	budget  *budget
	schemas avroscan.Schemas
}

func newLogArchive(store storage.Store, b *budget) *logArchive {
	return &logArchive{store, b, avroscan.Schemas{}}
}

// logNumber parses .commits_.archive.<number>[_<token>].
func logNumber(key string) (int, bool) {
	rest, ok := strings.CutPrefix(path.Base(key), ".commits_.archive.")
	digits, _, _ := strings.Cut(rest, "_")
	number, err := strconv.Atoi(digits)
	return number, ok && err == nil
}

func (a *logArchive) index(ctx context.Context, dir string) (index, error) {
	listing, err := a.store.ListDir(ctx, dir)
	if err != nil {
		return index{}, err
	}
	numbers := map[string]int{}
	var files []file
	for _, object := range listing.Objects {
		if number, ok := logNumber(object.Key); ok {
			numbers[object.Key] = number
			files = append(files, file{Object: object})
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(numbers[b.Key], numbers[a.Key]) })
	for i := 1; i < len(files); i++ {
		files[i].beforeGap = numbers[files[i-1].Key]-numbers[files[i].Key] > 1
	}
	return index{files: files}, nil
}

// isLast cannot go by a file's instants alone, because rollbacks, cleans and
// savepointed commits are archived at their own pace. But nothing is archived
// before it happens, in any time zone.
func (*logArchive) isLast(f file, entries []entry, since string) bool {
	date, ok := timeline.Date(since, time.UTC)
	if !ok || f.ModTime.IsZero() || f.ModTime.After(date.Add(-24*time.Hour)) {
		return false
	}
	return slices.ContainsFunc(entries, func(e entry) bool { return e.action.WritesData() }) &&
		!slices.ContainsFunc(entries, func(e entry) bool { return e.time >= since })
}

func (a *logArchive) entries(ctx context.Context, f file, _ string) ([]entry, error) {
	var entries []entry
	err := a.scan(ctx, f, func(e entry, _ string, _ []byte) error {
		if !e.requested {
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

func (a *logArchive) contents(ctx context.Context, f file, want func(entry) bool, visit func(entry, content)) error {
	var schema *avro.Schema
	var parsed string
	requests := map[string]content{} // each comes just before its commit
	return a.scan(ctx, f, func(e entry, schemaText string, data []byte) (err error) {
		if !want(e) {
			return nil
		}
		if schemaText != parsed {
			if schema, err = avro.Parse(schemaText); err != nil {
				return fmt.Errorf("%w: %w", hudi.ErrCorrupt, err)
			}
			parsed = schemaText
		}
		// The scan has checked every length that the record claims.
		var record content
		if _, err := schema.Decode(data, &record, avro.SkipUnknown()); err != nil {
			return fmt.Errorf("%w: instant %s: %w", hudi.ErrCorrupt, e.time, err)
		}
		if e.requested {
			requests[e.time] = record
		} else if cmp.Or(record.Commit, record.Replace) != nil || record.Clean != nil {
			request := requests[e.time]
			record.Plan = request.Plan
			record.took, record.ended = between(request.Stored, record.Stored)
			visit(e, record)
		}
		return nil
	})
}

// between returns the time between two others, and the second. Both are zero unless both times are known.
func between(from, until *string) (time.Duration, time.Time) {
	if from == nil || until == nil {
		return 0, time.Time{}
	}
	start, started := timeline.Date(*from, time.UTC)
	end, ended := timeline.Date(*until, time.UTC)
	if !started || !ended || end.Before(start) {
		return 0, time.Time{}
	}
	return end.Sub(start), end
}

// scan visits the record of each completed instant, and of each requested write.
func (a *logArchive) scan(ctx context.Context, f file, visit func(e entry, schema string, data []byte) error) error {
	if err := a.budget.spend(f.Size); err != nil {
		return fmt.Errorf("%s: %w", f.Key, err)
	}
	var torn error
	err := logfile.Scan(ctx, a.store, f.Object, f.Size, func(block logfile.Block) error {
		if block.Type != logfile.AvroData {
			torn = fmt.Errorf("%s: %w: the block at byte %d is torn", f.Key, hudi.ErrCorrupt, block.Offset)
			return nil
		}
		schema, err := a.schemas.Parse(block.Schema)
		if err != nil {
			return err
		}
		return logfile.AvroRecords(block.Content, func(data []byte) error {
			e, completed, err := parseEntry(schema, string(data))
			if err != nil || !completed && !e.requested {
				return err
			}
			if err := a.budget.spend(max(0, footprint([]entry{e})-int64(len(data)))); err != nil {
				return err
			}
			return visit(e, block.Schema, data)
		})
	})
	return cmp.Or(err, torn)
}

func parseEntry(schema *avroscan.Schema, data string) (e entry, completed bool, err error) {
	state := ""
	err = avroscan.Walk(schema, data, func(record avroscan.Value) {
		record.Fields(func(name string, field avroscan.Value) {
			switch name {
			case "commitTime":
				e.time = text(field)
			case "actionType":
				e.action = timeline.Action(text(field)).CompletesAs()
			case "actionState":
				state = field.Text()
			case "hoodieRollbackMetadata":
				e.targets = parseRollback(field)
			case "hoodieReplaceCommitMetadata":
				e.replaced = parseReplaced(field)
			}
		})
	})
	e.requested = state == "REQUESTED" && e.action.WritesData()
	// The oldest releases archived only completed instants, and gave no state.
	return e, state == "COMPLETED" || state == "", err
}

func parseRollback(metadata avroscan.Value) []timeline.Ref {
	var undone timeline.Undo
	metadata.Fields(func(name string, field avroscan.Value) {
		switch name {
		case "commitsRollback":
			undone.Rollback = texts(field)
		case "instantsRollback":
			field.Items(func(info avroscan.Value) {
				var ref timeline.Ref
				info.Fields(func(name string, field avroscan.Value) {
					switch name {
					case "commitTime":
						ref.Time = text(field)
					case "action":
						ref.Action = text(field)
					}
				})
				undone.RollbackRefs = append(undone.RollbackRefs, ref)
			})
		}
	})
	return undone.Targets()
}

func parseReplaced(metadata avroscan.Value) (replaced map[string][]string) {
	metadata.Fields(func(name string, field avroscan.Value) {
		if name == "partitionToReplaceFileIds" {
			replaced = map[string][]string{}
			field.Entries(func(partition string, ids avroscan.Value) { replaced[strings.Clone(partition)] = texts(ids) })
		}
	})
	return replaced
}

// text copies, so that a digest does not keep its whole record.
func text(v avroscan.Value) string { return strings.Clone(v.Text()) }

func texts(array avroscan.Value) (all []string) {
	array.Items(func(item avroscan.Value) {
		if s := text(item); s != "" {
			all = append(all, s)
		}
	})
	return all
}
