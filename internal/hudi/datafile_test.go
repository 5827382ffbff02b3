package hudi_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"hudi-sentinel/internal/hudi"
)

func TestEveryNameThatHudiMakesParsesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		want := hudi.DataFile{
			Kind: hudi.Kind(1 + random.IntN(3)), FileID: fmt.Sprintf("%08x-%d", random.Uint32(), random.IntN(20)),
			Instant: fmt.Sprintf("%0*d", []int{14, 17, 20}[random.IntN(3)], random.Int64N(1e14)),
			Token:   fmt.Sprintf("%d-%d-%d", random.IntN(999), random.IntN(999), random.IntN(999)),
		}
		if want.Kind == hudi.Base && random.IntN(4) == 0 {
			want.Token += fmt.Sprint("-", random.IntN(30))
		}
		name := want.FileID + "_" + want.Token + "_" + want.Instant + []string{".parquet", ".orc", ".hfile", ".lance"}[random.IntN(4)]
		if want.Kind != hudi.Base {
			want.LogVersion = random.IntN(500)
			if random.IntN(4) == 0 {
				want.Token = ""
			}
			name = strings.TrimSuffix(fmt.Sprintf(".%s_%s.log.%d_%s", want.FileID, want.Instant, want.LogVersion, want.Token), "_")
		}
		if want.Kind == hudi.CDC {
			name += ".cdc"
		}
		if got, ok := hudi.ParseDataFile(name); !ok || got != want {
			t.Fatalf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

var foreign = []string{
	"", ".", "_SUCCESS", ".DS_Store", "part-00000-c000.snappy.parquet", "sales_2024_01.parquet", ".hoodie_partition_metadata.parquet",
	".a-0_0-1-1_20240101000000.parquet.crc", "..a-0_20240101000000.log.1_0-1-1.crc", ".a-0_20240101000000.log.1_0-1-1.crc",
	"a-0_0-1-1_20240101000000.parquet.tmp", "a-0_0-1-1_20240101000000_1.log.parquet", ".a-0_1.log.99999999999999999999",
	"a-0_0-1-1-_20240101000000.parquet", "a-0_0-1-1-x_20240101000000.parquet", "a-0_0-1-1-0-0_20240101000000.parquet", "a-0_0-1_20240101000000.parquet",
	".a-0_0-1-1-0_20240101000000.parquet", ".a-0_20240101000000.log.1_0-1-1-0",
}

func TestForeignNamesAreNotDataFiles(t *testing.T) {
	for _, name := range foreign {
		if file, ok := hudi.ParseDataFile(name); ok {
			t.Errorf("%q parsed as %+v", name, file)
		}
	}
}

func TestExternalName(t *testing.T) {
	for name, want := range map[string]string{
		"a_b.parquet_20240101000000_hudiext": "a_b.parquet", "a_hudiext": "a_hudiext", "a_1": "a_1",
		"p/b_0/c/a.parquet_20240101000000_fg%3Db_0%2Fc_hudiext": "p/b_0/c/a.parquet",
		"p_fg%3Dq/a.parquet_20240101000000_hudiext":             "p_fg%3Dq/a.parquet", "a_fg%3Db_hudiext": "a_fg%3Db_hudiext",
	} {
		if got, external := hudi.ExternalName(name); got != want || external != (name != want) {
			t.Errorf("%s: got %s, %v", name, got, external)
		}
	}
}

func FuzzParseDataFile(f *testing.F) {
	for _, name := range append(foreign, "a-0_0-1-1_1.parquet", ".a-0_1.log.1_0-1-1.cdc") {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		file, ok := hudi.ParseDataFile(name)
		if ok && (!hudi.IsDigits(file.Instant) || !strings.HasPrefix(strings.TrimPrefix(name, "."), file.FileID+"_") || (file.Kind == hudi.Base) == (name[0] == '.')) {
			t.Errorf("%q parsed as %+v", name, file)
		}
	})
}
