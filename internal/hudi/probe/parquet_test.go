package probe

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/parquet-go/parquet-go"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/hfile"
)

type row struct {
	Key  string  `parquet:"key"`
	City string  `parquet:"city,dict"`
	Tags []int64 `parquet:"tags,list"`
}

func encoded(t testing.TB, rows int, options ...parquet.WriterOption) []byte {
	all := make([]row, rows)
	for i := range all {
		all[i] = row{fmt.Sprint("key-", i), fmt.Sprint("city-", i%3), make([]int64, i%4)}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, all, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestEveryCodecAndPageVersionDecodes(t *testing.T) {
	for _, codec := range []parquet.WriterOption{parquet.Compression(&parquet.Gzip), parquet.Compression(&parquet.Zstd), parquet.Compression(&parquet.Snappy)} {
		for _, pageVersion := range []int{1, 2} {
			data := encoded(t, 5000, codec, parquet.DataPageVersion(pageVersion), parquet.MaxRowsPerRowGroup(2000), parquet.PageBufferSize(2000))
			if rows, err := readParquet(hfile.Bytes(data), int64(len(data))); rows != 5000 || err != nil {
				t.Errorf("version %d: %d rows, %v", pageVersion, rows, err)
			}
		}
	}
}

func TestFramesOfOtherFormats(t *testing.T) {
	for extension, sound := range map[string]string{".orc": "ORC rows ORC\x19", ".lance": "rows LANC"} {
		for data, want := range map[string]error{sound: nil, sound[:len(sound)-1]: hudi.ErrCorrupt, "": hudi.ErrCorrupt} {
			if err := readFrame(hfile.Bytes([]byte(data)), int64(len(data)), extension); !errors.Is(err, want) {
				t.Errorf("%s %q: %v, want %v", extension, data, err, want)
			}
		}
	}
}

func FuzzParquet(f *testing.F) {
	f.Add(encoded(f, 20))
	f.Add(encoded(f, 20, parquet.Compression(&parquet.Gzip), parquet.DataPageVersion(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := readParquet(hfile.Bytes(data), int64(len(data))); err != nil && !errors.Is(err, hudi.ErrCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("bad bytes read as a failure of storage: %v", err)
		}
	})
}
