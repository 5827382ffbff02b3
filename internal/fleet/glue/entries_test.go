package glue

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/expect"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

const partitions = 100_000

func partitionPath(i int) string { return fmt.Sprintf("day=%06d", i) }

// pagedGlue pages as Glue does and the emulator does not. It lacks every thousandth partition, and has an empty page.
type pagedGlue struct {
	pages, denyPage int
	// heap holds the live bytes at the tenth page and at the last.
	heap []int64
}

func (g *pagedGlue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetTable") {
		_, _ = fmt.Fprint(w, `{"Table": {"PartitionKeys": [{"Name": "day"}], "StorageDescriptor": {"Location": "s3://lake/orders"}}}`)
		return
	}
	var in struct {
		NextToken           string
		MaxResults          int
		ExcludeColumnSchema bool
	}
	err := json.NewDecoder(r.Body).Decode(&in)
	if g.pages++; err != nil || g.pages == g.denyPage || !in.ExcludeColumnSchema || in.MaxResults > 1000 {
		http.Error(w, `{"__type": "AccessDeniedException", "Message": "no grant"}`, http.StatusBadRequest)
		return
	}
	from, _ := strconv.Atoi(in.NextToken)
	to := min(from+in.MaxResults, partitions)
	if g.pages == 5 {
		_, _ = fmt.Fprintf(w, `{"Partitions": [], "NextToken": "0%d"}`, from)
		return
	}
	if g.pages == 10 || to == partitions {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		g.heap = append(g.heap, int64(memory.HeapAlloc))
	}
	var page []string
	for i := from + 1; i < to; i++ {
		page = append(page, fmt.Sprintf(`{"CreationTime": 1.7e9, "StorageDescriptor": {"Location": "s3://lake/orders/%s"}}`, partitionPath(i)))
	}
	next := ""
	if to < partitions {
		next = fmt.Sprintf(`, "NextToken": "%d"`, to)
	}
	_, _ = fmt.Fprintf(w, `{"Partitions": [%s]%s}`, strings.Join(page, ","), next)
}

func (g *pagedGlue) compare(t *testing.T) ([]catalog.Drift, error) {
	server := httptest.NewServer(g)
	defer server.Close()
	never := func(string) bool { return false }
	table := catalog.Table{Location: storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"}, Settled: time.Now(), NewPartition: never, JustDropped: never}
	for i := range partitions {
		table.Partitions = append(table.Partitions, partitionPath(i))
	}
	entries := NewEntries(func() (aws.Config, error) { return awstest.Config(t, server.URL), nil })
	return catalog.Compare(t.Context(), entries, config.GlueTable{Database: "shop", Table: "orders"}, table)
}

func TestManyPartitionsAreComparedAPageAtATime(t *testing.T) {
	glue := &pagedGlue{}
	drifts, err := glue.compare(t)
	if err != nil || len(drifts) != 1 {
		t.Fatal(drifts, err)
	}
	expect.Equal(t, "pages", glue.pages, 101)
	expect.Equal(t, "missing", drifts[0].MissingPartitions.Count, 100)
	expect.Equal(t, "named", len(drifts[0].MissingPartitions.First), report.MaxSample)
	expect.Equal(t, "gone", drifts[0].GonePartitions.Count, 0)
	// The locations alone of those 90,000 would take 4 MiB.
	if grown := glue.heap[1] - glue.heap[0]; grown > 2<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func TestPartitionsAfterAFailedPageAreNotMissing(t *testing.T) {
	drifts, err := (&pagedGlue{denyPage: 2}).compare(t)
	if drifts != nil || !errors.Is(err, catalog.ErrDenied) || !strings.Contains(err.Error(), "no grant") {
		t.Errorf("got %v, %v", drifts, err)
	}
}
