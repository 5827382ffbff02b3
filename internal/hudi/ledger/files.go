package ledger

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage/keycode"
)

// Written is a file that a commit names.
type Written struct {
	Instant  string
	Size     int64
	BaseFile string // the name of a log's base file
	Previous string // the base instant of the slice that it built on

	// Rows are all of a base file's, and the records that were appended to a log.
	Rows, Inserts, Deletes int64
	// Changes counts the rows that the commit inserted, updated or deleted here.
	Changes int64
	// LogsRead and RecordsRead are what a compaction merged into the file.
	LogsRead, RecordsRead int64
	// Repeated says that several stats name the file, so that these figures are sums.
	Repeated bool
}

func (w *Written) figures() [7]*int64 {
	return [...]*int64{&w.Size, &w.Rows, &w.Inserts, &w.Deletes, &w.Changes, &w.LogsRead, &w.RecordsRead}
}

// and adds another stat of the same file. Where storage can append, several commits name one log, each with its size so far.
func (w Written) and(other Written) Written {
	sum := other
	if other.Instant < w.Instant {
		sum = w
	}
	sum.Rows, sum.Inserts, sum.Deletes = w.Rows+other.Rows, w.Inserts+other.Inserts, w.Deletes+other.Deletes
	sum.Changes, sum.Repeated = w.Changes+other.Changes, w.Size > sizeNotGiven
	return sum
}

// File is a Written with its key.
type File struct {
	Key  string
	Name hudi.DataFile
	Written
}

// Files holds what commits say of their files. An active timeline can name ten million, so each
// file group has one string of packed records, about 27 bytes for each stat. The zero value is empty.
//
// A record is its length, the file's name, the commit, the previous commit, a bit for each
// figure that is not zero, those figures, and the name of a log's base file.
type Files struct {
	groups map[string]map[string]*reader // by partition and file id
	// Instants are stored as their places in this list.
	instants []string
	places   map[string]uint64
	// recent are the places that were last asked for. A commit's files mostly name the same two.
	recent [2]uint64
}

// Partitions yields those that have files.
func (f *Files) Partitions() iter.Seq[string] { return maps.Keys(f.groups) }

// Of returns what the commits say of a file, which is nothing unless one names it.
func (f *Files) Of(key string) Written {
	written, _ := f.Get(key)
	return written
}

// Get is Of, and reports whether a commit names the file.
func (f *Files) Get(key string) (sum Written, found bool) {
	partition, name := Split(key)
	inPartition := f.groups[partition]
	if inPartition == nil {
		return Written{}, false
	}
	file := identify(name)
	history := inPartition[file.FileID]
	if history == nil {
		return Written{}, false
	}
	place, known := f.places[file.Instant]
	if !known {
		return Written{}, false
	}
	coded := appendName(make([]byte, 0, 64), name, file, place)
	for records := *history; len(records) > 0; {
		rest, same := bytes.CutPrefix(records.next(), coded)
		if !same {
			continue
		}
		if written := f.decodeWritten(rest, file.FileID); found {
			sum = sum.and(written)
		} else {
			sum, found = written, true
		}
	}
	return sum, found
}

// Groups yields each file group with its files, which are sorted by the instants in their names and last until the next group.
func (f *Files) Groups() iter.Seq2[GroupID, []File] {
	return func(yield func(GroupID, []File) bool) {
		var files []File
		for partition, inPartition := range f.groups {
			for fileID := range inPartition {
				id := GroupID{partition, fileID}
				if files = f.appendGroup(files[:0], id); !yield(id, files) {
					return
				}
			}
		}
	}
}

// Group returns one of Groups.
func (f *Files) Group(id GroupID) []File { return f.appendGroup(nil, id) }

// All yields every file, by key.
func (f *Files) All() iter.Seq2[string, Written] {
	return func(yield func(string, Written) bool) {
		for _, files := range f.Groups() {
			for _, file := range files {
				if !yield(file.Key, file.Written) {
					return
				}
			}
		}
	}
}

func (f *Files) appendGroup(files []File, id GroupID) []File {
	prefix, buffer := hudi.Join(id.Partition, ""), make([]byte, 0, 256)
	order := func(a, b File) int {
		return cmp.Or(cmp.Compare(a.Name.Instant, b.Name.Instant), cmp.Compare(a.Key, b.Key))
	}
	records := *cmp.Or(f.groups[id.Partition][id.FileID], &reader{})
	var keys strings.Builder // one allocation for the group, more often than not
	keys.Grow(len(records) / leastRecordBytes * (len(prefix) + len(id.FileID) + usualNameBytes))
	for len(records) > 0 {
		record, start := records.next(), keys.Len()
		head, _ := binary.Uvarint(record)
		keys.Write(f.decodeName(append(buffer[:0], prefix...), &record, id.FileID))
		files = append(files, File{Key: keys.String()[start:], Written: f.decodeWritten(record, id.FileID)})
		last := len(files) - 1
		file := &files[last]
		if name := file.Key[len(prefix):]; head%nameForms == plainName {
			token, _, _ := strings.Cut(name[len(id.FileID)+1:], "_")
			file.Name = hudi.DataFile{Kind: hudi.Base, FileID: id.FileID, Instant: f.instants[head/nameForms], Token: token}
		} else {
			file.Name = identify(name)
		}
		// Commits are added nearly in order.
		if last == 0 || files[last-1].Name.Instant < file.Name.Instant {
			continue
		}
		if at, repeated := slices.BinarySearchFunc(files[:last], *file, order); repeated {
			files[at].Written, files = files[at].and(file.Written), files[:last]
		} else {
			files = slices.Insert(files[:last], at, *file)
		}
	}
	return files
}

const leastRecordBytes, usualNameBytes = 24, 40

func (f *Files) add(key string, written Written) {
	partition, name := Split(key)
	file := identify(name)
	record := appendName(make([]byte, 0, 128), name, file, f.place(file.Instant))
	record = binary.AppendUvarint(binary.AppendUvarint(record, f.place(written.Instant)), f.place(written.Previous))
	record, given := append(record, 0), len(record)
	for bit, figure := range written.figures() {
		if *figure != 0 {
			record = binary.AppendUvarint(record, uint64(*figure))
			record[given] |= 1 << bit
		}
	}
	if written.BaseFile != "" {
		base := identify(written.BaseFile)
		if base.FileID != file.FileID {
			base = hudi.DataFile{FileID: file.FileID}
		}
		record = appendName(record, written.BaseFile, base, f.place(base.Instant))
	}
	f.store(partition, file.FileID, record)
}

func (f *Files) store(partition, fileID string, record []byte) {
	inPartition := f.groups[partition]
	if inPartition == nil {
		if f.groups == nil {
			f.groups = map[string]map[string]*reader{}
		}
		inPartition = map[string]*reader{}
		f.groups[strings.Clone(partition)] = inPartition
	}
	history := inPartition[fileID]
	if history == nil {
		history = new(reader)
		inPartition[strings.Clone(fileID)] = history
	}
	if needed := len(*history) + len(record) + binary.MaxVarintLen16; needed > cap(*history) {
		*history = append(slices.Grow(reader(nil), needed+len(*history)/8), *history...) // append would leave far more to spare
	}
	*history = append(binary.AppendUvarint(*history, uint64(len(record))), record...)
}

func (f *Files) place(instant string) uint64 {
	for _, place := range f.recent {
		if f.places != nil && f.instants[place] == instant {
			return place
		}
	}
	place, known := f.places[instant]
	if !known {
		if f.places == nil {
			f.places = map[string]uint64{}
		}
		instant, place = strings.Clone(instant), uint64(len(f.instants))
		f.instants, f.places[instant] = append(f.instants, instant), place
	}
	f.recent = [2]uint64{place, f.recent[0]}
	return place
}

// The forms of a name. Hudi's own are stored without their file id and instant.
const (
	wholeName = iota
	plainName
	dottedName
	nameForms
)

func appendName(record []byte, name string, file hudi.DataFile, place uint64) []byte {
	if file.Kind == 0 {
		return keycode.Append(binary.AppendUvarint(record, place*nameForms+wholeName), name)
	}
	form := uint64(plainName)
	if name[0] == '.' {
		form, name = dottedName, name[1:]
	}
	// A base file has its token before the instant, and a log nothing.
	name, before := name[len(file.FileID):], 0
	if file.Kind == hudi.Base {
		before = 1 + len(file.Token)
	}
	return keycode.Append(keycode.Append(binary.AppendUvarint(record, place*nameForms+form), name[:before]), name[before+1+len(file.Instant):])
}

func (f *Files) decodeName(name []byte, record *reader, fileID string) []byte {
	head := record.number()
	if head%nameForms == wholeName {
		return record.appendText(name)
	}
	if head%nameForms == dottedName {
		name = append(name, '.')
	}
	name = append(record.appendText(append(name, fileID...)), '_')
	return record.appendText(append(name, f.instants[head/nameForms]...))
}

func (f *Files) decodeWritten(record reader, fileID string) Written {
	written := Written{Instant: f.instants[record.number()], Previous: f.instants[record.number()]}
	given := record.number()
	for bit, figure := range written.figures() {
		if given&(1<<bit) != 0 {
			*figure = int64(record.number())
		}
	}
	if len(record) > 0 {
		written.BaseFile = string(f.decodeName(make([]byte, 0, 128), &record, fileID))
	}
	return written
}

// reader is what is left of some packed bytes.
type reader []byte

func (r *reader) number() uint64 {
	n, length := binary.Uvarint(*r)
	*r = (*r)[length:]
	return n
}

// next returns a record.
func (r *reader) next() (record reader) {
	length := r.number()
	record, *r = (*r)[:length], (*r)[length:]
	return record
}

func (r *reader) appendText(text []byte) []byte {
	text, *r = keycode.AppendDecoded(text, []byte(*r))
	return text
}
