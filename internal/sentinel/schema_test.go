package sentinel_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/expect"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/sentinel/laketest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

// feed writes commits that state a schema to the table orders.
type feed struct {
	*laketest.Table
	r *rig
	// groups holds the file groups of each partition.
	groups map[string][]string
}

func (r *rig) feed() *feed {
	f := &feed{r.table("orders"), r, map[string][]string{}}
	f.Settings.VerifyMB, f.Settings.MaxCommitsSinceClean, f.Settings.MaxCleanIntervalHours = 0, 1000, 1000
	f.Erase(strings.TrimPrefix(strings.Split(f.Objects(".hoodie/2")[0].Key, ".")[1], "hoodie/"))
	f.Prune("9")
	return f
}

func (f *feed) insert(partition, columns string) string {
	return f.commit("INSERT", partition, columns)
}

// commit adds a file to a partition. Columns are such as "id:long note:string".
func (f *feed) commit(operation, partition, columns string) string {
	f.r.now = f.r.now.Add(time.Second)
	at := f.r.now
	instant := at.UTC().Format("20060102150405") + "000"
	var fields []any
	for _, column := range strings.Fields(columns) {
		name, kind, _ := strings.Cut(column, ":")
		var avro any = kind
		if kind == "decimal" {
			avro = map[string]any{"type": "fixed", "name": name, "size": 9, "logicalType": kind, "precision": 20}
		}
		fields = append(fields, map[string]any{"name": name, "type": []any{"null", avro}})
	}
	schema, _ := json.Marshal(map[string]any{"type": "record", "name": "r" + instant, "fields": fields})
	commit, action := map[string]any{"operationType": operation, "extraMetadata": map[string]string{"schema": string(schema)}}, "commit"
	if operation != "INSERT" && operation != "COMPACT" {
		commit["partitionToReplaceFileIds"], action = map[string]any{partition: f.groups[partition]}, "replacecommit"
		delete(f.groups, partition)
	}
	if operation != "DELETE_PARTITION" {
		file := fmt.Sprintf("%s/f%s_0-1-1_%s.parquet", partition, instant, instant)
		f.groups[partition] = append(f.groups[partition], "f"+instant)
		f.Put(file, make([]byte, 4000), at)
		f.Put(partition+"/.hoodie_partition_metadata", []byte("partitionDepth=1"), at)
		commit["partitionToWriteStats"] = map[string]any{partition: []any{
			map[string]any{"fileId": "f" + instant, "path": file, "prevCommit": "null", "numWrites": 1, "numInserts": 1, "fileSizeInBytes": 4000},
		}}
	}
	content, _ := json.Marshal(commit)
	f.Put(".hoodie/"+instant+"."+action, content, at)
	return instant
}

func (f *feed) audit(depth report.Depth) report.Report { return f.r.run(f.Settings, depth).Report }

func (f *feed) hasColumns(list string) error {
	condition, err := health.HasColumns(list)
	record, lookup := f.r.Store.Current(f.r.t.Context(), "orders")
	if err = errors.Join(err, lookup); err != nil {
		f.r.t.Fatal(err)
	}
	return health.Gate(record, health.Requirements{Answers: []health.Question{health.Writable}, Data: []health.Condition{condition}}, f.r.now)
}

// expectFindings checks the findings of one code, each as "severity: summary".
func expectFindings(t *testing.T, r report.Report, code string, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		if f.Code == code {
			got = append(got, string(f.Severity)+": "+f.Summary)
		}
	}
	if r.Failure != nil || !slices.Equal(got, want) {
		t.Fatalf("%s is %q, want %q; the failure is %v", code, got, want, r.Failure)
	}
}

func expectSchema(t *testing.T, r report.Report, want ...string) {
	t.Helper()
	expectFindings(t, r, report.CodeSchemaChanged, want...)
}

func expectShut(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("the gate says %v, want %q", err, reason)
	}
}

func TestADroppedColumnWarnsForADay(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	orders.insert("a", "id:long note:string")
	expectSchema(t, orders.audit(full))
	expect.Equal(t, "the gate", orders.hasColumns("id:double,NOTE"), nil)

	dropped := orders.insert("a", "id:long")
	warning := "warning: Commit " + dropped + " dropped note (string)."
	expectSchema(t, orders.audit(timeline), warning)
	r.expect("[opened] orders is WARNING_DEGRADED (schema-changed)")
	expect.Equal(t, "full audits asked for", r.drain(), 0)
	expectShut(t, orders.hasColumns("id,note"), "there is no column note (commit "+dropped+" dropped note (string))")

	r.now = r.now.Add(23 * time.Hour)
	orders.insert("a", "id:long")
	expectSchema(t, orders.audit(full), warning)
	r.now = r.now.Add(time.Hour)
	expectSchema(t, orders.audit(timeline))
	last := orders.audit(full)
	expectSchema(t, last)
	expect.Equal(t, "changes that the record still carries", len(last.Schema.Changes), 0)
}

func TestAcceptingAChangeDoesNotCoverTheNext(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	orders.insert("a", "id:long note:string tax:int")
	orders.audit(full)
	first := orders.insert("a", "id:long tax:int")
	orders.audit(timeline)
	r.accept("orders")
	record, _ := r.Store.Current(t.Context(), "orders")
	expect.Equal(t, "the status at once", record.Status, report.StatusHealthy)
	expectSchema(t, orders.audit(timeline))
	expectSchema(t, orders.audit(full))

	second := orders.insert("a", "id:long")
	expectSchema(t, orders.audit(timeline), "warning: Commit "+second+" dropped tax (int).")
	r.accept("orders")
	third := orders.insert("a", "id:long city:string")
	expectSchema(t, orders.audit(timeline), "info: Commit "+third+" added city (string).")
	orders.audit(full)

	entries, err := r.Store.History(t.Context(), "orders", time.Time{}, r.now, 0)
	var told []string
	for _, entry := range slices.Backward(entries) {
		told = append(told, entry.SchemaChanges...)
	}
	expect.Equal(t, "the error", err, nil)
	expect.Equal(t, "the history", told, []string{
		"commit " + first + " dropped note (string)", "commit " + second + " dropped tax (int)", "commit " + third + " added city (string)",
	})
}

func TestANarrowedColumnIsCriticalWhileOlderFilesLive(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	orders.insert("before", "id:long")
	r.now = r.now.Add(48 * time.Hour)
	orders.insert("a", "id:long paid:bytes")
	r.now = r.now.Add(48 * time.Hour)
	orders.audit(full)
	changed := orders.insert("b", "id:long paid:int")
	clause := "Commit " + changed + " retyped paid from bytes to int."
	expectSchema(t, orders.audit(timeline), "warning: "+clause)
	expectShut(t, orders.hasColumns("paid:int"), "not known until a full audit")
	expect.Equal(t, "full audits asked for", r.drain(), 1)

	critical := "critical: " + clause + " Spark cannot read that column from older files."
	expectSchema(t, orders.audit(timeline), critical)
	expectShut(t, orders.hasColumns("paid"), "cannot be read from older files")
	expect.Equal(t, "a gate on another column", orders.hasColumns("id"), nil)
	_, err := r.Store.Accept(t.Context(), "orders", "", health.Acceptance{At: r.now, Reason: "known"}, r.Schedule, alert.DecideAccepted)
	expect.Equal(t, "it cannot be accepted", errors.Is(err, health.ErrNothingOpen), true)

	// Neither time nor archival ends it.
	r.now = r.now.Add(48 * time.Hour)
	orders.insert("b", "id:long paid:int")
	orders.audit(timeline)
	kept := orders.Objects(".hoodie/2")
	contents := storagetest.Copy(t, orders)
	orders.Prune(changed)
	later := orders.audit(full)
	expectSchema(t, later, critical)
	expect.Equal(t, "readable", later.Readable, report.AnswerNo)
	for _, object := range kept {
		orders.Put(object.Key, read(t, contents, object.Key), object.ModTime)
	}

	// The file in the partition "before" is older still, and never had the column.
	orders.commit("INSERT_OVERWRITE", "a", "id:long paid:int")
	expectSchema(t, orders.audit(full))
	expect.Equal(t, "the gate", orders.hasColumns("paid:long"), nil)
}

// Before table version 9, Hudi makes a decimal of a base file's int, and not of a log's.
func TestOnlyALogWithOlderRowsIsUnreadable(t *testing.T) {
	for stat, want := range map[string]report.Answer{`"numWrites": 1, "numUpdateWrites": 1`: report.AnswerNo, `"numDeletes": 1`: report.AnswerYes} {
		r := newRig(t)
		orders := r.feed()
		const properties = ".hoodie/hoodie.properties"
		orders.Put(properties, bytes.Replace(read(t, orders, properties), []byte("COPY_ON_WRITE"), []byte("MERGE_ON_READ"), 1), r.now)
		base := orders.insert("a", "tax:int")
		log := fmt.Sprintf("a/.f%s_%s.log.1_0-1-1", base, base)
		orders.Put(log, make([]byte, 900), r.now)
		orders.Put(".hoodie/"+strings.TrimSuffix(base, "0")+"1.deltacommit", fmt.Appendf(nil,
			`{"operationType": "UPSERT", "partitionToWriteStats": {"a": [{"fileId": "f%s", "path": %q, "prevCommit": %[1]q, "fileSizeInBytes": 900, %[3]s}]}}`,
			base, log, stat), r.now)
		orders.insert("b", "tax:decimal")
		expect.Equal(t, "readable after "+stat, orders.audit(full).Readable, want)
	}
}

func TestAFullAuditThatIsOvertakenStillHasItsSay(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	orders.insert("a", "paid:bytes")
	orders.audit(full)
	changed := orders.insert("b", "paid:int")
	orders.audit(timeline)
	r.queue = nil
	var overtaken atomic.Bool
	r.stores[orders.Settings.Location] = storagetest.Intercept(orders, func(call storagetest.Call) error {
		if call.Key == ".hoodie/hoodie.properties" && !overtaken.Swap(true) {
			orders.audit(timeline)
		}
		return nil
	})
	expect.Equal(t, "the status", orders.audit(full).Status, report.StatusDamaged)
	expectSchema(t, orders.audit(timeline), "critical: Commit "+changed+" retyped paid from bytes to int. Spark cannot read that column from older files.")
	expect.Equal(t, "further full audits", r.drain(), 0)
}

func TestARestoreTakesItsChangeAlong(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	orders.insert("a", "id:long note:string")
	undone := orders.insert("b", "id:long")
	orders.audit(full)
	for _, object := range orders.Objects("") {
		if strings.Contains(object.Key, undone) {
			orders.Delete(object.Key)
		}
	}
	expectSchema(t, orders.audit(timeline))
	expect.Equal(t, "the gate", orders.hasColumns("note"), nil)
}

func TestAChangeIsFoundAcrossWhatAuditsMissed(t *testing.T) {
	for name, miss := range map[string]func(orders *feed, before string){
		"a failed audit": func(orders *feed, _ string) {
			orders.r.stores[orders.Settings.Location] = storagetest.Intercept(orders, func(storagetest.Call) error { return errors.New("down") })
			_, _ = orders.r.Run(t.Context(), jobOf(orders, timeline))
			orders.r.stores[orders.Settings.Location] = orders
		},
		"two days":     func(orders *feed, _ string) { orders.r.now = orders.r.now.Add(48 * time.Hour) },
		"its archival": func(orders *feed, before string) { orders.Prune(before) },
		"many commits": func(orders *feed, _ string) {
			for range 200 {
				orders.insert("a", "id:long")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			orders := r.feed()
			orders.insert("a", "id:long note:string")
			orders.audit(full)
			before := orders.insert("a", "id:long note:string")
			dropped := orders.insert("a", "id:long")
			miss(orders, before)
			var reads atomic.Int64
			r.stores[orders.Settings.Location] = storagetest.Intercept(orders, func(call storagetest.Call) error {
				if path.Ext(call.Key) == ".commit" {
					reads.Add(1)
				}
				return nil
			})
			warning := "warning: Commit " + dropped + " dropped note (string)."
			expectSchema(t, orders.audit(timeline), warning)
			if reads.Load() > 45 {
				t.Errorf("it took %d commits to find it", reads.Load())
			}
			reads.Store(0)
			expectSchema(t, orders.audit(timeline), warning)
			expect.Equal(t, "commits read with nothing new", reads.Load(), int64(0))
		})
	}
}

func TestLookAlikesChangeNoSchema(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	savepointed := orders.insert("a", "id:long")
	orders.Put(".hoodie/"+savepointed+".savepoint", nil, r.now) // and what followed it is archived
	orders.insert("a", "id:long note:string")
	orders.insert("a", "note:string id:long _hoodie_commit_time:string")
	orders.commit("COMPACT", "a", "id:int")
	orders.commit("DELETE_PARTITION", "b", "")
	expectSchema(t, orders.audit(full))
	expect.Equal(t, "the columns", orders.audit(timeline).Schema.Columns, map[string]string{"id": "long", "note": "string"})
}

func TestAWideSchemaKeepsTheRecordSmall(t *testing.T) {
	r := newRig(t)
	orders := r.feed()
	var columns []string
	for i := range 2000 {
		columns = append(columns, fmt.Sprintf("column_%d:long", i))
	}
	orders.insert("a", strings.Join(columns, " "))
	stored, _ := json.Marshal(orders.audit(full).Schema)
	if len(stored) > report.MaxColumnBytes+200 {
		t.Errorf("the schema takes %d bytes", len(stored))
	}
	expect.Equal(t, "a gate on the first", orders.hasColumns("column_0"), nil)
	expectShut(t, orders.hasColumns("column_1999"), "is not known, since the record has room for")
	dropped := orders.insert("a", strings.Join(columns[:1999], " "))
	expectSchema(t, orders.audit(timeline), "warning: Commit "+dropped+" dropped column_1999 (long).")
}

func jobOf(orders *feed, depth report.Depth) sentinel.Job {
	return sentinel.Job{Settings: orders.Settings, Depth: depth}
}

func read(t *testing.T, store storage.Store, key string) []byte {
	content, err := storage.ReadAll(t.Context(), store, key, 1<<20)
	expect.Equal(t, "the error", err, nil)
	return content
}
