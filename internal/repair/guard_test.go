package repair

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func TestGuardOfARollback(t *testing.T) {
	const passes, onWord = "passes", "passes on a person's word"
	liveWriter := func(s *scene) {
		s.Put(timelineDir+s.now.UTC().Format("20060102150405000")+".commit.requested", nil, s.now)
	}
	stalledRollback := func(s *scene) { s.settings.Location = s.startRollback(s.longAgo()) }
	for name, c := range map[string]struct {
		stage func(*scene)
		// unnamed is the result for an audit's plan, named for a person who names the write.
		unnamed, named string
	}{
		"an abandoned write":          {func(*scene) {}, passes, passes},
		"a fresh heartbeat":           {(*scene).heartbeat, RuleNotSafe, RuleNotSafe},
		"it completed":                {(*scene).complete, RuleNotSafe, RuleNotSafe},
		"it was rolled back":          {func(s *scene) { s.replay(Rollback) }, RuleNotNeeded, RuleNotNeeded},
		"Flink may recommit it":       {(*scene).flink, RuleNotSafe, onWord},
		"Flink is alive":              {func(s *scene) { s.flink(); s.heartbeat() }, RuleNotSafe, RuleNotSafe},
		"Flink, and a savepoint":      {func(s *scene) { s.flink(); s.Put(timelineDir+s.failed+".savepoint.inflight", nil, s.longAgo()) }, RuleNotSafe, RuleNotSafe},
		"Flink, and a strange action": {func(s *scene) { s.flink(); s.Put(timelineDir+writeA+".teleport.inflight", nil, s.longAgo()) }, RuleNotSafe, RuleNotSafe},
		"Flink, and a commit built on it": {func(s *scene) {
			s.flink()
			later := s.failed[:14] + "999"
			s.Put(timelineDir+later+"_"+later+".commit", []byte(`{"partitionToWriteStats":{"oslo":[{"prevCommit":"`+s.failed+`"}]}}`), s.longAgo())
		}, RuleNotSafe, RuleNotSafe},
		"Flink once wrote here": {func(s *scene) { s.flink(); s.settings.Writer = config.WriterSpark }, passes, passes},
		"a fresh data file": {func(s *scene) {
			key := s.keys("", s.failed+".parquet")[0]
			s.Put(key, s.read(key), s.now)
		}, RuleNotSafe, RuleNotSafe},
		"a damaged table": {func(s *scene) {
			for _, key := range s.keys("oslo/", ".parquet") {
				if !strings.Contains(key, s.failed) {
					s.Delete(key)
				}
			}
		}, RuleNotSafe, onWord},
		"local time and no zone": {func(s *scene) {
			s.setProperty("hoodie.table.timeline.timezone", "LOCAL")
			s.settings.WriterTimezone = ""
		}, RuleTimezone, RuleTimezone},
		"UTC and no zone": {func(s *scene) {
			s.setProperty("hoodie.table.timeline.timezone", "UTC")
			s.settings.WriterTimezone = ""
		}, passes, passes},
		"a pending restore":  {func(s *scene) { s.Put(timelineDir+s.failed[:16]+"99.restore.inflight", nil, s.longAgo()) }, RuleRestore, RuleRestore},
		"an unknown version": {func(s *scene) { s.setProperty("hoodie.table.version", "99") }, RuleUnreadable, RuleUnreadable},
		"XTable": {func(s *scene) {
			s.setProperty("hoodie.populate.meta.fields", "false")
			for _, key := range s.keys(timelineDir, ".commit") {
				s.Put(key, []byte(`{"partitionToWriteStats":{"oslo":[{"fileId":"a.parquet","path":"oslo/a.parquet_`+key[len(timelineDir):][:17]+`_hudiext"}]}}`), s.longAgo())
			}
		}, RuleNotHudis, RuleNotHudis},
		"a rollback is running":         {func(s *scene) { s.settings.Location = s.startRollback(s.now) }, RuleBusy, RuleBusy},
		"a rollback stalled":            {stalledRollback, passes, passes},
		"a rollback stalled, on a copy": {func(s *scene) { s.startRollback(s.longAgo()) }, RuleForeignPlan, RuleForeignPlan},
		"a rollback stalled at its very end": {func(s *scene) {
			s.replay(Rollback, ".rollback", ".rollback.inflight", ".rollback.requested")
			stalledRollback(s)
		}, RuleNotSafe, onWord},
		"a rollback's plan is garbled": {func(s *scene) {
			stalledRollback(s)
			key := s.keys(timelineDir, ".rollback.requested")[0]
			s.Put(key, bytes.Clone(s.read(key)[:900]), s.longAgo())
		}, RuleUnreadable, RuleUnreadable},
		"another writer and no lock": {liveWriter, RuleBusy, RuleBusy},
		"another writer and a lock": {func(s *scene) {
			liveWriter(s)
			s.settings.HoodieProperties = map[string]string{"hoodie.write.lock.provider": "DynamoDBBasedLockProvider"}
		}, passes, passes},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "crashed-writer")
			c.stage(s)
			plan := rollbackOf(s.failed)
			for _, want := range []string{c.unnamed, c.named} {
				got := passes
				cleared, refusal := Guard(t.Context(), s.table(), plan)
				switch {
				case refusal != nil:
					got = refusal.Rule
				case !slices.Equal(cleared.Instants, []string{s.failed}):
					t.Errorf("cleared %v", cleared.Instants)
				case len(cleared.Named) > 0:
					got = onWord
				}
				if got != want {
					t.Errorf("naming %v: got %q (%+v), want %q", plan.NamedInstants, got, refusal, want)
				}
				plan.NamedInstants = []string{s.failed}
			}
		})
	}
}

// No instant of a sound table passes, even when named: not a commit, a plan that waits, or a stranger.
func TestGuardPassesNothingOnSoundTables(t *testing.T) {
	for _, fixture := range []string{"sound", "pending-plans-v6", "pending-plans-v9", "rolled-back-v6", "restored-v9", "long-mor-v8"} {
		s := newScene(t, fixture)
		instants := []string{writeA}
		for _, object := range s.Objects(hudi.MetaDir) {
			if name := object.Key[strings.LastIndex(object.Key, "/")+1:]; len(name) > 17 && hudi.IsDigits(name[:17]) {
				instants = append(instants, name[:17])
			}
		}
		plan := rollbackOf(sortedSet(instants)...)
		plan.NamedInstants = plan.TargetInstants
		if cleared, refusal := Guard(t.Context(), s.table(), plan); refusal == nil || refusal.Rule != RuleNotSafe {
			t.Errorf("%s: cleared %+v, refusal %+v", fixture, cleared, refusal)
		}
	}
}

func TestGuardRefusesWhatItCannotRead(t *testing.T) {
	for _, prefix := range []string{hudi.HeartbeatDir, hudi.MarkerDir, timelineDir, hudi.PropertiesKey, ""} {
		s := newScene(t, "crashed-writer")
		table := s.table()
		table.Store = storagetest.Failing(s.Memory, prefix, storage.ErrAccessDenied)
		if _, refusal := Guard(t.Context(), table, rollbackOf(s.failed)); refusal == nil {
			t.Errorf("passed without reading %q", prefix)
		}
	}
}

// Whichever of the guard's reads a commit lands before, the guard sees it if it lists the timeline again at all.
func TestGuardSeesACommitThatLandsWhileItReads(t *testing.T) {
	counted := newScene(t, "crashed-writer")
	counter, table := storagetest.Count(counted.Memory), counted.table()
	table.Store = counter
	Guard(t.Context(), table, rollbackOf(counted.failed))
	listings := 0
	for _, call := range counter.Calls() {
		if call.Key == timelineDir {
			listings++
		}
	}
	if listings < 2 {
		t.Fatalf("the guard listed the timeline %d times", listings)
	}
	for moment := range listings {
		s, seen := newScene(t, "crashed-writer"), 0
		table := s.table()
		table.Store = storagetest.Intercept(s.Memory, func(call storagetest.Call) error {
			if call.Key == timelineDir {
				if seen++; seen == moment+1 {
					s.complete()
				}
			}
			return nil
		})
		if _, refusal := Guard(t.Context(), table, rollbackOf(s.failed)); refusal == nil {
			t.Errorf("passed a write that completed before listing %d", moment+1)
		}
	}
}

func TestGuardOfCleansAndRebuilds(t *testing.T) {
	retain := func(commits int) func(*scene) { return func(s *scene) { s.settings.RetainCommits = commits } }
	for name, c := range map[string]struct {
		op      Operation
		fixture string
		stage   func(*scene)
		want    string
	}{
		"a set retention":       {Clean, "cleaner-behind", retain(2), ""},
		"an inferred retention": {Clean, "cleaner-behind", retain(0), RuleNoRetention},
		"nothing to clean":      {Clean, "cleaner-behind", retain(100), RuleNotNeeded},
		"a clean of a damaged table": {Clean, "cleaner-behind", func(s *scene) {
			retain(2)(s)
			for _, key := range s.keys("oslo/", ".parquet") {
				s.Delete(key)
			}
		}, RuleDamaged},
		"a rebuild":                {RebuildMetadata, "sound", retain(0), ""},
		"a rebuild beside a write": {RebuildMetadata, "crashed-writer", retain(0), RuleBusy},
		"a rebuild beside plans":   {RebuildMetadata, "pending-plans-v9", retain(0), ""},
		"the same on version 6":    {RebuildMetadata, "pending-plans-v6", retain(0), RuleBusy},
		"a rebuild over a lost timeline": {RebuildMetadata, "sound", func(s *scene) {
			for _, key := range s.keys(timelineDir, "") {
				s.Delete(key)
			}
		}, RuleDamaged},
		"a rebuild over orphans": {RebuildMetadata, "crashed-writer", func(s *scene) {
			for _, key := range s.keys(timelineDir+s.failed, "") {
				s.Delete(key)
			}
		}, RuleDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.fixture)
			c.stage(s)
			_, refusal := Guard(t.Context(), s.table(), Plan{Operation: c.op})
			if refusal == nil && c.want != "" || refusal != nil && refusal.Rule != c.want {
				t.Errorf("got %+v, want %q", refusal, c.want)
			}
		})
	}
}

func TestAPrintedCommandVouchesForNothingThatHappensLater(t *testing.T) {
	s := newScene(t, "crashed-writer")
	prepare := func(named []string, others ...string) Preview {
		preview, err := Prepare(t.Context(), s.table(), Rollback, named, others...)
		if err != nil {
			t.Fatal(err)
		}
		return preview
	}
	command := func(p Preview) string {
		return Command(Rollback, p.Plan.TargetInstants, p.Plan.NamedInstants, s.settings)
	}
	if got := command(prepare(nil)); !strings.Contains(got, " --only "+s.failed) || strings.Contains(got, "--instant") {
		t.Errorf("the command for a safe write is %s", got)
	}
	if picked := prepare(nil, s.failed); picked.Refusal != nil {
		t.Errorf("a safe write that was picked is refused: %+v", picked.Refusal)
	}
	for _, key := range s.keys("", ".parquet") {
		if !strings.HasPrefix(key, hudi.MetaDir) && !strings.Contains(key, s.failed) {
			s.Delete(key)
		}
	}
	if picked := prepare(nil, s.failed); picked.Refusal == nil || !strings.Contains(picked.Refusal.Reason, "other damage") {
		t.Errorf("on a table that has since lost files, the refusal is %+v", picked.Refusal)
	}
	if got := command(prepare([]string{s.failed})); !strings.Contains(got, " --instant "+s.failed) {
		t.Errorf("the command for a write that a person named is %s", got)
	}
}
