package probe

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"hudi-sentinel/internal/parallel"
)

// parquet-go allocates whatever a file claims, so every claim is checked before it sees one.
const (
	parquetMagic = "PAR1"
	tailBytes    = 8
	// usualFooterBytes takes in the two bloom filters that Hudi may put in a footer.
	usualFooterBytes = 1 << 20
	maxFooterBytes   = 64 << 20
	maxChunkBytes    = 512 << 20
	maxPageBytes     = 256 << 20
	maxPageValues    = 1 << 25
)

var decodable = []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Zstd, format.Lz4Raw}

// window is the part of a file that is in memory.
type window struct {
	offset int64
	data   []byte
}

func (w *window) ReadAt(into []byte, offset int64) (int, error) {
	if offset < w.offset || offset > w.offset+int64(len(w.data)) {
		return 0, io.ErrUnexpectedEOF
	}
	if n := copy(into, w.data[offset-w.offset:]); n < len(into) {
		return n, io.EOF
	}
	return len(into), nil
}

// chunk is one column of one row group.
type chunk struct {
	*format.ColumnMetaData
	start, rows int64
	pages       func() parquet.Pages
}

// readParquet decodes every page, with one column chunk in memory at a time.
func readParquet(from source, size int64) (rows int64, err error) {
	held, err := readFooter(from, size)
	if err != nil {
		return 0, err
	}
	chunks, rows, err := openChunks(held, size)
	if err != nil {
		return 0, err
	}
	end := held.offset
	body, err := from(0, end)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	next := func(length int64) error {
		held.data = slices.Grow(held.data[:0], int(length))[:length]
		_, err := io.ReadFull(body, held.data)
		return err
	}
	position := int64(len(parquetMagic))
	if err := next(position); err != nil {
		return 0, err
	} else if string(held.data) != parquetMagic {
		return 0, corrupt("it does not start with %s", parquetMagic)
	}
	for _, c := range chunks {
		switch {
		case c.start < position || c.TotalCompressedSize < 0 || c.TotalCompressedSize > end-c.start:
			return 0, corrupt("its footer puts column %q outside the file, or over another", c.PathInSchema)
		case c.TotalCompressedSize > maxChunkBytes:
			return 0, unsupported("column %q has a chunk of over %d bytes", c.PathInSchema, maxChunkBytes)
		}
		if _, err := io.CopyN(io.Discard, body, c.start-position); err != nil {
			return 0, err
		}
		if err := next(c.TotalCompressedSize); err != nil {
			return 0, err
		}
		held.offset, position = c.start, c.start+c.TotalCompressedSize
		if err := guarded(func() error { return c.decode(held.data) }); errors.Is(err, errors.ErrUnsupported) {
			return 0, err
		} else if err != nil {
			return 0, corrupt("column %q at byte %d: %v", c.PathInSchema, c.start, err)
		}
	}
	return rows, nil
}

// readFooter returns the footer and the tail behind it.
func readFooter(from source, size int64) (*window, error) {
	if size < int64(len(parquetMagic))+tailBytes {
		return nil, corrupt("it has only %d bytes", size)
	}
	guess := min(size, usualFooterBytes)
	data, err := readRange(from, size-guess, guess)
	if err != nil {
		return nil, err
	}
	tail := data[guess-tailBytes:]
	length := int64(binary.LittleEndian.Uint32(tail)) + tailBytes
	switch {
	case string(tail[4:]) == "PARE":
		return nil, unsupported("it is encrypted")
	case string(tail[4:]) != parquetMagic || length > size-int64(len(parquetMagic)):
		return nil, corrupt("it does not end in a Parquet footer")
	case length > maxFooterBytes:
		return nil, unsupported("its footer has over %d bytes", maxFooterBytes)
	case length > guess:
		data, err = readRange(from, size-length, length)
		return &window{size - length, data}, err
	default:
		return &window{size - length, data[guess-length:]}, nil
	}
}

// openChunks returns the chunks in the order in which they are stored.
func openChunks(held *window, size int64) (chunks []chunk, rows int64, err error) {
	var footer format.FileMetaData
	if _, err := unmarshal(held.data, &footer); err != nil {
		return nil, 0, corrupt("its footer does not decode: %v", err)
	}
	if !reflect.ValueOf(footer.EncryptionAlgorithm).IsZero() {
		return nil, 0, unsupported("it is encrypted")
	}
	var groups []parquet.RowGroup
	err = guarded(func() error {
		file, err := parquet.OpenFile(held, size, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err == nil {
			groups = file.RowGroups()
		}
		return err
	})
	if err != nil { // a type that the library does not know looks the same as a broken schema
		return nil, 0, unsupported("its schema cannot be read: %v", err)
	}
	for g, group := range footer.RowGroups {
		columns := groups[g].ColumnChunks()
		if rows += group.NumRows; len(columns) != len(group.Columns) {
			return nil, 0, corrupt("a row group has %d columns, and the schema %d", len(group.Columns), len(columns))
		}
		for i := range group.Columns {
			meta := &group.Columns[i].MetaData
			if !slices.Contains(decodable, meta.Codec) {
				return nil, 0, unsupported("it is compressed with %s", meta.Codec)
			}
			chunks = append(chunks, chunk{meta, cmp.Or(meta.DictionaryPageOffset, meta.DataPageOffset), group.NumRows, columns[i].Pages})
		}
	}
	if rows != footer.NumRows {
		return nil, 0, corrupt("its row groups hold %d rows, and its footer says %d", rows, footer.NumRows)
	}
	slices.SortFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.start, b.start) })
	return chunks, rows, nil
}

func (c chunk) decode(data []byte) error {
	if err := c.checkClaims(data); err != nil {
		return err
	}
	pages := c.pages()
	defer func() { _ = pages.Close() }()
	var rows int64
	for {
		page, err := pages.ReadPage() // which checks the page's checksum
		switch {
		case errors.Is(err, io.EOF) && rows == c.rows:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it holds %d rows, and its row group %d", rows, c.rows)
		case err != nil:
			return err
		}
		rows, err = rows+page.NumRows(), checkValues(page)
		if parquet.Release(page); err != nil {
			return err
		}
	}
}

// checkValues finds what a writer encoded wrongly, behind a checksum that matches.
func checkValues(page parquet.Page) error {
	dictionary := page.Dictionary()
	if dictionary == nil {
		return nil
	}
	values := page.Data()
	for _, id := range values.Int32() {
		if id < 0 || int(id) >= dictionary.Len() {
			return fmt.Errorf("a value points at entry %d of a dictionary of %d", id, dictionary.Len())
		}
	}
	return nil
}

// checkClaims walks the page headers, and holds their sizes to the chunk's.
func (c chunk) checkClaims(data []byte) error {
	var values int64
	for len(data) > 0 {
		var header format.PageHeader
		length, err := unmarshal(data, &header)
		if err != nil {
			return fmt.Errorf("a page's header does not decode: %w", err)
		}
		stored, inflated := int(header.CompressedPageSize), int64(header.UncompressedPageSize)
		inPage := int64(header.DataPageHeader.V.NumValues) + int64(header.DataPageHeaderV2.V.NumValues)
		entries := int64(header.DictionaryPageHeader.V.NumValues)
		switch values += inPage; {
		case stored < 0 || stored > len(data)-length || inflated < 0 || inflated > c.TotalUncompressedSize ||
			inPage < 0 || values > c.NumValues || entries < 0 || entries > 8*inflated:
			return errors.New("a page claims more than its column holds")
		case inflated > maxPageBytes || inPage > maxPageValues:
			return unsupported("column %q has a page of over %d bytes or %d values", c.PathInSchema, maxPageBytes, maxPageValues)
		}
		data = data[length+stored:]
	}
	if values != c.NumValues {
		return fmt.Errorf("its pages hold %d values, and the footer says %d", values, c.NumValues)
	}
	return nil
}

// unmarshal decodes the structure at the start of data and returns its size.
func unmarshal(data []byte, structure any) (size int, err error) {
	reader := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err = guarded(func() error { return thrift.NewDecoder(reader).Decode(structure) })
	return reader.BytesRead(), err
}

// guarded makes an error of a panic, which is how the library meets some bad bytes.
func guarded(decode func() error) (err error) {
	if caught := parallel.Catch(func() { err = decode() }); caught != nil {
		return caught
	}
	return err
}
