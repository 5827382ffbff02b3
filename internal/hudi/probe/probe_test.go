package probe

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"pgregory.net/rapid"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

const committed, failed = "20260101000000000", "20260102000000000"

type lake struct{ *storagetest.Memory }

func (l lake) prober() Prober {
	return Prober{Store: l, Committed: func(instant string) bool { return instant == committed }}
}

func (l lake) put(key string, data []byte) File {
	l.Put(key, data, time.Time{})
	return File{Object: storage.Object{Key: key, Size: int64(len(data))}, CommittedBytes: int64(len(data))}
}

func baseOf(keys []string, options ...parquet.WriterOption) []byte {
	type row struct {
		Commit string `parquet:"_hoodie_commit_time,dict"`
		Key    string `parquet:"_hoodie_record_key,optional,plain"`
	}
	rows := make([]row, len(keys))
	for i, key := range keys {
		rows[i] = row{committed, key}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		panic(err)
	}
	return file.Bytes()
}

const recordSchema = `{"type": "record", "name": "Row", "fields": [{"name": "_hoodie_record_key", "type": "string"}]}`

var records = avro.MustParse(recordSchema)

func dataBlock(instant string, keys ...string) logfile.Block {
	var encoded [][]byte
	for _, key := range keys {
		record, _ := records.Encode(map[string]any{keyColumn: key})
		encoded = append(encoded, record)
	}
	return logfile.Block{Type: logfile.AvroData, Instant: instant, Schema: recordSchema, Content: logfiletest.AvroContent(encoded...)}
}

func deleteBlock(instant, key string) logfile.Block {
	return logfile.Block{Type: logfile.Delete, Instant: instant, Content: logfiletest.DeleteContent(key)}
}

func TestFramesOfOtherFormats(t *testing.T) {
	l := lake{storagetest.NewMemory()}
	for extension, sound := range map[string]string{".orc": "ORC rows ORC\x19", ".lance": "rows LANC"} {
		for data, corrupt := range map[string]int{sound: 0, sound[:len(sound)-1]: 1, "": 1} {
			result, err := l.prober().Read(t.Context(), []File{l.put("a_1-1-1_"+committed+extension, []byte(data))})
			if err != nil || len(result.Corrupt) != corrupt || result.Files != 1 {
				t.Errorf("%s %q: %+v, %v", extension, data, result, err)
			}
		}
	}
}

func TestAFileReadInPartsGetsTheVerdictOfTheWhole(t *testing.T) {
	l, random := lake{storagetest.NewMemory()}, rand.New(rand.NewPCG(1, 1))
	keys := make([]string, 80_000)
	for i := range keys {
		keys[i] = fmt.Sprint(random.Uint64(), random.Uint64())
	}
	var log []byte
	for part := range slices.Chunk(keys, 5000) {
		log = append(log, logfiletest.Encode(dataBlock(committed, part...))...)
	}
	for key, sound := range map[string][]byte{
		"a_1-1-1_" + committed + ".parquet": baseOf(keys, parquet.MaxRowsPerRowGroup(5000)),
		".a_" + committed + ".log.1_1-1-1":  log,
	} {
		damaged := bytes.Clone(sound)
		clear(damaged[len(damaged)*3/4:][:1000])
		for _, c := range []struct {
			data    []byte
			rows    int64
			corrupt int
		}{{sound, 80_000, 0}, {damaged, 80_000, 1}, {sound, 80_001, 1}} {
			file := l.put(key, c.data)
			file.Rows, file.Counted, file.Limit = c.rows, true, 1_500_000
			var read int64
			for {
				result, err := l.prober().Read(t.Context(), []File{file})
				if read += result.Bytes; err != nil || result.Bytes > file.Limit*5/4 {
					t.Fatalf("%s: %+v, %v", key, result, err)
				}
				if result.Paused != nil {
					file.From = *result.Paused
					continue
				}
				if len(result.Corrupt) != c.corrupt || c.corrupt == 0 && (read != file.Size || result.Rows != c.rows || file.From.Offset == 0) {
					t.Errorf("%s: after %d of %d bytes, %+v", key, read, file.Size, result)
				}
				break
			}
		}
	}
}

// The model applies each group's logs in order, as a query does.
func TestDuplicatesAreCountedAsAQueryWouldSeeThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, copies := lake{storagetest.NewMemory()}, map[string]int64{}
		key := rapid.Map(rapid.IntRange(0, 60), func(n int) string { return fmt.Sprint("key-", n) })
		var scope Scope
		for group := range rapid.IntRange(1, 4).Draw(t, "groups") {
			var slice Slice
			held, logged := map[string]int64{}, map[string]bool{}
			if keys := rapid.SliceOfN(key, 0, 30).Draw(t, "base"); len(keys) > 0 {
				slice.Base = l.put(fmt.Sprint(group, "_1-1-1_", committed, ".parquet"), baseOf(keys))
				for _, k := range keys {
					held[k]++
				}
			}
			for version := range rapid.IntRange(0, 3).Draw(t, "logs") {
				instant, k := rapid.SampledFrom([]string{committed, committed, failed}).Draw(t, "instant"), key.Draw(t, "key")
				block, deletes := dataBlock(instant, k, k), rapid.Bool().Draw(t, "deletes")
				if deletes {
					block = deleteBlock(instant, k)
				}
				if instant == committed {
					logged[k] = !deletes
				}
				slice.Logs = append(slice.Logs, l.put(fmt.Sprint(".", group, "_", committed, ".log.", version+1, "_1-1-1"), logfiletest.Encode(block)))
			}
			for k, stays := range logged {
				if held[k] = max(held[k], 1); !stays {
					held[k]--
				}
			}
			for k, n := range held {
				copies[k] += n
			}
			scope.Slices = append(scope.Slices, slice)
		}
		var rows, surplus int64
		for _, n := range copies {
			rows, surplus = rows+n, surplus+max(n-1, 0)
		}
		// With little memory there are several passes. Without logs, few bits make different keys share a hash.
		p, mask := l.prober(), ^uint64(0)
		p.MaxBytes = rapid.SampledFrom([]int64{4000, 1 << 20}).Draw(t, "memory")
		if !slices.ContainsFunc(scope.Slices, func(s Slice) bool { return len(s.Logs) > 0 }) {
			mask = 0xf << 60
		}
		found, err := p.findDuplicates(t.Context(), []Scope{scope}, func(key []byte) uint64 {
			hash := fnv.New64()
			_, _ = hash.Write(key)
			return hash.Sum64() * 0x9e3779b97f4a7c15 & mask
		})
		if err != nil || found[0].Err != nil || found[0].Surplus != surplus || found[0].Keys != rows || (len(found[0].Samples) > 0) != (surplus > 0) {
			t.Fatalf("got %+v, %v; want %d surplus of %d rows", found, err, surplus, rows)
		}
		for _, sample := range found[0].Samples {
			if sample.Copies != copies[sample.Key] || sample.Places[0].Commit != committed {
				t.Fatalf("sample %+v, want %d copies", sample, copies[sample.Key])
			}
		}
	})
}

func TestMoreDuplicatesThanThereIsRoomFor(t *testing.T) {
	l := lake{storagetest.NewMemory()}
	keys := slices.Repeat([]string{"__null__"}, 30_000)
	for i := range 2 * (maxSuspects + 1000) {
		keys = append(keys, fmt.Sprint(i/2))
	}
	p := l.prober()
	p.MaxBytes = 200_000
	base := l.put("a_1-1-1_"+committed+".parquet", baseOf(keys, parquet.PageBufferSize(10_000)))
	found, err := p.FindDuplicates(t.Context(), []Scope{{Slices: []Slice{{Base: base}}}})
	if want := int64(29_999 + maxSuspects + 1000); err != nil || found[0].Surplus != want {
		t.Errorf("got %+v, %v; want %d", found, err, want)
	}
}

func TestKeysThatCannotBeReadAreNotCompared(t *testing.T) {
	l := lake{storagetest.NewMemory()}
	name := "a_1-1-1_" + committed
	sound := Slice{Base: l.put("b"+name+".parquet", baseOf([]string{"k", "k"}))}
	for want, other := range map[error]Slice{
		errors.ErrUnsupported: {Base: l.put(name+".parquet", baseOf([]string{"", ""}))},
		hudi.ErrCorrupt:       {Logs: []File{l.put(".a_"+committed+".log.1_1-1-1", []byte("no log at all"))}},
		storage.ErrNotFound:   {Base: File{Object: storage.Object{Key: "gone.parquet", Size: 100}}},
	} {
		found, err := l.prober().FindDuplicates(t.Context(), []Scope{{Slices: []Slice{sound, other}}, {Slices: []Slice{sound}}})
		if err != nil || !errors.Is(found[0].Err, want) || found[0].Surplus != 0 || found[1].Surplus != 1 {
			t.Errorf("%v: %+v, %v", want, found, err)
		}
	}
}

// The timeline forgets a rollback once its archive is pruned, and a write may run again under its old time.
func TestARollbackBlockVoidsTheKeysBeforeIt(t *testing.T) {
	l := lake{storagetest.NewMemory()}
	write, rollback := logfiletest.Encode(dataBlock(committed, "k")), logfiletest.Rollback(failed, committed)
	for surplus, logs := range [][][]byte{{write, rollback}, {write, rollback, write}} {
		var logged Slice
		for i, data := range logs {
			logged.Logs = append(logged.Logs, l.put(fmt.Sprint(".a_", committed, ".log.", i+1, "_1-1-1"), data))
		}
		other := Slice{Base: l.put("b_1-1-1_"+committed+".parquet", baseOf([]string{"k"}))}
		found, err := l.prober().FindDuplicates(t.Context(), []Scope{{Slices: []Slice{logged, other}}})
		if err != nil || found[0].Err != nil || found[0].Surplus != int64(surplus) {
			t.Errorf("got %+v, %v; want %d", found, err, surplus)
		}
	}
}

func TestALogWithAVeryLongSchemaIsNotCorrupt(t *testing.T) {
	l, block := lake{storagetest.NewMemory()}, dataBlock(committed, "k")
	block.Schema += strings.Repeat(" ", 1<<20)
	result, err := l.prober().Read(t.Context(), []File{l.put(".a_"+committed+".log.1_1-1-1", logfiletest.Encode(block))})
	if err != nil || len(result.Corrupt) != 0 || len(result.Unchecked) != 1 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestALogWithAVeryDeepSchemaIsNotCorrupt(t *testing.T) {
	for depth, unchecked := range map[int]int{63: 0, 64: 0, 65: 1} {
		l, block := lake{storagetest.NewMemory()}, dataBlock(committed)
		block.Schema = strings.Repeat(`{"type": "array", "items": `, depth) + `"int"` + strings.Repeat("}", depth)
		block.Content = logfiletest.AvroContent([]byte(strings.Repeat("\x02", depth+1) + strings.Repeat("\x00", depth)))
		result, err := l.prober().Read(t.Context(), []File{l.put(".a_"+committed+".log.1_1-1-1", logfiletest.Encode(block))})
		if err != nil || len(result.Corrupt) != 0 || len(result.Unchecked) != unchecked {
			t.Errorf("%d levels: %+v, %v", depth, result, err)
		}
	}
}

func TestALogsSchemaMustBeOneThatHudiCanParse(t *testing.T) {
	const sound = `{"type": "record", "name": "row_1", "namespace": "hoodie.my-table", "fields": [{"name": "größe", "type": "string"},
		{"name": "_a", "type": {"type": "record", "name": "x.empty", "fields": []}},
		{"name": "_c", "type": {"type": "array", "items": {"type": "enum", "name": "e", "symbols": ["A"]}}}]}`
	for _, change := range [][2]string{
		{"", ""}, {`"name": "_a"`, `"namu": "_a"`}, {`"name": "row_1"`, `"namu": "row_1"`}, {`"_a"`, `"^a"`}, {"row_1", "row_!"},
		{"row_1", "2ow_1"}, {`"_c"`, `"_a"`}, {`"fields": []`, `"fielts": []`}, {"symbols", "symbolr"},
	} {
		for kind, content := range map[logfile.Type][]byte{
			logfile.AvroData:    logfiletest.AvroContent([]byte("\x02k\x00")),
			logfile.ParquetData: baseOf([]string{"k"}),
			logfile.HFileData:   metadatatest.HFile(metadatatest.Listings{"lima": nil}),
		} {
			l := lake{storagetest.NewMemory()}
			block := logfile.Block{Type: kind, Instant: committed, Schema: strings.Replace(sound, change[0], change[1], 1), Content: content}
			result, err := l.prober().Read(t.Context(), []File{l.put(".a_"+committed+".log.1_1-1-1", logfiletest.Encode(block))})
			if err != nil || result.Files != 1 || (len(result.Corrupt) == 1) != (change[0] != "") {
				t.Errorf("a block of kind %v with %q: %+v, %v", kind, change, result, err)
			}
		}
	}
}

func positionsOf(rows ...uint64) string {
	encoded, _ := roaring64.BitmapOf(rows...).ToBase64()
	return encoded
}

func TestALogsHeaderMustDecode(t *testing.T) {
	l, sound := lake{storagetest.NewMemory()}, positionsOf(3, 9)
	with := func(positions string) []byte {
		block := dataBlock(committed, "a", "b")
		block.Positions = positions
		return logfiletest.Encode(block)
	}
	renumbered := func(key byte) []byte {
		return bytes.Replace(with(sound), []byte{0, 0, 0, 5, 0}, []byte{0, 0, 0, key, 0}, 1)
	}
	for name, c := range map[string]struct {
		log     []byte
		corrupt int
	}{
		"sound":                  {with(sound), 0},
		"no base64":              {with("\x00" + sound[1:]), 1},
		"no bitmap":              {with("/" + sound[1:]), 1},
		"too many rows":          {with(positionsOf(1, 2, 3)), 1},
		"no such format":         {bytes.Replace(with(sound), []byte{0, 0, 0, 1, 0, 0, 0, 3}, []byte{0, 0, 0, 5, 0, 0, 0, 3}, 1), 1},
		"no such type":           {bytes.Replace(with(sound), []byte{0, 0, 0, 1, 0, 0, 0, 3}, []byte{0, 0, 0, 1, 0, 0, 0, 11}, 1), 1},
		"no commit":              {logfiletest.Encode(dataBlock("", "a")), 1},
		"a key of a newer Hudi":  {renumbered(9), 0},
		"a key that nothing has": {renumbered(69), 1},
	} {
		if result, err := l.prober().Read(t.Context(), []File{l.put(".a_"+committed+".log.1_1-1-1", c.log)}); err != nil || result.Files != 1 || len(result.Corrupt) != c.corrupt {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
	}
}

func TestADeleteByPositionsTakesEveryCopy(t *testing.T) {
	l := lake{storagetest.NewMemory()}
	base := l.put("a_1-1-1_"+committed+".parquet", baseOf([]string{"k", "k", "k"}))
	for positions, rows := range map[string]int64{"": 2, positionsOf(0, 1, 2): 0} {
		block := deleteBlock(committed, "k")
		block.Positions = positions
		log := l.put(".a_"+committed+".log.1_1-1-1", logfiletest.Encode(block))
		if found, err := l.prober().FindDuplicates(t.Context(), []Scope{{Slices: []Slice{{base, []File{log}}}}}); err != nil || found[0].Keys != rows {
			t.Errorf("with positions %q: %+v, %v", positions, found, err)
		}
	}
}
