package repair

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/repair/repairtest"
)

func TestVerifyReadsStorage(t *testing.T) {
	const harm Result = "harm"
	crashed := JobEnd{Problem: "The job failed: out of memory."}
	job := func(except ...string) func(*scene, Operation) {
		return func(s *scene, op Operation) { s.replay(op, except...) }
	}
	then := func(more func(*scene)) func(*scene, Operation) {
		return func(s *scene, op Operation) { s.replay(op); more(s) }
	}
	nothing := func(*scene, Operation) {}
	for name, c := range map[string]struct {
		op     Operation
		job    func(*scene, Operation)
		end    JobEnd
		want   Result
		reason string
	}{
		"a real rollback":                {Rollback, job(), JobEnd{}, Repaired, "undid"},
		"the engine lost a finished job": {Rollback, job(), crashed, Repaired, "undid"},
		"success with no effect":         {Rollback, nothing, JobEnd{}, Unverified, "still on the timeline"},
		"a crash":                        {Rollback, nothing, crashed, Failed, "out of memory"},
		"the job refused":                {Rollback, nothing, JobEnd{Refused: true, Problem: "No."}, Refused, "No."},
		"base files stay":                {Rollback, job(".parquet"), JobEnd{}, Unverified, "remain"},
		"no completed rollback":          {Rollback, job(".rollback"), JobEnd{}, Unverified, "No completed rollback"},
		"the write won the race":         {Rollback, func(s *scene, _ Operation) { s.complete() }, JobEnd{Refused: true, Problem: "It completed."}, Refused, "completed"},
		"both won the race":              {Rollback, then((*scene).complete), JobEnd{}, harm, "Write it again"},
		"a commit is lost": {Rollback, then(func(s *scene) {
			commits := s.keys(timelineDir, ".commit")
			for _, key := range s.keys(commits[len(commits)-1][:len(timelineDir)+17], "") {
				s.Delete(key)
			}
		}), JobEnd{}, harm, "was lost"},
		"committed files are lost": {Rollback, then(func(s *scene) {
			for _, key := range s.keys("oslo/", ".parquet") {
				s.Delete(key)
			}
		}), crashed, harm, "new damage"},
		"another version": {Rollback, then(func(s *scene) { s.setProperty("hoodie.table.version", "8") }), JobEnd{}, harm, "from 9 to 8"},
		"indexes dropped": {Rollback, then(func(s *scene) { s.setProperty("hoodie.table.metadata.partitions", "") }), JobEnd{}, harm, "partitions changed"},
		"unreadable":      {Rollback, then(func(s *scene) { s.setProperty("hoodie.table.version", "99") }), JobEnd{}, Unverified, "could not be read"},

		"a real clean":                 {Clean, job(), JobEnd{}, Repaired, "to 0"},
		"no clean":                     {Clean, nothing, JobEnd{}, Unverified, "No new clean"},
		"a clean that deletes nothing": {Clean, job(".parquet"), JobEnd{}, Unverified, "still cleanable"},

		"a real rebuild": {RebuildMetadata, job(), JobEnd{}, Repaired, "is new"},
		"no rebuild":     {RebuildMetadata, nothing, JobEnd{}, Unverified, "still there"},
		"half a rebuild": {RebuildMetadata, func(s *scene, _ Operation) {
			for _, key := range s.keys(hudi.MetadataTableDir, "") {
				s.Delete(key)
			}
		}, crashed, Failed, "could not be shown"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, repairtest.Fixtures[string(c.op)])
			s.settings.RetainCommits = 2
			cleared, refusal := Guard(t.Context(), s.table(), Plan{Operation: c.op, TargetInstants: []string{s.failed}})
			if refusal != nil {
				t.Fatal(refusal)
			}
			c.job(s, c.op)
			got := Verify(t.Context(), s.table(), *cleared, c.end)
			if got.Harm && got.Result == Unverified {
				got.Result = harm
			}
			if got.Result != c.want || !strings.Contains(got.Reason, c.reason) {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.reason)
			}
		})
	}
}

func TestADeadWritersLockIsNoHarmOfTheRollback(t *testing.T) {
	s := newScene(t, repairtest.Fixtures[string(Rollback)])
	s.Put(hudi.LockKey, nil, s.longAgo())
	cleared, refusal := Guard(t.Context(), s.table(), Plan{Operation: Rollback, TargetInstants: []string{s.failed}})
	if refusal != nil {
		t.Fatal(refusal)
	}
	s.replay(Rollback)
	s.Put(hudi.LockKey, nil, s.longAgo())
	if got := Verify(t.Context(), s.table(), *cleared, JobEnd{}); got.Result != Repaired || got.Harm {
		t.Errorf("got %+v", got)
	}
}
