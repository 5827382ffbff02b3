package repair_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/repairtest"
	"hudi-sentinel/internal/report"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func TestGuardOfARollback(t *testing.T) {
	const passes, onWord = "passes", "passes on a person's word"
	liveWriter := func(s *repairtest.Scene) {
		s.Put(repairtest.TimelineDir+s.Now.UTC().Format("20060102150405000")+".commit.requested", nil, s.Now)
	}
	stalledRollback := func(s *repairtest.Scene) { s.Settings.Location = s.StartRollback(s.LongAgo()) }
	for name, c := range map[string]struct {
		stage func(*repairtest.Scene)
		// unnamed is the result for an audit's plan, named for a person who names the write.
		unnamed, named string
	}{
		"an abandoned write":    {func(*repairtest.Scene) {}, passes, passes},
		"a fresh heartbeat":     {(*repairtest.Scene).Heartbeat, repair.RuleNotSafe, repair.RuleNotSafe},
		"it completed":          {(*repairtest.Scene).Complete, repair.RuleNotSafe, repair.RuleNotSafe},
		"it was rolled back":    {func(s *repairtest.Scene) { s.Replay(repair.Rollback) }, repair.RuleNotNeeded, repair.RuleNotNeeded},
		"Flink may recommit it": {(*repairtest.Scene).Flink, repair.RuleNotSafe, onWord},
		"Flink is alive":        {func(s *repairtest.Scene) { s.Flink(); s.Heartbeat() }, repair.RuleNotSafe, repair.RuleNotSafe},
		"Flink, and a savepoint": {func(s *repairtest.Scene) {
			s.Flink()
			s.Put(repairtest.TimelineDir+s.Failed+".savepoint.inflight", nil, s.LongAgo())
		}, repair.RuleNotSafe, repair.RuleNotSafe},
		"Flink, and a strange action": {func(s *repairtest.Scene) {
			s.Flink()
			s.Put(repairtest.TimelineDir+repairtest.WriteA+".teleport.inflight", nil, s.LongAgo())
		}, repair.RuleNotSafe, repair.RuleNotSafe},
		"Flink, and a commit built on it": {func(s *repairtest.Scene) {
			s.Flink()
			later := s.Failed[:14] + "999"
			s.Put(repairtest.TimelineDir+later+"_"+later+".commit", []byte(`{"partitionToWriteStats":{"oslo":[{"prevCommit":"`+s.Failed+`"}]}}`), s.LongAgo())
		}, repair.RuleNotSafe, repair.RuleNotSafe},
		"Flink once wrote here": {func(s *repairtest.Scene) { s.Flink(); s.Settings.Writer = config.WriterSpark }, passes, passes},
		"a fresh data file": {func(s *repairtest.Scene) {
			key := s.Keys("", s.Failed+".parquet")[0]
			s.Put(key, s.Read(key), s.Now)
		}, repair.RuleNotSafe, repair.RuleNotSafe},
		"a damaged table": {func(s *repairtest.Scene) {
			for _, key := range s.Keys("oslo/", ".parquet") {
				if !strings.Contains(key, s.Failed) {
					s.Delete(key)
				}
			}
		}, repair.RuleNotSafe, onWord},
		"local time and no zone": {func(s *repairtest.Scene) {
			s.SetProperty("hoodie.table.timeline.timezone", "LOCAL")
			s.Settings.WriterTimezone = ""
		}, repair.RuleTimezone, repair.RuleTimezone},
		"UTC and no zone": {func(s *repairtest.Scene) {
			s.SetProperty("hoodie.table.timeline.timezone", "UTC")
			s.Settings.WriterTimezone = ""
		}, passes, passes},
		"a pending restore": {func(s *repairtest.Scene) {
			s.Put(repairtest.TimelineDir+s.Failed[:16]+"99.restore.inflight", nil, s.LongAgo())
		}, repair.RuleRestore, repair.RuleRestore},
		"an unknown version": {func(s *repairtest.Scene) { s.SetProperty("hoodie.table.version", "99") }, repair.RuleUnreadable, repair.RuleUnreadable},
		"XTable": {func(s *repairtest.Scene) {
			s.SetProperty("hoodie.populate.meta.fields", "false")
			for _, key := range s.Keys(repairtest.TimelineDir, ".commit") {
				s.Put(key, []byte(`{"partitionToWriteStats":{"oslo":[{"fileId":"a.parquet","path":"oslo/a.parquet_`+key[len(repairtest.TimelineDir):][:17]+`_hudiext"}]}}`), s.LongAgo())
			}
		}, repair.RuleNotHudis, repair.RuleNotHudis},
		"a rollback is running":         {func(s *repairtest.Scene) { s.Settings.Location = s.StartRollback(s.Now) }, repair.RuleBusy, repair.RuleBusy},
		"a rollback stalled":            {stalledRollback, passes, passes},
		"a rollback stalled, on a copy": {func(s *repairtest.Scene) { s.StartRollback(s.LongAgo()) }, repair.RuleForeignPlan, repair.RuleForeignPlan},
		"a rollback stalled at its very end": {func(s *repairtest.Scene) {
			s.Replay(repair.Rollback, ".rollback", ".rollback.inflight", ".rollback.requested")
			stalledRollback(s)
		}, repair.RuleNotSafe, onWord},
		"a rollback's plan is garbled": {func(s *repairtest.Scene) {
			stalledRollback(s)
			key := s.Keys(repairtest.TimelineDir, ".rollback.requested")[0]
			s.Put(key, bytes.Clone(s.Read(key)[:900]), s.LongAgo())
		}, repair.RuleUnreadable, repair.RuleUnreadable},
		"another writer and no lock": {liveWriter, repair.RuleBusy, repair.RuleBusy},
		"another writer and a lock": {func(s *repairtest.Scene) {
			liveWriter(s)
			s.Settings.HoodieProperties = map[string]string{"hoodie.write.lock.provider": "DynamoDBBasedLockProvider"}
		}, passes, passes},
	} {
		t.Run(name, func(t *testing.T) {
			s := repairtest.NewScene(t, "crashed-writer")
			c.stage(s)
			plan := repairtest.RollbackOf(s.Failed)
			for _, want := range []string{c.unnamed, c.named} {
				got := passes
				cleared, refusal := repair.Guard(t.Context(), s.Table(), plan)
				switch {
				case refusal != nil:
					got = refusal.Rule
				case !slices.Equal(cleared.Instants, []string{s.Failed}):
					t.Errorf("cleared %v", cleared.Instants)
				case len(cleared.Named) > 0:
					got = onWord
				}
				if got != want {
					t.Errorf("naming %v: got %q (%+v), want %q", plan.NamedInstants, got, refusal, want)
				}
				plan.NamedInstants = []string{s.Failed}
			}
		})
	}
}

// No instant of a sound table passes, even when named: not a commit, a plan that waits, or a stranger.
func TestGuardPassesNothingOnSoundTables(t *testing.T) {
	for _, fixture := range []string{"sound", "pending-plans-v6", "pending-plans-v9", "rolled-back-v6", "restored-v9", "long-mor-v8"} {
		s := repairtest.NewScene(t, fixture)
		instants := []string{repairtest.WriteA}
		for _, object := range s.Objects(hudi.MetaDir) {
			if name := object.Key[strings.LastIndex(object.Key, "/")+1:]; len(name) > 17 && hudi.IsDigits(name[:17]) {
				instants = append(instants, name[:17])
			}
		}
		plan := repairtest.RollbackOf(slices.Compact(slices.Sorted(slices.Values(instants)))...)
		plan.NamedInstants = plan.TargetInstants
		if cleared, refusal := repair.Guard(t.Context(), s.Table(), plan); refusal == nil || refusal.Rule != repair.RuleNotSafe {
			t.Errorf("%s: cleared %+v, refusal %+v", fixture, cleared, refusal)
		}
	}
}

func TestGuardRefusesWhatItCannotRead(t *testing.T) {
	for _, prefix := range []string{hudi.HeartbeatDir, hudi.MarkerDir, repairtest.TimelineDir, hudi.PropertiesKey, ""} {
		s := repairtest.NewScene(t, "crashed-writer")
		table := s.Table()
		table.Store = storagetest.Failing(s.Memory, prefix, storage.ErrAccessDenied)
		if _, refusal := repair.Guard(t.Context(), table, repairtest.RollbackOf(s.Failed)); refusal == nil {
			t.Errorf("passed without reading %q", prefix)
		}
	}
}

// Whichever of the guard's reads a commit lands before, the guard sees it if it lists the timeline again at all.
func TestGuardSeesACommitThatLandsWhileItReads(t *testing.T) {
	counted := repairtest.NewScene(t, "crashed-writer")
	counter, table := storagetest.Count(counted.Memory), counted.Table()
	table.Store = counter
	repair.Guard(t.Context(), table, repairtest.RollbackOf(counted.Failed))
	listings := 0
	for _, call := range counter.Calls() {
		if call.Key == repairtest.TimelineDir {
			listings++
		}
	}
	if listings < 2 {
		t.Fatalf("the guard listed the timeline %d times", listings)
	}
	for moment := range listings {
		s, seen := repairtest.NewScene(t, "crashed-writer"), 0
		table := s.Table()
		table.Store = storagetest.Intercept(s.Memory, func(call storagetest.Call) error {
			if call.Key == repairtest.TimelineDir {
				if seen++; seen == moment+1 {
					s.Complete()
				}
			}
			return nil
		})
		if _, refusal := repair.Guard(t.Context(), table, repairtest.RollbackOf(s.Failed)); refusal == nil {
			t.Errorf("passed a write that completed before listing %d", moment+1)
		}
	}
}

func TestGuardOfCleansAndRebuilds(t *testing.T) {
	retain := func(commits int) func(*repairtest.Scene) {
		return func(s *repairtest.Scene) { s.Settings.RetainCommits = commits }
	}
	for name, c := range map[string]struct {
		op      repair.Operation
		fixture string
		stage   func(*repairtest.Scene)
		want    string
	}{
		"a set retention":       {repair.Clean, "cleaner-behind", retain(2), ""},
		"an inferred retention": {repair.Clean, "cleaner-behind", retain(0), repair.RuleNoRetention},
		"nothing to clean":      {repair.Clean, "cleaner-behind", retain(100), repair.RuleNotNeeded},
		"a clean of a damaged table": {repair.Clean, "cleaner-behind", func(s *repairtest.Scene) {
			retain(2)(s)
			for _, key := range s.Keys("oslo/", ".parquet") {
				s.Delete(key)
			}
		}, repair.RuleDamaged},
		"a rebuild":                {repair.RebuildMetadata, "sound", retain(0), ""},
		"a rebuild beside a write": {repair.RebuildMetadata, "crashed-writer", retain(0), repair.RuleBusy},
		"a rebuild beside plans":   {repair.RebuildMetadata, "pending-plans-v9", retain(0), ""},
		"the same on version 6":    {repair.RebuildMetadata, "pending-plans-v6", retain(0), repair.RuleBusy},
		"a rebuild over a lost timeline": {repair.RebuildMetadata, "sound", func(s *repairtest.Scene) {
			for _, key := range s.Keys(repairtest.TimelineDir, "") {
				s.Delete(key)
			}
		}, repair.RuleDamaged},
		"a rebuild while live files are missing": {repair.RebuildMetadata, "sound", func(s *repairtest.Scene) {
			for _, key := range s.Keys("lima/", ".parquet") {
				s.Delete(key)
			}
		}, repair.RuleDamaged},
		"a rebuild over orphans": {repair.RebuildMetadata, "crashed-writer", func(s *repairtest.Scene) {
			for _, key := range s.Keys(repairtest.TimelineDir+s.Failed, "") {
				s.Delete(key)
			}
		}, repair.RuleDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			s := repairtest.NewScene(t, c.fixture)
			c.stage(s)
			_, refusal := repair.Guard(t.Context(), s.Table(), repair.Plan{Operation: c.op})
			if refusal == nil && c.want != "" || refusal != nil && refusal.Rule != c.want {
				t.Errorf("got %+v, want %q", refusal, c.want)
			}
		})
	}
}

func TestAPrintedCommandVouchesForNothingThatHappensLater(t *testing.T) {
	s := repairtest.NewScene(t, "crashed-writer")
	prepare := func(named []string, others ...string) repair.Preview {
		preview, err := repair.Prepare(t.Context(), s.Table(), repair.Rollback, named, others...)
		if err != nil {
			t.Fatal(err)
		}
		return preview
	}
	command := func(p repair.Preview) string {
		return repair.Command(repair.Rollback, p.Plan.TargetInstants, p.Plan.NamedInstants, s.Settings)
	}
	if got := command(prepare(nil)); !strings.Contains(got, " --only "+s.Failed) || strings.Contains(got, "--instant") {
		t.Errorf("the command for a safe write is %s", got)
	}
	if picked := prepare(nil, s.Failed); picked.Refusal != nil {
		t.Errorf("a safe write that was picked is refused: %+v", picked.Refusal)
	}
	for _, key := range s.Keys("", ".parquet") {
		if !strings.HasPrefix(key, hudi.MetaDir) && !strings.Contains(key, s.Failed) {
			s.Delete(key)
		}
	}
	if picked := prepare(nil, s.Failed); picked.Refusal == nil || !strings.Contains(picked.Refusal.Reason, "other damage") {
		t.Errorf("on a table that has since lost files, the refusal is %+v", picked.Refusal)
	}
	if got := command(prepare([]string{s.Failed})); !strings.Contains(got, " --instant "+s.Failed) {
		t.Errorf("the command for a write that a person named is %s", got)
	}
}

func TestNoCleanTakesTheOlderVersionOfAFileThatIsKnownToBeCorrupt(t *testing.T) {
	for damaged, want := range map[bool]string{true: repair.RuleDamaged, false: ""} {
		s := repairtest.NewScene(t, "cleaner-behind")
		s.Settings.RetainCommits, s.Settings.VerifyMB = 2, 0.000001 // the guard's own reading reaches one file
		keys := s.Keys("oslo/", ".parquet")
		for _, key := range keys {
			data := s.Read(key)
			if damaged {
				clear(data)
			}
			s.Put(key, data, s.LongAgo().AddDate(-1, 0, 0))
		}
		table := s.Table()
		if _, refusal := repair.Guard(t.Context(), table, repair.Plan{Operation: repair.Clean}); refusal != nil {
			t.Fatalf("the guard found it alone: %+v", refusal)
		}
		table.Stored = []report.Finding{{Code: report.CodeCorruptFile, Paths: keys}}
		if _, refusal := repair.Guard(t.Context(), table, repair.Plan{Operation: repair.Clean}); refusal == nil && want != "" || refusal != nil && refusal.Rule != want {
			t.Errorf("damaged %v: got %+v, want %q", damaged, refusal, want)
		}
	}
}
