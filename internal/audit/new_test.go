package audit_test

import (
	"context"
	"io"
	"regexp"
	"sync/atomic"
	"testing"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

var commitFile = regexp.MustCompile(`^\.hoodie/(timeline/)?[0-9_]+\.(delta|replace)?commit$`)

type commitCounter struct {
	storage.Store
	reads atomic.Int64
}

func (c *commitCounter) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if commitFile.MatchString(key) {
		c.reads.Add(1)
	}
	return c.Store.Open(ctx, key, offset, length)
}

// commitsRead runs a timeline audit with a cold cache, and remembers it.
func (tb *table) commitsRead() int64 {
	request, counter := tb.request(report.DepthTimeline), &commitCounter{Store: tb.Memory}
	request.Store = counter
	tb.previous = new(audit.Run(tb.t.Context(), request))
	return counter.reads.Load()
}

func TestATimelineAuditReadsOnlyWhatIsNew(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		first := tb.remembered(report.DepthFull)
		equal(t, "commits read with nothing new", tb.commitsRead(), 0)
		equal(t, "the last write", *tb.previous.LastWrite, *first.LastWrite)
		for i, instant := range first.Timeline {
			if again := tb.previous.Timeline[i].Rows; (instant.Rows == nil) != (again == nil) || again != nil && *again != *instant.Rows {
				t.Errorf("%s has the rows %v, and had %v", instant.Instant, again, instant.Rows)
			}
		}
		tb.beginWrite()
		equal(t, "commits read beside a running write", tb.commitsRead(), 0)

		for range 7 {
			tb.upsert("new")
		}
		equal(t, "commits read after seven", tb.commitsRead(), 7)
		equal(t, "commits read after that", tb.commitsRead(), 0)

		tb.rollBack(tb.crash())
		equal(t, "commits read after the newest was undone", tb.commitsRead(), 3)
		equal(t, "the last write then", *tb.previous.LastWrite, tb.lastCommit().Modified().UTC())
	})
}

func TestACommitsRowsAreThoseThatHudiCounted(t *testing.T) {
	var sum report.Rows
	for _, instant := range load(t, "sound").full().Timeline {
		if rows := instant.Rows; rows != nil {
			sum = report.Rows{Inserted: sum.Inserted + rows.Inserted, Updated: sum.Updated + rows.Updated, Deleted: sum.Deleted + rows.Deleted}
		}
	}
	equal(t, "the rows of all commits", sum, report.Rows{Inserted: 8, Updated: 8})
}
