package repair_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/repairtest"

	"hudi-sentinel/internal/storage/storagetest"
)

func TestACrashAtAnyReadIsARefusalOrAnUnverifiedRepair(t *testing.T) {
	s := repairtest.NewScene(t, "crashed-writer")
	s.Settings.Location = s.StartRollback(s.LongAgo())
	for n := int32(1); ; n++ {
		var calls atomic.Int32
		table := s.Table()
		table.Store = storagetest.Intercept(s.Memory, func(storagetest.Call) error {
			if calls.Add(1) == n {
				panic("a decoder's bug")
			}
			return nil
		})
		_, refusal := repair.Guard(t.Context(), table, repairtest.RollbackOf(s.Failed))
		if calls.Load() < n {
			if refusal != nil {
				t.Errorf("with no crash: %+v", refusal)
			}
			return
		}
		if refusal == nil || refusal.Rule != repair.RuleUnreadable || !strings.Contains(refusal.Reason, "a decoder's bug") {
			t.Fatalf("a crash at read %d: the guard said %+v", n, refusal)
		}
		calls.Store(0)
		got := repair.Verify(t.Context(), table, repair.Clearance{Operation: repair.Rollback, Instants: []string{s.Failed}}, repair.JobEnd{})
		if calls.Load() >= n && (got.Result != repair.Unverified || got.Harm || !strings.Contains(got.Reason, "a decoder's bug")) {
			t.Fatalf("a crash at read %d: the verification said %+v", n, got)
		}
	}
}
