package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"hudi-sentinel/internal/hudi"
)

type row struct {
	City   string            `parquet:"city,dict,optional"`
	Plain  string            `parquet:"plain,plain,optional"`
	Length string            `parquet:"length"`
	Prefix string            `parquet:"prefix,delta,optional"`
	Count  int64             `parquet:"count,delta"`
	Price  float64           `parquet:"price,split"`
	Open   bool              `parquet:"open"`
	ID     [16]byte          `parquet:"id,uuid"`
	Tags   []int32           `parquet:"tags,list"`
	Extra  map[string]string `parquet:"extra"`
}

func textOf(i int) string {
	if i%7 == 3 {
		return "" // stored as null where the column is optional
	}
	return fmt.Sprint("value-", i%300)
}

func encoded[T any](rows []T, options ...library.WriterOption) []byte {
	var file bytes.Buffer
	if err := library.Write(&file, rows, options...); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func rowsOf(count int) []row {
	all := make([]row, count)
	for i := range all {
		text := textOf(i)
		all[i] = row{text, text, text, text, int64(i * i), float64(i), i%3 == 0, [16]byte{byte(i)}, make([]int32, i%4), map[string]string{text: "x"}}
	}
	return all
}

func readerOf(data []byte) *Reader {
	return &Reader{Source: bytes.NewReader(data), Spend: func(int64) error { return nil }}
}

func check(data []byte) error {
	file, err := Open(bytes.NewReader(data), int64(len(data)))
	reader := readerOf(data)
	for i := 0; err == nil && i < len(file.Chunks); i++ {
		err = reader.Check(file.Chunks[i])
	}
	return err
}

func TestSoundFilesOfEveryCodecAndEncodingRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		codec := rapid.SampledFrom([]compress.Codec{&library.Uncompressed, &library.Gzip, &library.Zstd, &library.Snappy, &library.Brotli, &library.Lz4Raw}).Draw(t, "codec")
		count, every := rapid.IntRange(0, 1200).Draw(t, "rows"), rapid.IntRange(1, 400).Draw(t, "every")
		data := encoded(rowsOf(count), library.Compression(codec), library.DataPageVersion(rapid.IntRange(1, 2).Draw(t, "version")),
			library.MaxRowsPerRowGroup(rapid.Int64Range(400, 1200).Draw(t, "group")), library.PageBufferSize(rapid.IntRange(2000, 20_000).Draw(t, "page")))
		if err := check(data); err != nil {
			t.Fatal(err)
		}
		file, _ := Open(bytes.NewReader(data), int64(len(data)))
		for _, name := range []string{"city", "plain", "length", "prefix"} {
			got, want := map[int]string{}, map[int]string{}
			for i := 0; i < count; i += every {
				if textOf(i) != "" || name == "length" {
					want[i] = textOf(i)
				}
			}
			chunks, _ := file.TextColumn(name)
			for _, chunk := range chunks {
				err := readerOf(data).Scan(chunk, func(row int) bool { return row%every == 0 }, func(row int, value []byte) error {
					got[row] = string(value)
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(want) || file.Rows != int64(count) {
				t.Fatalf("%s of %d rows: got %v, want %v", name, file.Rows, got, want)
			}
		}
	})
}

// page is what a wrong writer could store, under a checksum that matches.
type page struct {
	header format.PageHeader
	data   []byte
}

func dataPage(values int32, encoding format.Encoding, levels, data []byte) page {
	header := format.DataPageHeader{NumValues: values, Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	return page{format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, append(text(string(levels)), data...)}
}

func dictionaryPage(entries int32, data []byte) page {
	return page{format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: entries})}, data}
}

func text(values ...string) (data []byte) {
	for _, value := range values {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(value))), value...)
	}
	return data
}

func run(count uint64, value byte) []byte { return append(binary.AppendUvarint(nil, count<<1), value) }

func marshal(structure any) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		panic(err)
	}
	return data
}

func withFooter(body, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(slices.Concat(body, footer), uint32(len(footer))), Magic...)
}

// assemble makes a file of three rows in one optional text column.
func assemble(codec compress.Codec, lie func(*format.PageHeader, *format.FileMetaData), pages ...page) []byte {
	footer := format.FileMetaData{
		NumRows: 3,
		Schema:  []format.SchemaElement{{Name: "root", NumChildren: thrift.New[int32](1)}, {Name: "key", Type: thrift.New(format.ByteArray), RepetitionType: thrift.New(format.Optional)}},
		RowGroups: []format.RowGroup{{NumRows: 3, Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{
			Type: format.ByteArray, PathInSchema: []string{"key"}, Codec: codec.CompressionCodec(), NumValues: 3, DataPageOffset: 4, TotalUncompressedSize: 1 << 40,
		}}}}},
	}
	body := []byte(Magic)
	for _, p := range pages {
		stored, _ := codec.Encode(nil, p.data)
		p.header.UncompressedPageSize, p.header.CompressedPageSize = int32(len(p.data)), int32(len(stored))
		if lie != nil {
			lie(&p.header, &footer)
		}
		body = slices.Concat(body, marshal(&p.header), stored)
	}
	footer.RowGroups[0].Columns[0].MetaData.TotalCompressedSize += int64(len(body) - len(Magic))
	return withFooter(body, marshal(&footer))
}

func TestWhatAWriterEncodedWronglyIsCorrupt(t *testing.T) {
	present, two := run(3, 1), dictionaryPage(2, text("a", "b"))
	ids := func(id byte) page {
		return dataPage(3, format.RLEDictionary, present, append([]byte{2}, run(3, id)...))
	}
	for says, pages := range map[string][]page{
		"":                                   {two, ids(1)},
		"entry 2 of a dictionary of 2":       {two, ids(2)},
		"entry 0 of a dictionary of 0":       {ids(0)},
		"has level 3":                        {dataPage(3, format.Plain, run(3, 3), text("a", "b", "c"))},
		"fewer values than it claims":        {dataPage(3, format.Plain, run(2, 1), text("a", "b", "c"))},
		"a value runs past its page":         {dataPage(3, format.Plain, present, text("a", "b"))},
		"more values than its column has":    {dataPage(4, format.Plain, run(4, 1), text("a", "b", "c", "d"))},
		"header does not decode":             {dataPage(2, format.Plain, run(2, 1), text("a", "b"))},
		"no BYTE_ARRAY values in encoding":   {dataPage(3, format.DeltaBinaryPacked, present, text("a"))},
		"page is of no kind that belongs th": {two, two, ids(1)},
	} {
		err := check(assemble(&library.Gzip, nil, pages...))
		if says == "" && err != nil || says != "" && (!errors.Is(err, hudi.ErrCorrupt) || !strings.Contains(err.Error(), says)) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAFooterThatListsNoRealEncodingIsCorrupt(t *testing.T) {
	for encoding, want := range map[format.Encoding]error{format.Plain: nil, 1: hudi.ErrCorrupt, 10: hudi.ErrCorrupt} {
		data := assemble(&library.Gzip, func(_ *format.PageHeader, f *format.FileMetaData) {
			f.RowGroups[0].Columns[0].MetaData.EncodingStats = []format.PageEncodingStats{{Encoding: encoding, Count: 1}}
		}, dataPage(3, format.Plain, run(3, 1), text("a", "b", "c")))
		if err := check(data); !errors.Is(err, want) {
			t.Errorf("encoding %d: got %v, want %v", encoding, err, want)
		}
	}
}

func TestAFileThatLiesAboutItsSizesTakesLittleMemory(t *testing.T) {
	const huge = 1<<31 - 1
	sound := dataPage(3, format.Plain, run(3, 1), text("a", "b", "c"))
	deltas := binary.AppendUvarint([]byte{0x80, 1, 4}, huge)
	files := map[string][]byte{
		"values":     assemble(&library.Gzip, nil, dataPage(huge, format.Plain, run(huge, 0), nil)),
		"dictionary": assemble(&library.Gzip, nil, dictionaryPage(huge, text("a")), sound),
		"deltas":     assemble(&library.Gzip, nil, dataPage(3, format.DeltaLengthByteArray, run(huge, 1), append(deltas, 0))),
		"stored":     assemble(&library.Gzip, func(h *format.PageHeader, _ *format.FileMetaData) { h.CompressedPageSize = huge }, sound),
		"chunk": assemble(&library.Gzip, func(_ *format.PageHeader, f *format.FileMetaData) {
			f.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = huge
		}, sound),
		"children": assemble(&library.Gzip, func(_ *format.PageHeader, f *format.FileMetaData) { f.Schema[0].NumChildren.V = huge }, sound),
		"footer":   []byte("PAR1 rows \xff\xff\xff\x7fPAR1"),
		"list":     withFooter([]byte(Magic), binary.AppendUvarint([]byte{0x29, 0xfc}, huge)),
		"name":     withFooter([]byte(Magic), binary.AppendUvarint([]byte{0x68}, huge)),
		"nesting":  withFooter([]byte(Magic), bytes.Repeat([]byte{0xfc}, 4<<20)),
	}
	for _, codec := range []compress.Codec{&library.Gzip, &library.Zstd, &library.Snappy, &library.Brotli, &library.Lz4Raw} {
		files[codec.String()+" page"] = assemble(codec, func(h *format.PageHeader, _ *format.FileMetaData) { h.UncompressedPageSize = huge }, sound)
	}
	for _, codec := range []compress.Codec{&library.Gzip, &library.Zstd} {
		files[codec.String()+" bomb"] = assemble(codec, func(h *format.PageHeader, _ *format.FileMetaData) { h.UncompressedPageSize = 100 }, page{sound.header, make([]byte, 40<<20)})
	}
	for name, data := range files {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := check(data)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, hudi.ErrCorrupt) || allocated > 32<<20 {
			t.Errorf("%s: %.200v, after allocating %d bytes", name, err, allocated)
		}
	}
}

// parquet-mr streams a page into zstd, so at level 22 even a small one asks for a window of 128 MiB.
func TestZstdOfTheHighestLevelsIsNotCorrupt(t *testing.T) {
	frame := []byte("\x28\xb5\x2f\xfd\x00\x88\x19\x00\x00abc")
	if data, err := new(inflater).inflate(format.Zstd, frame, 3); err != nil || string(data) != "abc" {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := new(inflater).inflate(format.Zstd, frame, trustedBytes+1); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a large page: %v", err)
	}
	if _, err := new(inflater).inflate(format.Zstd, frame[:len(frame)-1], 3); !errors.Is(err, hudi.ErrCorrupt) {
		t.Errorf("a page that is cut short: %v", err)
	}
}

func TestAnEncryptedFileIsNotCorrupt(t *testing.T) {
	sound := dataPage(3, format.Plain, run(3, 1), text("a", "b", "c"))
	data := assemble(&library.Gzip, nil, sound)
	plainFooter := assemble(&library.Gzip, func(_ *format.PageHeader, f *format.FileMetaData) {
		f.EncryptionAlgorithm.Value = &format.AesGcmV1{AadFileUnique: []byte("x")}
	}, sound)
	for _, file := range [][]byte{append(data[:len(data)-len(Magic)], EncryptedMagic...), plainFooter} {
		if err := check(file); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "encrypted") {
			t.Error(err)
		}
	}
}

func FuzzParquet(f *testing.F) {
	sound := dataPage(3, format.RLEDictionary, run(3, 1), []byte{2, 3, 0b01_00_01, 0})
	f.Add(assemble(&library.Uncompressed, nil, dictionaryPage(2, text("a", "b")), sound))
	f.Add(assemble(&library.Uncompressed, nil, dataPage(3, format.DeltaByteArray, run(3, 1), []byte("\x80\x01\x04\x03\x00\x00\x00\x00\x00\x00\x80\x01\x04\x03\x02\x00\x00\x00\x00\x00abc"))))
	f.Add(assemble(&library.Zstd, nil, dataPage(3, format.Plain, run(3, 1), text("a", "b", "c"))))
	f.Add(encoded(rowsOf(5)))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := check(data)
		if err != nil && !errors.Is(err, hudi.ErrCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("bad bytes read as a failure of storage: %v", err)
		}
		if file, _ := Open(bytes.NewReader(data), int64(len(data))); err == nil {
			chunks, _ := file.TextColumn("key")
			for _, chunk := range chunks {
				if err := readerOf(data).Scan(chunk, nil, func(int, []byte) error { return nil }); err != nil {
					t.Fatalf("a column that passed its check does not read: %v", err)
				}
			}
		}
	})
}
