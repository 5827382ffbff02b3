package s3place_test

import (
	"bytes"
	"errors"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
	"hudi-sentinel/internal/storage/s3test"
	"hudi-sentinel/internal/sweep/place"
	"hudi-sentinel/internal/sweep/s3place"
)

func TestOnlyAMarkerIsEverRemoved(t *testing.T) {
	server := s3test.Start(t, "lake")
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("sent %s %s", r.Method, r.URL)
		return true
	})
	table := s3place.New(server.Client, storage.Location{Scheme: storage.S3, Bucket: "lake"})
	for _, version := range []storage.Version{{ID: "an object's"}, {Marker: true}} {
		if version.Key = "a"; table.Unmark(t.Context(), version) == nil {
			t.Errorf("%+v was taken for a marker", version)
		}
	}
}

func TestAVersionIsCopiedBackOnTheEmulator(t *testing.T) {
	const leastPart, key = 5 << 20, "dt=1 +%/file"
	ctx, client, bucket := t.Context(), s3store.NewClient(awstest.Emulator(t), ""), awstest.UniqueName("versions")
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}))
	must(client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled}}))
	for prefix, size := range map[string]int{"whole": 100, "in-parts": leastPart + 1} {
		table, good := s3place.New(client, storage.Location{Scheme: storage.S3, Bucket: bucket, Path: prefix}), bytes.Repeat([]byte("x"), size)
		table.PartBytes = leastPart
		for _, data := range [][]byte{good, []byte("bad")} {
			must(client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: new(prefix + "/" + key), Body: bytes.NewReader(data)}))
		}
		var versions []storage.Version
		list := func() {
			must(nil, table.Bucket().ListVersions(ctx, nil, func(found []storage.Version) error { versions = found; return nil }))
		}
		list()
		if err := table.CopyBack(ctx, versions[1], `"another's"`); !errors.Is(err, place.ErrChanged) {
			t.Errorf("%s: over a file that has changed: %v", prefix, err)
		}
		must(nil, table.CopyBack(ctx, versions[1], versions[0].Tag))
		data, err := storage.ReadAll(ctx, table.Store(), key, int64(size))
		if list(); err != nil || !bytes.Equal(data, good) || len(versions) != 3 {
			t.Errorf("%s: read %d bytes (%v), with %d versions", prefix, len(data), err, len(versions))
		}
	}
}
