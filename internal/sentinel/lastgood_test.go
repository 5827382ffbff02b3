package sentinel_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/sentinel"
)

func TestAConfigOfTenThousandTablesIsKeptAndALargerOneLeavesNoOlderInItsPlace(t *testing.T) {
	service := sentinel.Service{Items: kvtest.NewMemory(), Pipeline: sentinel.Pipeline{Now: time.Now}}
	mistake, random := errors.New("a mistake"), rand.New(rand.NewPCG(1, 2))
	keepAndLoad := func(tables int) (*config.Config, error) {
		file := []byte("tables:\n")
		for range tables {
			file = fmt.Appendf(file, "- {location: s3://lake/db_%d/t_%016x, owner: team-%d}\n", random.IntN(100), random.Uint64(), random.IntN(50))
		}
		if err := service.KeepConfig(t.Context(), sentinel.StackConfig, config.Snapshot{File: file}); err != nil {
			t.Fatal(err)
		}
		return service.LastGoodConfig(t.Context(), sentinel.StackConfig, mistake, config.Sources{})
	}
	if kept, err := keepAndLoad(10_000); err != nil || len(kept.Tables()) != 10_000 {
		t.Fatalf("10,000 tables were not kept: %v", err)
	}
	if _, err := keepAndLoad(30_000); !errors.Is(err, mistake) {
		t.Errorf("30,000 tables gave %v", err)
	}
}
