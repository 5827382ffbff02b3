package cli

import (
	"net/http"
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
