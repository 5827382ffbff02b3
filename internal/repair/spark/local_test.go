package spark

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/repair/repairtest"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/storage"
)

const sparkScript = "REPAIR_TEST_SPARK_SUBMIT"

// TestMain lets the test binary stand in for spark-submit: it prints its
// arguments and then the variable, which starts with the exit code.
func TestMain(m *testing.M) {
	if code, output, ok := strings.Cut(os.Getenv(sparkScript), " "); ok {
		job, _ := os.ReadFile(os.Args[slices.IndexFunc(os.Args, func(arg string) bool { return strings.HasSuffix(arg, ".py") })])
		fmt.Printf("%s\n%s\n%.9s\n%s\nINFO Shutdown hook called\n", strings.Join(os.Args[1:], " "), strings.Repeat("x", 200_000), job, output)
		exit, _ := strconv.Atoi(code)
		os.Exit(exit)
	}
	os.Exit(m.Run())
}

// sparkLog runs a function when the job first prints.
type sparkLog struct {
	strings.Builder
	running func()
}

func (l *sparkLog) Write(p []byte) (int, error) {
	if l.running != nil && strings.Contains(string(p), "--operation") {
		l.running()
		l.running = nil
	}
	return l.Builder.Write(p)
}

func TestLocalRepair(t *testing.T) {
	for name, c := range map[string]struct {
		spark  string
		works  bool
		want   repair.Result
		reason string
	}{
		"done":          {`0 {"outcome":"done","reason":"rolled back"}`, true, repair.Repaired, "undid"},
		"done, it says": {`0 {"outcome":"done","reason":"rolled back"}`, false, repair.Unverified, "still on the timeline"},
		"refused":       {`4 {"outcome":"refused","reason":"it would upgrade"}`, false, repair.Refused, "it would upgrade"},
		"failed":        {`1 {"outcome":"failed","reason":"no Hudi"}`, false, repair.Failed, "no Hudi"},
		"killed":        {`137 Killed`, false, repair.Failed, "137"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(sparkScript, c.spark)
			s, log, items := repairtest.NewScene(t, "crashed-writer"), &sparkLog{}, kvtest.NewMemory()
			leased := func() bool {
				busy, err := dispatch.Acquire(t.Context(), items, "s3://lake/orders", "another", 1, s.Now)
				return busy != "" || err != nil
			}
			log.running = func() {
				if !leased() {
					t.Error("the job runs without the lease")
				}
				if c.works {
					s.Replay(repair.Rollback)
				}
			}
			o, err := Local{SparkSubmit: os.Args[0], HudiBundle: "hudi.jar", Log: log, Leases: items}.Run(t.Context(), s.Table(), repair.Rollback, nil)
			if err != nil || o.Result != c.want || !strings.Contains(o.Reason, c.reason) || leased() {
				t.Errorf("got %+v and %v; still leased: %v", o, err, leased())
			}
			for _, want := range []string{"--jars hudi.jar", "--instants " + s.Failed, "--table-path s3a://lake/orders", `"""Roll b`} {
				if !strings.Contains(log.String(), want) {
					t.Errorf("spark-submit did not get %s", want)
				}
			}
		})
	}
}

func TestLocalRepairStartsNoJobUnlessCleared(t *testing.T) {
	for name, c := range map[string]struct {
		stage func(*repairtest.Scene, kv.Backend) (named []string)
		want  repair.Result
	}{
		"a live writer":      {func(s *repairtest.Scene, _ kv.Backend) []string { s.Heartbeat(); return nil }, repair.NothingToDo},
		"one that is named":  {func(s *repairtest.Scene, _ kv.Backend) []string { s.Heartbeat(); return []string{s.Failed} }, repair.Refused},
		"an undecided write": {func(s *repairtest.Scene, _ kv.Backend) []string { s.Flink(); return nil }, repair.Refused},
		"one name is wrong":  {func(s *repairtest.Scene, _ kv.Backend) []string { return []string{s.Failed, repairtest.WriteA} }, repair.Refused},
		"done already":       {func(s *repairtest.Scene, _ kv.Backend) []string { s.Replay(repair.Rollback); return []string{s.Failed} }, repair.NothingToDo},
		"the stack is at it": {func(s *repairtest.Scene, items kv.Backend) []string {
			if _, err := dispatch.Acquire(s.T.Context(), items, "s3://lake/orders", "an execution", 1, s.Now); err != nil {
				s.T.Fatal(err)
			}
			return nil
		}, repair.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			s, items := repairtest.NewScene(t, "crashed-writer"), kvtest.NewMemory()
			named := c.stage(s, items)
			o, err := Local{SparkSubmit: "no-such-program", Log: &sparkLog{}, Leases: items}.Run(t.Context(), s.Table(), repair.Rollback, named)
			if err != nil || o.Result != c.want {
				t.Errorf("got %+v and %v, want %s", o, err, c.want)
			}
		})
	}
}

func TestTheLocalJobsTablePath(t *testing.T) {
	for want, location := range map[string]storage.Location{
		"file:///data/my orders": {Path: "/data/my orders"},
		"s3a://lake":             {Scheme: storage.S3, Bucket: "lake"},
	} {
		got := strings.Join(Local{}.arguments("job.py", repair.Clearance{}, config.Settings{Location: location}, time.Time{}), " ")
		if !strings.HasSuffix(got, "--table-path "+want) || strings.Contains(got, s3a) {
			t.Errorf("%s: want the path %s, and no setting of s3a", got, want)
		}
	}
}
