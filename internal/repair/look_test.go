package repair

import (
	"strings"
	"sync/atomic"
	"testing"

	"hudi-sentinel/internal/storage/storagetest"
)

func TestACrashAtAnyReadIsARefusalOrAnUnverifiedRepair(t *testing.T) {
	s := newScene(t, "crashed-writer")
	s.settings.Location = s.startRollback(s.longAgo())
	for n := int32(1); ; n++ {
		var calls atomic.Int32
		table := s.table()
		table.Store = storagetest.Intercept(s.Memory, func(storagetest.Call) error {
			if calls.Add(1) == n {
				panic("a decoder's bug")
			}
			return nil
		})
		_, refusal := Guard(t.Context(), table, rollbackOf(s.failed))
		if calls.Load() < n {
			if refusal != nil {
				t.Errorf("with no crash: %+v", refusal)
			}
			return
		}
		if refusal == nil || refusal.Rule != RuleUnreadable || !strings.Contains(refusal.Reason, "a decoder's bug") {
			t.Fatalf("a crash at read %d: the guard said %+v", n, refusal)
		}
		calls.Store(0)
		got := Verify(t.Context(), table, Clearance{Operation: Rollback, Instants: []string{s.failed}}, JobEnd{})
		if calls.Load() >= n && (got.Result != Unverified || got.Harm || !strings.Contains(got.Reason, "a decoder's bug")) {
			t.Fatalf("a crash at read %d: the verification said %+v", n, got)
		}
	}
}
