package handler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/trigger"
)

func TestABatchAuditsEachTableOnceAndFailsOnlyWhatFailed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		w.upload("sound", "dw/b")
		w.onCommit = func(key string) error {
			if key == "table#s3://lake/dw/b" {
				return errInjected
			}
			return nil
		}
		failed := w.deliver(committed("dw/a"), committed("dw/b"), "not JSON", committed("dw/a"), `{"location":"s3://lake/dw/a"}`,
			committed("dw/b"), `{"table_name":"nobody"}`, `{"location":"s3://lake/other"}`)
		equal(w, "failed messages", failed, "1 2 5 6 7")
		equal(w, "audits", w.audits(), 2)
		equal(w, "a's status", w.status("dw/a"), report.StatusHealthy)
		equal(w, "a's depth is the deepest asked for", w.state("dw/a").Full.OK(), true)
		equal(w, "lines that say why", w.lines("messages failed"), 4)

		if _, err := w.invoke(committed("dw/b")); err == nil {
			w.Error("a notification that failed is not delivered again")
		}
	})
}

func TestEventsThatAreNotOursSucceedQuietly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config = "exclude: '*_tmp'"
		w.upload("sound", "dw_v2/a")
		w.upload("sound", "dw/a_tmp")
		equal(w, "failed messages", w.deliver(committed("dw_v2/a"), committed("dw/a_tmp"), committed("dw/gone"), committed("dw/a/.hoodie/metadata"),
			created("dw/a/.hoodie/.heartbeat/1"), `{"Service":"Amazon S3","Event":"s3:TestEvent"}`), "")
		equal(w, "stored items", len(w.backend.Items()), 1)
		equal(w, "the stored item", w.backend.Items()[0].Key, "config#stack")
		equal(w, "opened", fmt.Sprint(w.opened), "[s3://lake/dw/gone]")
	})
}

func TestAKeyIsTakenInTheReadingUnderWhichATableExists(t *testing.T) {
	for _, tables := range [][]string{{"dw/a+b"}, {"dw/a b"}, {"dw/a+b", "dw/a b"}} {
		inWorld(t, func(w *world) {
			for _, table := range tables {
				w.upload("sound", table)
			}
			equal(w, "failed messages", w.deliver(committed("dw/a+b")), "")
			for _, table := range []string{"dw/a+b", "dw/a b"} {
				equal(w, table+" has a record", w.state(table).Exists(), slices.Contains(tables, table))
			}
		})
	}
}

func TestAnUnreadableTableIsUnknownButNeverGuessed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.onRead = func(context.Context, storagetest.Call) error { return storage.ErrAccessDenied }
		equal(w, "failed messages", w.deliver(committed("dw/plain"), committed("dw/a+b")), "1")
		equal(w, "status", w.status("dw/plain"), report.StatusUnknown)
		equal(w, "a guess has a record", w.state("dw/a+b").Exists() || w.state("dw/a b").Exists(), false)
	})
}

func TestABurstCostsAHandfulOfAuditsAndItsLastEventIsSeen(t *testing.T) {
	for _, batchSize := range []int{1, 10, 1000} {
		inWorld(t, func(w *world) {
			w.upload("sound", "dw/a")
			var (
				burst []string
				last  time.Time
			)
			for range 1000 {
				time.Sleep(3 * time.Millisecond)
				burst, last = append(burst, committed("dw/a")), time.Now()
			}
			for batch := range slices.Chunk(burst, batchSize) {
				equal(w, "failed messages", w.deliver(batch...), "")
			}
			if audits := w.audits(); audits > 4 || !w.state("dw/a").LastSuccess().After(last) {
				w.Errorf("batches of %d: %d audits, the last at %v, for an event at %v", batchSize, audits, w.state("dw/a").LastSuccess(), last)
			}
		})
	}
}

func TestAnEventInTheSameSecondAsAnAuditIsNotSkipped(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(1100 * time.Millisecond)))
		w.mustInvoke(js{"location": "s3://lake/dw/a"})

		// The event's time is cut to the second, so it seems to come before that audit.
		time.Sleep(500 * time.Millisecond)
		w.bucket.Put("dw/a/.hoodie/hoodie.properties", nil, time.Now())
		event := created("dw/a/.hoodie/hoodie.properties")
		time.Sleep(time.Minute)
		w.deliver(event)
		equal(w, "audits", w.audits(), 2)
		equal(w, "the damage went unseen", w.status("dw/a") == report.StatusHealthy, false)
	})
}

// hang makes the audits of some tables wait until they are stopped.
func (w *world) hang(prefix string) {
	w.onRead = func(ctx context.Context, call storagetest.Call) error {
		if strings.HasPrefix(call.Key, prefix) && call.Op != storagetest.OpOpen {
			<-ctx.Done()
		}
		return ctx.Err()
	}
}

func TestASlowTableIsUnknownBeforeTheKillAndSparesItsBatch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a_slow")
		w.upload("sound", "dw/b")
		w.hang("dw/a_slow")
		equal(w, "failed messages", w.deliver(committed("dw/a_slow"), committed("dw/b")), "")
		equal(w, "failure", w.state("dw/a_slow").Merged.Failure.Kind, report.FailureTimeLimit)
		equal(w, "the other table", w.status("dw/b"), report.StatusHealthy)
	})
}

func TestTablesThatCannotStartInTimeAreHandedOver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a_slow")
		w.upload("sound", "dw/b")
		w.hang("dw/a_slow")
		batch := []string{trigger.Encode(at("dw/a_slow"), report.DepthFull, time.Now()), trigger.Encode(at("dw/b"), report.DepthFull, time.Now())}

		w.deps.Send = func(context.Context, []string) error { return errInjected }
		equal(w, "failed without a queue", w.deliver(batch...), "1")
		w.deps.Send = w.send
		equal(w, "failed messages", w.deliver(batch...), "")
		equal(w, "b was judged", w.state("dw/b").Exists(), false)
		w.drain()
		equal(w, "b in its own invocation", w.status("dw/b"), report.StatusHealthy)
		equal(w, "at the depth asked for", w.state("dw/b").Full.OK(), true)
	})
}

func TestACrashFailsOneTableOnly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		w.upload("sound", "dw/b")
		w.onCommit = func(key string) error {
			if key == "table#s3://lake/dw/a" {
				panic("a bug")
			}
			return nil
		}
		equal(w, "failed messages", w.deliver(committed("dw/a"), committed("dw/b")), "0")
		equal(w, "the other table", w.status("dw/b"), report.StatusHealthy)
	})
}

func TestTheMemoryLimitReachesTheAudit(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		for i := range 20_000 {
			w.bucket.Put(fmt.Sprintf("dw/a/lima/%x.txt", i*2654435761), nil, time.Now())
		}
		w.deps.MaxMemoryBytes = 64 << 10
		w.mustInvoke(js{"location": "s3://lake/dw/a"})
		equal(w, "failure", w.state("dw/a").Merged.Failure.Kind, report.FailureMemoryLimit)
	})
}

func TestAWarmFunctionReadsLess(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("cleaner-behind", "dw/a")
		counter := storagetest.Count(storage.Sub(w.bucket, "dw/a/"))
		w.deps.Open = func(context.Context, config.Settings) (storage.Store, error) { return counter, nil }
		warm := New(w.deps)
		var gets [2]int
		for i := range gets {
			counter.Reset()
			if _, err := warm.Handle(w.Context(), []byte(committed("dw/a"))); err != nil {
				w.Fatal(err)
			}
			gets[i] = counter.Gets()
		}
		if w.audits() != 2 || gets[1] >= gets[0] {
			w.Errorf("%d audits with %v reads", w.audits(), gets)
		}
	})
}

func TestACrashOfTheAuditItselfIsUnknown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		w.config = "tables: s3://lake/dw/a"
		w.mustInvoke(js{"location": "s3://lake/dw/a"})
		w.deps.Open = func(context.Context, config.Settings) (storage.Store, error) { panic("a bug") }
		for range 2 {
			equal(w, "failed messages", w.deliver(`{"location":"s3://lake/dw/a"}`), "")
			equal(w, "status", w.status("dw/a"), report.StatusUnknown)
		}
		equal(w, "alerts", w.heard(), "opened")
		equal(w, "stack traces", w.lines("goroutine "), 2)
	})
}

// Hadoop deletes a table by copying it to the trash, which sends its events again.
func TestACopyInAHiddenFolderDoesNotShutTheTablesGate(t *testing.T) {
	inWorld(t, func(w *world) {
		const trashed, scratch, listed, asked = "dw/.Trash/Current/orders", "dw/job/_temporary/0/orders", "dw/.a/listed", "dw/.a/asked"
		w.config = "tables: s3://lake/" + listed
		for _, table := range []string{"dw/orders", trashed, scratch, listed, asked} {
			w.upload("sound", table)
		}
		w.mustInvoke(js{"location": at(asked).String()})
		for table, audits := range map[string]int{"dw/orders": 1, trashed: 0, scratch: 0, listed: 1, asked: 1} {
			before := w.audits()
			equal(w, "failed messages", w.deliver(committed(table)), "")
			equal(w, "audits of "+table, w.audits()-before, audits)
		}
		equal(w, "status", w.state("dw/orders").Verdict().Status, report.StatusHealthy)
	})
}

func TestASecondDeliveryShutsTheGateUntilItsAuditEnds(t *testing.T) {
	for count, want := range map[string]report.Status{"1": report.StatusHealthy, "2": report.StatusUnknown} {
		inWorld(t, func(w *world) {
			w.upload("sound", "dw/a")
			w.deliver(committed("dw/a"))
			time.Sleep(time.Hour)
			w.onRead = func(_ context.Context, call storagetest.Call) error {
				if strings.Contains(call.Key, "timeline/") {
					equal(w, "status during delivery "+count, w.status("dw/a"), want)
				}
				return nil
			}
			w.mustInvoke(js{"Records": []js{{
				"eventSource": "aws:sqs", "messageId": "1", "body": committed("dw/a"), "attributes": js{"ApproximateReceiveCount": count},
			}}})
			equal(w, "audits", w.audits(), 2)
			equal(w, "status", w.status("dw/a"), report.StatusHealthy)
		})
	}
}
