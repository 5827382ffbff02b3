package kvtest_test

import (
	"testing"

	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
)

func TestConformance(t *testing.T) {
	fresh := func(*testing.T) kv.Backend { return kvtest.NewMemory() }
	kvtest.Conformance(t, fresh)
	healthtest.Promises(t, fresh)
}
