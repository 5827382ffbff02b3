package repair_test

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/repairtest"
)

// planScene is a table on which a compaction and a clustering wait.
type planScene struct {
	*repairtest.Scene
	instant string
	// requested is the key of the plan.
	requested string
}

func newPlanScene(t *testing.T, fixture, action string) planScene {
	s := planScene{Scene: repairtest.NewScene(t, fixture)}
	keys := slices.DeleteFunc(s.Keys(hudi.MetaDir, "."+action+".requested"), func(key string) bool { return strings.HasPrefix(key, hudi.MetadataTableDir) })
	s.requested = keys[0]
	s.instant = path.Base(s.requested)[:17]
	return s
}

func (s planScene) begin(at time.Time) {
	s.Put(strings.TrimSuffix(s.requested, "requested")+"inflight", nil, at)
}

// log is one that the compaction reads.
func (s planScene) log() string {
	return slices.MinFunc(slices.DeleteFunc(s.Keys("lima/.", ""), func(key string) bool { return !strings.Contains(key, ".log.") }), strings.Compare)
}

func TestGuardOfAService(t *testing.T) {
	const unasked, asks = "runs unasked", "asks a person"
	overdue := func(s planScene) { s.Settings.MaxPlanWaitHours = 1 }
	property := func(name, value string) func(planScene) {
		return func(s planScene) { s.SetProperty(name, value) }
	}
	for name, c := range map[string]struct {
		stage func(planScene)
		want  string
	}{
		"a plan that may still wait": {func(planScene) {}, asks},
		"an overdue plan":            {overdue, unasked},
		"an attempt that stopped":    {func(s planScene) { s.begin(s.LongAgo()) }, asks},
		"the same, with approval never": {func(s planScene) {
			s.begin(s.LongAgo())
			s.Settings.RollbackApproval = config.ApprovalNever
		}, unasked},
		"an attempt that is running": {func(s planScene) { s.begin(s.Now) }, repair.RuleNotSafe},
		"one whose only sign is a marker": {func(s planScene) {
			s.begin(s.LongAgo())
			s.Put(hudi.MarkerDir+s.instant+"/MARKERS0", nil, s.Now)
		}, repair.RuleNotSafe},
		"a missing log":   {func(s planScene) { s.Delete(s.log()) }, repair.RuleDamaged},
		"a truncated log": {func(s planScene) { s.Put(s.log(), s.Read(s.log())[:50], s.LongAgo()) }, repair.RuleDamaged},
		"garbage in a log, with contents off": {func(s planScene) {
			s.Settings.VerifyMB = 0
			s.Put(s.log(), make([]byte, len(s.Read(s.log()))), s.LongAgo())
		}, repair.RuleDamaged},
		"a writer and no lock": {func(s planScene) {
			s.Put(path.Dir(s.requested)+"/"+s.Now.UTC().Format("20060102150405000")+".deltacommit.requested", nil, s.Now)
		}, repair.RuleBusy},
		"Flink":                 {func(s planScene) { s.Flink() }, repair.RuleNeedsWriter},
		"Flink once wrote here": {func(s planScene) { s.Flink(); s.Settings.Writer = config.WriterSpark }, asks},
		"its own payload":       {property("hoodie.compaction.payload.class", "com.example.SumPayload"), repair.RuleNeedsWriter},
		"a payload of Hudi's":   {property("hoodie.compaction.payload.class", "org.apache.hudi.common.model.EventTimeAvroPayload"), asks},
		"its own merger":        {property("hoodie.record.merge.strategy.id", "1897ef5f-18bc-4557-939c-9d6a8afd1519"), repair.RuleNeedsWriter},
		"dropped columns":       {property("hoodie.datasource.write.drop.partition.columns", "true"), repair.RuleNeedsWriter},
	} {
		for _, plan := range []struct {
			op              repair.Operation
			fixture, action string
		}{
			{repair.Compact, "pending-plans-v9", "compaction"}, {repair.Compact, "pending-plans-v6", "compaction"},
			{repair.Cluster, "pending-plans-v9", "clustering"}, {repair.Cluster, "pending-plans-v6", "replacecommit"},
		} {
			t.Run(name+"/"+plan.fixture+"/"+plan.action, func(t *testing.T) {
				s := newPlanScene(t, plan.fixture, plan.action)
				s.Settings.TriggerServiceFlow = true
				c.stage(s)
				preview, err := repair.Prepare(t.Context(), s.Table(), plan.op, nil, s.instant)
				var got string
				switch {
				case err != nil:
					t.Fatal(err)
				case preview.Refusal != nil:
					got = preview.Refusal.Rule
				case !slices.Equal(preview.Cleared.Instants, []string{s.instant}):
					t.Fatalf("cleared %v", preview.Cleared.Instants)
				case preview.Cleared.WhyApprove(s.Settings) == "":
					got = unasked
				default:
					got = asks
				}
				if got != c.want {
					t.Errorf("got %q (%+v), want %q", got, preview.Refusal, c.want)
				}
			})
		}
	}
}

func TestAServiceTakesOnlyItsOwnPlans(t *testing.T) {
	compaction := newPlanScene(t, "pending-plans-v9", "compaction")
	crashed := repairtest.NewScene(t, "crashed-writer")
	for name, c := range map[string]struct {
		scene *repairtest.Scene
		op    repair.Operation
		only  []string
		want  string
	}{
		"the other kind's plan": {compaction.Scene, repair.Cluster, []string{compaction.instant}, repair.RuleNotSafe},
		"a failed write":        {crashed, repair.Compact, []string{crashed.Failed}, repair.RuleNotSafe},
		"no plan":               {crashed, repair.Compact, nil, repair.RuleNotNeeded},
	} {
		if preview, err := repair.Prepare(t.Context(), c.scene.Table(), c.op, nil, c.only...); err != nil || preview.Refusal == nil || preview.Refusal.Rule != c.want {
			t.Errorf("%s: got %+v and %v", name, preview.Refusal, err)
		}
	}
}

func TestVerifyingACompaction(t *testing.T) {
	const harm repair.Result = "harm"
	for name, c := range map[string]struct {
		job    func(planScene)
		want   repair.Result
		reason string
	}{
		"a real compaction": {func(s planScene) { s.Replay(repair.Compact) }, repair.Repaired, "completed with 1 file"},
		"a retry, which a rollback names": {func(s planScene) {
			s.Replay(repair.Compact)
			failed := repairtest.NewScene(t, "crashed-writer").Failed
			for key, data := range repairtest.Recorded(t, string(repair.Rollback)).Written {
				if strings.HasPrefix(key, repairtest.TimelineDir) && strings.HasSuffix(key, ".rollback") {
					at := s.Now.Add(-time.Hour).UTC().Format("20060102150405000")
					s.Put(repairtest.TimelineDir+at+"_"+at+".rollback", bytes.ReplaceAll(data, []byte(failed), []byte(s.instant)), s.Now)
				}
			}
		}, repair.Repaired, "completed"},
		"success with no effect": {func(planScene) {}, repair.Unverified, "has not completed"},
		"its file is gone":       {func(s planScene) { s.Replay(repair.Compact, ".parquet") }, harm, "new damage"},
		"a file of another attempt": {func(s planScene) {
			s.Replay(repair.Compact)
			s.Put("lima/other-0_0-1-1_"+s.instant+".parquet", []byte("PAR1"), s.Now)
		}, harm, "another attempt"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPlanScene(t, repairtest.Fixtures[string(repair.Compact)], "compaction")
			cleared, refusal := repair.Guard(t.Context(), s.Table(), repair.Plan{Operation: repair.Compact, TargetInstants: []string{s.instant}})
			if refusal != nil {
				t.Fatal(refusal)
			}
			c.job(s)
			got := repair.Verify(t.Context(), s.Table(), *cleared, repair.JobEnd{})
			if got.Harm {
				got.Result = harm
			}
			if got.Result != c.want || !strings.Contains(got.Reason, c.reason) {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.reason)
			}
		})
	}
}

func TestACorruptFileIsHarmOnlyIfItIsNew(t *testing.T) {
	for name, c := range map[string]struct {
		readAll, written, harm bool
	}{
		"the guard had read it":      {readAll: true, harm: true},
		"the guard did not reach it": {},
		"the job wrote it":           {written: true, harm: true},
	} {
		s := newPlanScene(t, repairtest.Fixtures[string(repair.Compact)], "compaction")
		cleared, refusal := repair.Guard(t.Context(), s.Table(), repair.Plan{Operation: repair.Compact, TargetInstants: []string{s.instant}})
		if refusal != nil || !cleared.Before.ReadAll {
			t.Fatalf("cleared %+v, refusal %+v", cleared, refusal)
		}
		cleared.Before.ReadAll = c.readAll
		s.Replay(repair.Compact)
		key := s.Keys("oslo/", ".parquet")[0]
		if c.written {
			key = s.Keys("lima/", s.instant+".parquet")[0]
		}
		s.Put(key, make([]byte, len(s.Read(key))), s.LongAgo())
		if got := repair.Verify(t.Context(), s.Table(), *cleared, repair.JobEnd{}); got.Harm != c.harm || (got.Result == repair.Repaired) == c.harm {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
