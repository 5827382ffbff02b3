package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv/embedded"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

// twoServers each hold an s3://lake/orders: a sound one, and one with a dead write.
func twoServers(t *testing.T) (sound, crashed, state string, run func(args ...string) ended) {
	awstest.Isolate(t)
	serve := func(fixture string, age time.Duration) string {
		server := s3test.Start(t, "lake")
		server.Upload(folder.New(fixturetest.Table(t, fixture, time.Now().Add(-age))), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
		return server.URL
	}
	state = filepath.Join(t.TempDir(), "state.db")
	return serve("sound", 0), serve("crashed-writer", 100*time.Hour), state, func(args ...string) ended {
		return runHere(t.Context(), append(args, "--state", state)...)
	}
}

func TestTwoServersNeverShareARecord(t *testing.T) {
	sound, crashed, _, run := twoServers(t)
	for range 2 {
		run("run", "s3://lake/orders", "--endpoint-url", sound, "--table-name", "first").expect(t, 0)
		run("run", "s3://lake/orders", "--endpoint-url", crashed, "--table-name", "second").expect(t, 1)
	}
	run("gate", "first").expect(t, 0)
	run("gate", "second").expect(t, 1, "CRITICAL_INFLIGHT_CORRUPTION")
	run("run", "second", "--endpoint-url", crashed).expect(t, 1)
	run("repair", "second", "--endpoint-url", sound).expect(t, 2, "is on another server")
	run("snooze", "sec*", "--for", "1h", "--reason", "test").expect(t, 0, "Snoozed for second")

	run("retire", "s3://lake@"+strings.TrimPrefix(crashed, "http://")+"/orders", "--reason", "test").expect(t, 0)
	run("status").expect(t, 0, "1 table: 1 healthy")
}

func TestOneServerKeepsOneRecord(t *testing.T) {
	sound, _, _, run := twoServers(t)
	empty := s3test.Start(t, "lake").URL
	run("run", "s3://lake/orders", "--endpoint-url", empty).expect(t, 3)
	run("run", "s3://lake/orders", "--endpoint-url", sound).expect(t, 0)
	run("run", "s3://lake/orders", "--endpoint-url", sound+"/").expect(t, 0)
	run("status").expect(t, 0, "1 table: 1 healthy")
}

func TestARecordThatNamesNoServerCarriesOn(t *testing.T) {
	_, crashed, state, run := twoServers(t)
	args := []string{"run", "s3://lake/orders", "--endpoint-url", crashed, "--table-name", "orders"}
	run(args...).expect(t, 1)
	run("snooze", "orders", "--for", "1h", "--reason", "from before").expect(t, 0)
	_, err := health.NewStore(embedded.New(state)).Update(t.Context(), "s3://lake/orders", time.Now(), func(s *health.State) (bool, error) {
		s.Server = ""
		return true, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	run(args...).expect(t, 1)
	run("status").expect(t, 0, "1 table")
	run("status", "s3://lake/orders").expect(t, 0, "from before")
}

func TestTwoServersNeverShareASeries(t *testing.T) {
	sound, crashed, _, run := twoServers(t)
	for _, server := range []string{sound, crashed} {
		run("run", "s3://lake/orders", "--endpoint-url", server, "--table-name", "orders")
	}
	other := "s3://lake@" + strings.TrimPrefix(crashed, "http://") + "/orders"
	for _, args := range [][]string{{"status"}, {"status", "orders"}} {
		run(append(args, "--format", "prometheus")...).expect(t, 0,
			`hudi_sentinel_severity{table="lake.orders",location="s3://lake/orders"}`,
			`hudi_sentinel_severity{table="`+other+`",location="`+other+`"} 3`)
	}
}
