package synthetic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"sync"

	"github.com/twmb/avro/ocf"

	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/avroscan"
	"hudi-sentinel/internal/hudi/timeline"
)

type record = map[string]any

// moulds are bundled tables, by version. Their instants give generated ones every field that Hudi writes.
var moulds = sync.OnceValue(func() map[int]*Stored {
	tables := map[int]*Stored{}
	for _, version := range []int{6, 9} {
		tables[version] = must(Fixture(context.Background(), fmt.Sprint("long-cow-v", version)))
	}
	return tables
})

// cast returns the newest instant of an action in a mould, after a change.
func cast(version int, action timeline.Action, change func(record)) []byte {
	var data []byte
	for _, key := range moulds()[version].keys {
		if name, _ := timeline.ParseName(path.Base(key)); path.Dir(key)+"/" == timelineDir(version) && name.Action == action && name.State == timeline.Completed {
			data = moulds()[version].files[key].Data
		}
	}
	var content record
	if !bytes.HasPrefix(data, []byte(avroscan.Magic)) {
		must(0, json.Unmarshal(data, &content))
		change(content)
		return must(json.MarshalIndent(content, "", "  "))
	}
	reader := must(ocf.NewReader(bytes.NewReader(data)))
	must(0, reader.Decode(&content))
	change(content)
	return archivetest.Container(reader.Schema(), content)
}

// anyOf returns one value of a map, the same each time.
func anyOf(values any) any {
	first := ""
	for key := range values.(record) {
		first = max(first, key)
	}
	return values.(record)[first]
}

func with(original any, changes record) record {
	changed := maps.Clone(original.(record))
	maps.Copy(changed, changes)
	return changed
}

// must is for the bundled tables, which are known to be sound.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
