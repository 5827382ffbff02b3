package hudi

import (
	"slices"
	"strconv"
	"strings"
)

// Kind tells the sorts of data file apart.
type Kind uint8

// Kinds of data file.
const (
	Base Kind = iota + 1
	Log
	CDC
)

// DataFile is what the name of a base or log file says.
type DataFile struct {
	Kind   Kind
	FileID string
	// Instant is the write that made the file, except in a log's name before
	// Version1x, where it is the base instant of the log's slice.
	Instant    string
	Token      string
	LogVersion int
}

// ParseDataFile parses a file name without its folder. It reports false for
// anything that Hudi would not have named: such a file is foreign, never an orphan.
func ParseDataFile(name string) (DataFile, bool) {
	rest, isLog := strings.CutPrefix(name, ".")
	fileID, rest, found := cut(rest, '_')
	if !found || fileID == "" || strings.IndexByte(fileID, '.') >= 0 || strings.IndexByte(fileID, '/') >= 0 {
		return DataFile{}, false
	}
	if isLog {
		return parseLog(fileID, rest)
	}
	return parseBase(fileID, rest)
}

var baseExtensions = []string{"parquet", "orc", "hfile", "lance"}

// parseBase parses <token>_<instant>.<extension>.
func parseBase(fileID, rest string) (DataFile, bool) {
	token, rest, _ := cut(rest, '_')
	instant, extension, _ := cut(rest, '.')
	if !isToken(token) && !isFlushedToken(token) || !IsDigits(instant) || !slices.Contains(baseExtensions, extension) {
		return DataFile{}, false
	}
	return DataFile{Kind: Base, FileID: fileID, Instant: instant, Token: token}, true
}

// parseLog parses <instant>.log.<version>[_<token>][.cdc].
func parseLog(fileID, rest string) (DataFile, bool) {
	kind := Log
	if trimmed, found := strings.CutSuffix(rest, ".cdc"); found {
		kind, rest = CDC, trimmed
	}
	instant, rest, _ := strings.Cut(rest, ".log.")
	number, token, hasToken := strings.Cut(rest, "_")
	if !IsDigits(instant) || !IsDigits(number) || hasToken && !isToken(token) {
		return DataFile{}, false
	}
	version, err := strconv.Atoi(number)
	if err != nil {
		return DataFile{}, false
	}
	return DataFile{Kind: kind, FileID: fileID, Instant: instant, Token: token, LogVersion: version}, true
}

// cut is strings.Cut for one byte, at half the cost. An audit parses millions of names.
func cut(s string, separator byte) (before, after string, found bool) {
	if at := strings.IndexByte(s, separator); at >= 0 {
		return s[:at], s[at+1:], true
	}
	return s, "", false
}

// isToken is true of three numbers with dashes between them.
func isToken(s string) bool {
	dashes, digits := 0, 0
	for i := range len(s) {
		switch c := s[i]; {
		case '0' <= c && c <= '9':
			digits++
		case c == '-' && digits > 0:
			dashes, digits = dashes+1, 0
		default:
			return false
		}
	}
	return dashes == 2 && digits > 0
}

func isFlushedToken(token string) bool {
	task, _ := splitToken(token)
	return isToken(task)
}

// splitToken takes off the number that Flink adds to a base file's token when it
// flushes one file group again within a checkpoint.
func splitToken(token string) (task string, flush int) {
	if at := strings.LastIndexByte(token, '-'); strings.Count(token, "-") == 3 {
		if roll, err := strconv.ParseUint(token[at+1:], 10, 30); err == nil {
			return token[:at], int(roll) + 1
		}
	}
	return token, 0
}

// Flush counts the files that the same task of the same write made for the group before this one.
func (f DataFile) Flush() int {
	_, flush := splitToken(f.Token)
	return flush
}

// Absorbs reports whether Flink merged the other file into this one, after which it deletes the other.
func (f DataFile) Absorbs(other DataFile) bool {
	task, flush := splitToken(f.Token)
	otherTask, otherFlush := splitToken(other.Token)
	return f.Kind == Base && other.Kind == Base && f.FileID == other.FileID && f.Instant == other.Instant && task == otherTask && flush > otherFlush
}

// LooksLikeData is the loose test by which Hudi's readers pick files from a listing. They pass over any other name.
func LooksLikeData(name string) bool {
	hasExtension := slices.ContainsFunc(baseExtensions, func(extension string) bool { return strings.Contains(name, "."+extension) })
	return !IsPartitionMarker(name) && (hasExtension || strings.HasPrefix(name, ".") && strings.Contains(name, ".log."))
}

// IsDigits reports whether s is one or more decimal digits, as an instant's time is.
func IsDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// PartitionMarker starts the name of the file that makes a folder a partition.
const PartitionMarker = ".hoodie_partition_metadata"

// IsPartitionMarker reports whether name is that of a partition's marker.
func IsPartitionMarker(name string) bool { return strings.HasPrefix(name, PartitionMarker) }

// ExternalName undoes the suffix that Hudi's metadata gives a file owned by
// another table format, returning the file's name on storage.
func ExternalName(name string) (string, bool) {
	rest, found := strings.CutSuffix(name, "_hudiext")
	if !found {
		return name, false
	}
	// From Hudi 1.2 the suffix may repeat the folders between the partition and the file.
	if marker := strings.LastIndex(rest, "_fg%3D"); marker > strings.LastIndexByte(rest, '/') {
		rest = rest[:marker]
	}
	at := strings.LastIndexByte(rest, '_')
	if at < 0 || !IsDigits(rest[at+1:]) {
		return name, false
	}
	return rest[:at], true
}
