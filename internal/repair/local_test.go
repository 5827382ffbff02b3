package repair

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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
		want   Result
		reason string
	}{
		"done":          {`0 {"outcome":"done","reason":"rolled back"}`, true, Repaired, "undid"},
		"done, it says": {`0 {"outcome":"done","reason":"rolled back"}`, false, Unverified, "still on the timeline"},
		"refused":       {`4 {"outcome":"refused","reason":"it would upgrade"}`, false, Refused, "it would upgrade"},
		"failed":        {`1 {"outcome":"failed","reason":"no Hudi"}`, false, Failed, "no Hudi"},
		"killed":        {`137 Killed`, false, Failed, "137"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(sparkScript, c.spark)
			s, log, items := newScene(t, "crashed-writer"), &sparkLog{}, kvtest.NewMemory()
			leased := func() bool {
				l, _, _ := leasesFormat.Load(t.Context(), items, leasesKey)
				return len(l.Held) > 0
			}
			log.running = func() {
				if !leased() {
					t.Error("the job runs without the lease")
				}
				if c.works {
					s.replay(Rollback)
				}
			}
			o, err := Local{SparkSubmit: os.Args[0], HudiBundle: "hudi.jar", Log: log, Leases: items}.Run(t.Context(), s.table(), Rollback, nil)
			if err != nil || o.Result != c.want || !strings.Contains(o.Reason, c.reason) || leased() {
				t.Errorf("got %+v and %v; still leased: %v", o, err, leased())
			}
			for _, want := range []string{"--jars hudi.jar", "--instants " + s.failed, "--table-path s3a://lake/orders", `"""Roll b`} {
				if !strings.Contains(log.String(), want) {
					t.Errorf("spark-submit did not get %s", want)
				}
			}
		})
	}
}

func TestLocalRepairStartsNoJobUnlessCleared(t *testing.T) {
	for name, c := range map[string]struct {
		stage func(*scene, kv.Backend) (named []string)
		want  Result
	}{
		"a live writer":      {func(s *scene, _ kv.Backend) []string { s.heartbeat(); return nil }, NothingToDo},
		"one that is named":  {func(s *scene, _ kv.Backend) []string { s.heartbeat(); return []string{s.failed} }, Refused},
		"an undecided write": {func(s *scene, _ kv.Backend) []string { s.flink(); return nil }, Refused},
		"one name is wrong":  {func(s *scene, _ kv.Backend) []string { return []string{s.failed, writeA} }, Refused},
		"done already":       {func(s *scene, _ kv.Backend) []string { s.replay(Rollback); return []string{s.failed} }, NothingToDo},
		"the stack is at it": {func(s *scene, items kv.Backend) []string {
			if _, err := acquire(s.t.Context(), items, "s3://lake/orders", "an execution", 1, s.now); err != nil {
				s.t.Fatal(err)
			}
			return nil
		}, Refused},
	} {
		t.Run(name, func(t *testing.T) {
			s, items := newScene(t, "crashed-writer"), kvtest.NewMemory()
			named := c.stage(s, items)
			o, err := Local{SparkSubmit: "no-such-program", Log: &sparkLog{}, Leases: items}.Run(t.Context(), s.table(), Rollback, named)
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
		got := strings.Join(Local{}.arguments("job.py", Clearance{}, config.Settings{Location: location}, time.Time{}), " ")
		if !strings.HasSuffix(got, "--table-path "+want) || strings.Contains(got, s3a) {
			t.Errorf("%s: want the path %s, and no setting of s3a", got, want)
		}
	}
}
