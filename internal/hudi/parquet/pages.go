package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"hudi-sentinel/internal/hudi"
)

const (
	usualHeaderBytes = 256
	maxHeaderBytes   = 32 << 10
)

// Reader reads chunks with one page in memory at a time. It is for one goroutine.
type Reader struct {
	// Source is read forwards: never before the offset of the read before.
	Source io.ReaderAt
	// Spend is asked before each page is read, and may refuse.
	Spend func(bytes int64) error

	stored []byte
	inflater
	decoder
}

// Check decodes every page of a chunk.
func (r *Reader) Check(c Chunk) error { return r.Scan(c, nil, nil) }

// Scan visits the value, unless it is null, of each row of a text column that want accepts.
// A nil want accepts all. A page with no such row is not read. A value is valid only during its visit.
func (r *Reader) Scan(c Chunk, want func(row int) bool, visit func(row int, value []byte) error) error {
	s := scan{Reader: r, Chunk: c, want: want, visit: visit, row: int(c.FirstRow)}
	r.dictionary, r.entries = nil, 0
	err := s.run()
	if errors.Is(err, hudi.ErrCorrupt) {
		return fmt.Errorf("%w (column %.200s, byte %d)", err, strings.Join(c.path, "."), s.offset)
	}
	return err
}

type scan struct {
	*Reader
	Chunk
	want           func(row int) bool
	visit          func(row int, value []byte) error
	offset, values int64
	row            int
}

func (s *scan) run() error {
	end := int(s.FirstRow + s.Rows)
	last := end - 1
	for s.want != nil && last >= s.row && !s.want(last) {
		last--
	}
	for s.offset = s.Start; s.values < s.meta.NumValues; {
		if s.want != nil && s.row > last {
			return nil
		}
		header, size, err := s.header()
		if err == nil {
			err = s.readPage(header, s.offset+size)
		}
		if err != nil {
			return err
		}
		s.offset += size + int64(header.CompressedPageSize)
	}
	if s.row != end {
		return corrupt("a column holds %d rows, and its row group %d", s.row-int(s.FirstRow), s.Rows)
	}
	return s.checkSummary()
}

// checkSummary follows the pages, which have shown that they use no new encoding. Java fails on a footer that lists one.
func (s *scan) checkSummary() error {
	known := func(encoding format.Encoding) bool {
		const retired = 1
		return encoding >= format.Plain && encoding <= format.ByteStreamSplit && encoding != retired
	}
	sound := !slices.ContainsFunc(s.meta.Encoding, func(encoding format.Encoding) bool { return !known(encoding) })
	for _, stats := range s.meta.EncodingStats {
		sound = sound && known(stats.Encoding) && stats.PageType >= format.DataPage && stats.PageType <= format.DataPageV2
	}
	if !sound && s.want == nil {
		return corrupt("its footer lists a kind of page or an encoding that does not exist")
	}
	return nil
}

func (s *scan) header() (header *format.PageHeader, size int64, err error) {
	for _, length := range []int64{usualHeaderBytes, maxHeaderBytes} {
		if err := s.fill(s.offset, min(length, s.End-s.offset)); err != nil {
			return nil, 0, err
		}
		header = new(format.PageHeader)
		if size, err = unmarshal(s.stored, header); err == nil {
			break
		}
	}
	if err != nil {
		return nil, 0, corrupt("a page's header does not decode")
	}
	stored, inflated := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
	if stored < 0 || stored > s.End-s.offset-size || inflated < 0 || inflated > s.meta.TotalUncompressedSize {
		return nil, 0, corrupt("a page claims more bytes than its column has")
	}
	return header, size, nil
}

func (s *scan) fill(offset, length int64) error {
	s.stored = slices.Grow(s.stored[:0], int(length))[:length]
	return readAt(s.Source, s.stored, offset)
}

func (s *scan) readPage(header *format.PageHeader, offset int64) error {
	var count int64
	switch {
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		count = int64(header.DataPageHeader.V.NumValues)
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		count = int64(header.DataPageHeaderV2.V.NumValues)
	case header.Type != format.DictionaryPage || !header.DictionaryPageHeader.Valid || s.offset != s.Start:
		return corrupt("a page is of no kind that belongs there")
	}
	if s.values += count; count < 0 || s.values > s.meta.NumValues || s.maxRepetition == 0 && s.values > s.Rows {
		return corrupt("a page claims more values than its column has")
	}
	if header.Type != format.DictionaryPage && !s.wantsAny(int(count)) {
		s.row += int(count)
		return nil
	}
	if err := s.Spend(int64(max(header.CompressedPageSize, header.UncompressedPageSize))); err != nil {
		return err
	}
	if err := s.fill(offset, int64(header.CompressedPageSize)); err != nil {
		return err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(s.stored) {
		return corrupt("a page fails its checksum")
	}
	if header.Type == format.DataPageV2 {
		return s.readV2(&header.DataPageHeaderV2.V, int(header.UncompressedPageSize))
	}
	data, err := s.inflate(s.meta.Codec, s.stored, int(header.UncompressedPageSize))
	switch {
	case err != nil:
		return err
	case header.Type == format.DictionaryPage:
		return s.readDictionary(s.column, &header.DictionaryPageHeader.V, data, s.visit != nil)
	default:
		return s.readV1(&header.DataPageHeader.V, data)
	}
}

func (s *scan) wantsAny(rows int) bool {
	for row := s.row; s.want != nil && row < s.row+rows; row++ {
		if s.want(row) {
			return true
		}
	}
	return s.want == nil
}

func (s *scan) readV1(header *format.DataPageHeader, data []byte) error {
	repetitions, data, err := cutLevels(data, s.maxRepetition, header.RepetitionLevelEncoding)
	if err != nil {
		return err
	}
	definitions, data, err := cutLevels(data, s.maxDefinition, header.DefinitionLevelEncoding)
	if err != nil {
		return err
	}
	return s.readRows(int(header.NumValues), repetitions, definitions, header.Encoding, data)
}

func cutLevels(data []byte, greatest int32, encoding format.Encoding) (levels, rest []byte, err error) {
	const bitPacked = 4 // what writers name where a column has no levels
	switch {
	case encoding != format.RLE && encoding != bitPacked:
		return nil, nil, corrupt("a page's levels have encoding %d", encoding)
	case greatest == 0:
		return nil, data, nil
	case encoding == bitPacked:
		return nil, nil, unsupported("its levels are packed as before Parquet 1.0")
	default:
		return cutValue(data)
	}
}

// readV2 reads a page whose levels lie uncompressed before its values.
func (s *scan) readV2(header *format.DataPageHeaderV2, size int) (err error) {
	first, second := int(header.RepetitionLevelsByteLength), int(header.DefinitionLevelsByteLength)
	if first < 0 || second < 0 || first+second > min(len(s.stored), size) {
		return corrupt("a page's levels run past its end")
	}
	data := s.stored[first+second:]
	if len(data) > 0 && (!header.IsCompressed.Valid || header.IsCompressed.V) {
		if data, err = s.inflate(s.meta.Codec, data, size-first-second); err != nil {
			return err
		}
	}
	return s.readRows(int(header.NumValues), s.stored[:first], s.stored[first:first+second], header.Encoding, data)
}

func (s *scan) readRows(count int, repetitions, definitions []byte, encoding format.Encoding, data []byte) error {
	rows, err := s.countLevels(repetitions, s.maxRepetition, 0, count)
	if err != nil {
		return err
	}
	present, err := s.countLevels(definitions, s.maxDefinition, s.maxDefinition, count)
	if err != nil {
		return err
	}
	row := s.row - 1
	if s.row += rows; s.visit == nil {
		return s.readValues(s.column, encoding, data, present, nil)
	}
	s.levels.reset(definitions, 1)
	return s.readValues(s.column, encoding, data, present, func(value []byte) error {
		for row++; present < count && s.levels.next(1)[0] == 0; {
			row++
		}
		if s.want != nil && !s.want(row) {
			return nil
		}
		return s.visit(row, value)
	})
}
