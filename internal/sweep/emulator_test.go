package sweep_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3store"
	"hudi-sentinel/internal/sweep/place"
	"hudi-sentinel/internal/sweep/place/placetest"
	"hudi-sentinel/internal/sweep/s3place"
)

func TestOnTheEmulator(t *testing.T) {
	const leastPart = 5 << 20
	client, bucket := s3store.NewClient(awstest.Emulator(t), ""), awstest.UniqueName("sweep")
	if _, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket}); err != nil {
		t.Fatal(err)
	}
	at := func(prefix string) place.Place {
		p := s3place.New(client, storage.Location{Scheme: storage.S3, Bucket: bucket, Path: prefix})
		p.PartBytes = leastPart
		return p
	}
	placetest.Conformance(t, at("from"), at("to"), 0, 1000, leastPart+1)

	table, whole := at("lake/orders"), contents(t, folder.New(fixturetest.Table(t, "sound", time.Time{})))
	sound := len(whole)
	whole["lima/small-0_0-0-0_20991231000000000.parquet"] = "orphan"
	whole["oslo/large-0_0-0-0_20991231000000000.parquet"] = string(bytes.Repeat([]byte("in parts"), leastPart/7))
	for key, data := range whole {
		if err := table.Put(t.Context(), key, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	sweeper := newSweeper(table)
	sweeper.Now = func() time.Time { return time.Now().Add(2 * sweeper.OlderThan) }
	for _, quarantine := range []place.Place{at("quarantine"), place.NewFolder(t.TempDir())} {
		plan, err := sweeper.Apply(t.Context(), quarantine)
		if err != nil || plan.Summary.Deleted != 2 || len(contents(t, table.Store())) != sound {
			t.Fatalf("to %s: %+v, error %v", quarantine.Location(), plan, err)
		}
		result, err := sweeper.Restore(t.Context(), quarantine)
		if err != nil || result.Summary.Restored != 2 || !cmp.Equal(whole, contents(t, table.Store())) {
			t.Fatalf("from %s: %+v, error %v", quarantine.Location(), result, err)
		}
	}
}
