package sentinel

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestLimitMemory(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	if audit := LimitMemory(0, 1); audit != 0 || debug.SetMemoryLimit(-1) != math.MaxInt64 {
		t.Errorf("a limit of %d where none was asked for", audit)
	}
	if audit := LimitMemory(1000, 1); audit != 600<<20 || debug.SetMemoryLimit(-1) != 850<<20 {
		t.Errorf("audit %d, heap %d", audit, debug.SetMemoryLimit(-1))
	}
	if audit := LimitMemory(2000, 4); audit != 300<<20 || debug.SetMemoryLimit(-1) != 850<<20 {
		t.Errorf("one of four audits %d, heap under a lower limit %d", audit, debug.SetMemoryLimit(-1))
	}
}
