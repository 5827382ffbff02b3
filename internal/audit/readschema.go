package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/schema"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// maxSchemaSearch bounds the commits that are read only to find which one changed the schema.
const maxSchemaSearch = 32

// stated is a commit that gives the table a schema.
type stated struct {
	timeline.Instant
	*schema.Schema
	// recalled says that only the previous report knows it, which keeps less of a column.
	recalled bool
}

// schemas parses each text once, since most commits repeat the last one's.
type schemas map[[2]string]parsedSchema

type parsedSchema struct {
	*schema.Schema
	err error
}

// schemaOf returns nil for a commit that states none.
func (r *reader) schemaOf(commit ledger.Commit) (*schema.Schema, error) {
	key := [2]string{commit.Extra[schema.AvroKey], commit.Extra[schema.IDsKey]}
	parsed, found := r.schemas[key]
	if !found {
		var implied []string
		if props := r.facts.Properties; props.Get("hoodie.datasource.write.drop.partition.columns") == "true" {
			implied = strings.FieldsFunc(withoutTypes(props.Get("hoodie.table.partition.fields")), func(char rune) bool { return char == ',' })
		}
		parsed.Schema, parsed.err = schema.Parse(key[0], key[1], implied)
		r.schemas[key] = parsed
	}
	return parsed.Schema, parsed.err
}

// setsSchema is false for a service, which states the schema that it was planned with. Hudi passes over those too.
func setsSchema(commit ledger.Commit) bool { return !commit.Service && commit.Operation != "INDEX" }

// readSchema follows the schema from the previous report through the commits in
// the ledger. It reads others only where two of those differ and some lie between.
func (r *reader) readSchema(ctx context.Context) error {
	f := &r.facts
	// A savepoint can keep a commit on the timeline long after its successors are archived.
	commits := slices.DeleteFunc(f.Ledger.Timeline.Commits(), func(c timeline.Instant) bool {
		return c.Planned != c.Action || c.Time < f.Ledger.Timeline.Start()
	})
	known, unusable := r.statedSchemas(commits)
	for range maxSchemaSearch {
		between := r.unreadAtAChange(commits, known)
		if len(between) == 0 {
			break
		}
		if err := f.Ledger.Add(ctx, between[len(between)/2]); err != nil {
			return moved(err)
		}
		known, unusable = r.statedSchemas(commits)
	}
	if unusable != nil {
		r.note("The table's columns are not known, because the newest commit's schema is unusable: %v.", unusable)
		known = nil
	}
	if len(known) == 0 {
		return nil
	}
	newest := known[len(known)-1]
	if newest.recalled {
		f.Schema = new(*r.Previous.Schema)
	} else {
		f.Schema, f.Columns = describeSchema(newest), newest.Schema
	}
	f.Schema.Changes = r.changesStillDone()
	for i := 1; i < len(known); i++ {
		r.noteChanges(known[i-1], known[i])
	}
	slices.SortStableFunc(f.Schema.Changes, func(a, b report.SchemaChange) int { return cmp.Compare(a.Instant, b.Instant) })
	return nil
}

// statedSchemas returns the schemas that are known, in the order of their commits' requests, by which
// Hudi chooses among them. The error says that the newest is unusable.
func (r *reader) statedSchemas(commits []timeline.Instant) (known []stated, unusable error) {
	newest := ""
	for _, instant := range commits {
		if commit, read := r.facts.Ledger.Commits[instant.Time]; read && setsSchema(commit) {
			columns, err := r.schemaOf(commit)
			if columns != nil {
				known = append(known, stated{Instant: instant, Schema: columns})
			}
			if columns != nil || err != nil {
				newest, unusable = instant.Time, err
			}
		}
	}
	if r.Previous == nil || r.Previous.Schema == nil || r.undone(r.Previous.Schema.Instant) {
		return known, unusable
	}
	earlier := r.Previous.Schema
	if earlier.Instant > newest {
		unusable = nil
	}
	at, found := slices.BinarySearchFunc(known, earlier.Instant, func(s stated, time string) int { return cmp.Compare(s.Time, time) })
	if !found {
		recalled := stated{Schema: &schema.Schema{Digest: earlier.Digest}, recalled: true}
		recalled.Time = earlier.Instant
		known = slices.Insert(known, at, recalled)
	}
	return known, unusable
}

func (r *reader) undone(instant string) bool {
	active := r.facts.Ledger.Timeline
	write, found := active.Write(instant)
	return !write.Done() && (found || active.Shows(instant))
}

// unreadAtAChange returns the unread commits from one schema up to the next that differs.
func (r *reader) unreadAtAChange(commits []timeline.Instant, known []stated) []timeline.Instant {
	l := r.facts.Ledger
	for i := len(known) - 1; i > 0; i-- {
		if known[i-1].Digest == known[i].Digest {
			continue
		}
		var unread []timeline.Instant
		for _, commit := range commits {
			if commit.Time < known[i-1].Time || commit.Time > known[i].Time {
				continue
			}
			if _, read := l.Commits[commit.Time]; !read && !l.IsDamaged(commit) {
				unread = append(unread, commit)
			}
		}
		if len(unread) > 0 {
			return unread
		}
	}
	return nil
}

func describeSchema(newest stated) *report.Schema {
	described := &report.Schema{Instant: newest.Time, Digest: newest.Digest, ColumnCount: len(newest.Columns), Columns: map[string]string{}}
	room := report.MaxColumnBytes
	for _, column := range newest.Columns {
		if room -= len(column.Path) + len(column.Type) + len(`"":"",`); room < 0 {
			break
		}
		described.Columns[column.Path] = column.Type
	}
	return described
}

// changesStillDone returns the previous report's changes, but for those that a restore has undone.
func (r *reader) changesStillDone() []report.SchemaChange {
	if r.Previous == nil || r.Previous.Schema == nil {
		return nil
	}
	r.facts.Schema.Accepted = r.Previous.Schema.Accepted
	return slices.DeleteFunc(slices.Clone(r.Previous.Schema.Changes), func(c report.SchemaChange) bool { return r.undone(c.Instant) })
}

func (r *reader) noteChanges(before, after stated) {
	if before.Digest == after.Digest || after.recalled {
		return
	}
	f := &r.facts
	var changes []report.SchemaChange
	if before.recalled {
		changes = diffFromReport(r.Previous.Schema, after.Schema)
	} else {
		changes = schema.Diff(before.Schema, after.Schema)
	}
	carried := f.Schema.Changes
	completed := f.Ledger.Timeline.Dating(check.LooksCopied(f.Ledger.Timeline)).Completed(after.Instant)
	for _, change := range changes {
		change.Instant, change.At = after.Time, after.Modified().UTC()
		if slices.ContainsFunc(carried, change.Same) {
			continue
		}
		// A change that audits come upon late still gets its day.
		isNews := r.Previous != nil && r.Previous.Schema != nil && after.Time > r.Previous.Schema.Instant
		if change.Seen = completed; isNews {
			change.Seen = f.Now.UTC()
		}
		change.Severity = check.GradeChange(change)
		change.Unverified = (isNews || r.Previous == nil || r.Previous.Schema == nil) && check.NeedsTheFiles(f, change)
		f.Schema.Changes = append(f.Schema.Changes, change)
	}
}

// diffFromReport is for a schema whose commit is archived. A report does not say which columns are required, and may lack some.
func diffFromReport(earlier *report.Schema, now *schema.Schema) []report.SchemaChange {
	var columns []schema.Column
	for _, path := range slices.Sorted(maps.Keys(earlier.Columns)) {
		columns = append(columns, schema.Column{Path: path, Type: earlier.Columns[path]})
	}
	plain := slices.Clone(now.Columns)
	for i := range plain {
		plain[i].Required, plain[i].ID = false, 0
	}
	return slices.DeleteFunc(schema.Diff(schema.New(columns), schema.New(plain)), func(c report.SchemaChange) bool {
		return c.Kind == report.ColumnAdded && len(columns) < earlier.ColumnCount
	})
}
