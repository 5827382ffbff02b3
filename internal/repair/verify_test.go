package repair_test

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/repair/repairtest"
)

func TestVerifyReadsStorage(t *testing.T) {
	const harm repair.Result = "harm"
	crashed := repair.JobEnd{Problem: "The job failed: out of memory."}
	job := func(except ...string) func(*repairtest.Scene, repair.Operation) {
		return func(s *repairtest.Scene, op repair.Operation) { s.Replay(op, except...) }
	}
	then := func(more func(*repairtest.Scene)) func(*repairtest.Scene, repair.Operation) {
		return func(s *repairtest.Scene, op repair.Operation) { s.Replay(op); more(s) }
	}
	nothing := func(*repairtest.Scene, repair.Operation) {}
	for name, c := range map[string]struct {
		op     repair.Operation
		job    func(*repairtest.Scene, repair.Operation)
		end    repair.JobEnd
		want   repair.Result
		reason string
	}{
		"a real rollback":                {repair.Rollback, job(), repair.JobEnd{}, repair.Repaired, "undid"},
		"the engine lost a finished job": {repair.Rollback, job(), crashed, repair.Repaired, "undid"},
		"success with no effect":         {repair.Rollback, nothing, repair.JobEnd{}, repair.Unverified, "still on the timeline"},
		"a crash":                        {repair.Rollback, nothing, crashed, repair.Failed, "out of memory"},
		"the job refused":                {repair.Rollback, nothing, repair.JobEnd{Refused: true, Problem: "No."}, repair.Refused, "No."},
		"base files stay":                {repair.Rollback, job(".parquet"), repair.JobEnd{}, repair.Unverified, "remain"},
		"no completed rollback":          {repair.Rollback, job(".rollback"), repair.JobEnd{}, repair.Unverified, "No completed rollback"},
		"the write won the race":         {repair.Rollback, func(s *repairtest.Scene, _ repair.Operation) { s.Complete() }, repair.JobEnd{Refused: true, Problem: "It completed."}, repair.Refused, "completed"},
		"both won the race":              {repair.Rollback, then((*repairtest.Scene).Complete), repair.JobEnd{}, harm, "Write it again"},
		"a commit is lost": {repair.Rollback, then(func(s *repairtest.Scene) {
			commits := s.Keys(repairtest.TimelineDir, ".commit")
			for _, key := range s.Keys(commits[len(commits)-1][:len(repairtest.TimelineDir)+17], "") {
				s.Delete(key)
			}
		}), repair.JobEnd{}, harm, "was lost"},
		"committed files are lost": {repair.Rollback, then(func(s *repairtest.Scene) {
			for _, key := range s.Keys("oslo/", ".parquet") {
				s.Delete(key)
			}
		}), crashed, harm, "new damage"},
		"another version": {repair.Rollback, then(func(s *repairtest.Scene) { s.SetProperty("hoodie.table.version", "8") }), repair.JobEnd{}, harm, "from 9 to 8"},
		"indexes dropped": {repair.Rollback, then(func(s *repairtest.Scene) { s.SetProperty("hoodie.table.metadata.partitions", "") }), repair.JobEnd{}, harm, "partitions changed"},
		"unreadable":      {repair.Rollback, then(func(s *repairtest.Scene) { s.SetProperty("hoodie.table.version", "99") }), repair.JobEnd{}, repair.Unverified, "could not be read"},

		"a real clean":                 {repair.Clean, job(), repair.JobEnd{}, repair.Repaired, "to 0"},
		"no clean":                     {repair.Clean, nothing, repair.JobEnd{}, repair.Unverified, "No new clean"},
		"a clean that deletes nothing": {repair.Clean, job(".parquet"), repair.JobEnd{}, repair.Unverified, "still cleanable"},

		"a real rebuild": {repair.RebuildMetadata, job(), repair.JobEnd{}, repair.Repaired, "is new"},
		"no rebuild":     {repair.RebuildMetadata, nothing, repair.JobEnd{}, repair.Unverified, "still there"},
		"half a rebuild": {repair.RebuildMetadata, func(s *repairtest.Scene, _ repair.Operation) {
			for _, key := range s.Keys(hudi.MetadataTableDir, "") {
				s.Delete(key)
			}
		}, crashed, repair.Failed, "could not be shown"},
	} {
		t.Run(name, func(t *testing.T) {
			s := repairtest.NewScene(t, repairtest.Fixtures[string(c.op)])
			s.Settings.RetainCommits = 2
			cleared, refusal := repair.Guard(t.Context(), s.Table(), repair.Plan{Operation: c.op, TargetInstants: []string{s.Failed}})
			if refusal != nil {
				t.Fatal(refusal)
			}
			c.job(s, c.op)
			got := repair.Verify(t.Context(), s.Table(), *cleared, c.end)
			if got.Harm && got.Result == repair.Unverified {
				got.Result = harm
			}
			if got.Result != c.want || !strings.Contains(got.Reason, c.reason) {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.reason)
			}
		})
	}
}

func TestADeadWritersLockIsNoHarmOfTheRollback(t *testing.T) {
	s := repairtest.NewScene(t, repairtest.Fixtures[string(repair.Rollback)])
	s.Put(hudi.LockKey, nil, s.LongAgo())
	cleared, refusal := repair.Guard(t.Context(), s.Table(), repair.Plan{Operation: repair.Rollback, TargetInstants: []string{s.Failed}})
	if refusal != nil {
		t.Fatal(refusal)
	}
	s.Replay(repair.Rollback)
	s.Put(hudi.LockKey, nil, s.LongAgo())
	if got := repair.Verify(t.Context(), s.Table(), *cleared, repair.JobEnd{}); got.Result != repair.Repaired || got.Harm {
		t.Errorf("got %+v", got)
	}
}
