package synthetic

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"regexp"
	"time"

	"hudi-sentinel/internal/fixture"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
)

// Fixture returns one of the bundled tables that real Hudi wrote.
func Fixture(ctx context.Context, name string) (*Stored, error) {
	dir, err := os.MkdirTemp("", "bench-fixture")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := fixture.Extract(name, dir, time.Time{}); err != nil {
		return nil, err
	}
	return Folder(ctx, dir)
}

// Folder returns a copy of the table in a folder.
func Folder(ctx context.Context, dir string) (*Stored, error) {
	store, files := folder.New(dir), map[string]File{}
	err := store.List(ctx, "", func(object storage.Object) error {
		data, err := storage.ReadAll(ctx, store, object.Key, object.Size)
		files[object.Key] = File{data, object.ModTime}
		return err
	})
	return NewStored(files), err
}

var nameProperties = regexp.MustCompile(`(?m)^hoodie\.(table\.name|database\.name|table\.checksum)=.*\n`)

// Renamed returns a copy of the table with another hoodie.table.name.
func (s *Stored) Renamed(name string) *Stored {
	files := maps.Clone(s.files)
	properties := files[hudi.PropertiesKey]
	properties.Data = append(nameProperties.ReplaceAll(properties.Data, nil), naming(name)...)
	files[hudi.PropertiesKey] = properties
	return &Stored{s.keys, files}
}

func naming(table string) string {
	return fmt.Sprintf("hoodie.table.name=%s\nhoodie.table.checksum=%d\n", table, crc32.ChecksumIEEE([]byte("."+table)))
}
