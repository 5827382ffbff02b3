package cli

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

func TestAPersonFollowsAnAlertToUndelete(t *testing.T) {
	awstest.Isolate(t)
	const table = "s3://lake/orders"
	server, dir := s3test.Start(t, "lake"), fixturetest.Table(t, "sound", time.Now().Add(-time.Hour))
	state := filepath.Join(t.TempDir(), "state.db")
	run := func(args ...string) ended {
		return runHere(t.Context(), append(args, "--state", state, "--endpoint-url", server.URL)...)
	}
	gate := func(code int) { runHere(t.Context(), "gate", "sound", "--state", state).expect(t, code) }
	p := follower{t: t, dir: dir}
	remove := func(key string) {
		_, err := server.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("lake"), Key: new("orders/" + key)})
		p.check(err)
	}

	run("undelete", dir).expect(t, 3, "is a folder, which keeps no versions")
	run("undelete", table).expect(t, 3, "the bucket lake keeps no versions")
	_, err := server.Client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: new("lake"), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	p.check(err)
	run("undelete", table).expect(t, 3, "Check the location")
	server.Upload(folder.New(dir), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	run("undelete", table).expect(t, 0, "Nothing to bring back", "The table is HEALTHY")

	lost := slices.MaxFunc(p.files(`^lima/[^.].*parquet$`), byInstant)
	remove(lost)
	run("run", table).expect(t, 1, "in partition lima", "at least 4 rows", "`hudi-sentinel undelete "+table)
	run("audit", table, "--list-files").expect(t, 1, lost)
	plan := run("undelete", "sound")
	plan.expect(t, 0, "restore (live): 1 file", "4 rows", lost, "Nothing was changed", "would then be HEALTHY")
	t.Log(plan.stdout)
	gate(1)

	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == http.MethodDelete && s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "Access Denied")
	})
	run("undelete", "sound", "--apply").expect(t, 3, "Brought back 0 of 1 file", "s3:DeleteObjectVersion")
	gate(1)
	server.Intercept(nil)
	run("undelete", "sound", "--apply").expect(t, 0, "Brought back 1 of 1 file", "HEALTHY")
	gate(0)

	p.check(server.Store("lake", "orders").List(t.Context(), "", func(object storage.Object) error {
		remove(object.Key)
		return nil
	}))
	run("audit", table).expect(t, 3, "`hudi-sentinel undelete "+table)
	if done := run("undelete", table, "--apply", "--format", "json"); done.code != 0 || !strings.Contains(done.stdout, `"rule":"properties"`) {
		t.Errorf("%+v", done)
	}

	remove(lost)
	run("run", table).expect(t, 1)
	run("accept", "sound", "--reason", "loaded again").expect(t, 0)
	run("undelete", "sound").expect(t, 0, "hold (accepted)", "--allow accepted", "Nothing to bring back")
	run("undelete", "sound", "--allow", "everything").expect(t, 2, "written-since")
}

// versionedTable is the sound table at s3://lake/orders, in a bucket that keeps versions.
func versionedTable(t *testing.T) (server *s3test.Server, p follower, run func(...string) ended) {
	awstest.Isolate(t)
	server, p = s3test.Start(t, "lake"), follower{t: t, dir: fixturetest.Table(t, "sound", time.Now().Add(-time.Hour))}
	_, err := server.Client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: new("lake"), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	p.check(err)
	server.Upload(folder.New(p.dir), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	state := filepath.Join(t.TempDir(), "state.db")
	return server, p, func(args ...string) ended {
		return runHere(t.Context(), append(args, "--state", state, "--endpoint-url", server.URL)...)
	}
}

func TestUndeleteClearsStoredCorruptFilesBeyondOneAuditsBudget(t *testing.T) {
	const table = "s3://lake/orders"
	server, p, run := versionedTable(t)
	store := func(key string, damaged int) {
		data, err := os.ReadFile(filepath.Join(p.dir, key))
		if err == nil {
			clear(data[4 : 4+damaged])
			_, err = server.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("lake"), Key: new("orders/" + key), Body: bytes.NewReader(data)})
		}
		if err != nil {
			t.Error(err)
		}
	}
	for _, partition := range []string{"lima", "oslo"} {
		store(slices.MaxFunc(p.files(`^`+partition+`/[^.].*parquet$`), byInstant), 200)
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool { // this server cannot copy a version
		copies := r.Header.Get("X-Amz-Copy-Source") != ""
		if copies {
			store(strings.TrimPrefix(r.URL.Path, "/lake/orders/"), 0)
			_, _ = w.Write([]byte("<CopyObjectResult></CopyObjectResult>"))
		}
		return copies
	})
	run("run", table).expect(t, 1, "corrupt-file")

	config := filepath.Join(t.TempDir(), "config.yaml")
	p.check(os.WriteFile(config, []byte("verify_mb: 0.001\n"), 0o600))
	run("undelete", table, "--config", config).expect(t, 0, "restore (overwritten): 2 files", "would then be HEALTHY")
	run("undelete", table, "--config", config, "--apply").expect(t, 0, "Brought back 2 of 2 files", "HEALTHY")
	run("run", table, "--depth", "timeline").expect(t, 0, "HEALTHY")
}

func TestThePrintedUndeleteVouchesForNoPendingWrite(t *testing.T) {
	server, _, run := versionedTable(t)
	_, err := server.Client.PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: new("lake"), Key: new("orders/.hoodie/timeline/" + time.Now().UTC().Format("20060102150405") + "000.commit.requested"), Body: bytes.NewReader(nil),
	})
	if err == nil {
		_, err = server.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("lake"), Key: new("orders/.hoodie/hoodie.properties")})
	}
	if err != nil {
		t.Fatal(err)
	}
	run("undelete", "s3://lake/orders").expect(t, 0, "risk (pending-write)", "s3://lake/orders --apply --", "add --allow pending-write")
	if plan := run("undelete", "s3://lake/orders"); strings.Contains(plan.stdout, "--apply --allow") {
		t.Error(plan.stdout)
	}
	run("undelete", "s3://lake/orders", "--allow", "pending-write").expect(t, 0, "--apply --allow pending-write")
}

func TestUndeleteNeverEndsWellWithoutACommitThatItHasSeen(t *testing.T) {
	const table = "s3://lake/orders"
	for _, recorded := range []bool{false, true} {
		server, p, run := versionedTable(t)
		commits := p.files(`^\.hoodie/timeline/\d+_\d+\.commit$`)
		lost := filepath.Base(commits[len(commits)-2])[:17]
		if recorded {
			run("run", table).expect(t, 0)
		}
		versions, err := server.Client.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: new("lake")})
		p.check(err)
		for _, version := range versions.Versions {
			input := &s3.DeleteObjectInput{Bucket: new("lake"), Key: version.Key}
			if strings.HasPrefix(*version.Key, "orders/.hoodie/timeline/"+lost) {
				input.VersionId = version.VersionId
			}
			_, err = server.Client.DeleteObject(t.Context(), input)
			p.check(err)
		}
		run("undelete", table).expect(t, 0, "hold (no-version)", "restore (commit-erased)", "cannot come back", "would then be CRITICAL_TABLE_DAMAGED")
		run("undelete", table, "--apply").expect(t, 1, "CRITICAL_TABLE_DAMAGED", lost)
		run("audit", table).expect(t, 1, lost)
	}
}

func TestThePlanOffersASavepointThatHudiMayHaveDeleted(t *testing.T) {
	server, p, run := versionedTable(t)
	savepoint := ".hoodie/timeline/20990101000000000.savepoint.inflight"
	_, err := server.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("lake"), Key: new("orders/" + savepoint), Body: bytes.NewReader(nil)})
	p.check(err)
	_, err = server.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("lake"), Key: new("orders/" + savepoint)})
	p.check(err)
	run("undelete", "s3://lake/orders").expect(t, 0, "leave (traceless)", savepoint, "add --also PATH", "Nothing to bring back")
	run("undelete", "s3://lake/orders", "--also", savepoint).expect(t, 0, "restore (timeline)", "--apply --also "+savepoint)
	run("undelete", "s3://lake/orders", "--also", "lima").expect(t, 0, `a path that starts with "lima"`, "Nothing to bring back")
}
