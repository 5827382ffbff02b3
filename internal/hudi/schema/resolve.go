package schema

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/report"
)

// Reading is one of the ways in which Hudi hands Spark a column that a file has with another type.
type Reading int

const (
	// Batches of a base file get Hudi's promotions. Any other values are taken for the new type as they lie in memory.
	Batches Reading = iota
	// Rows of a base file are cast by Spark.
	Rows
	// Resolved records of a log get Avro's promotions, and numbers can become strings.
	Resolved
	// Rewritten records of a log get Hudi's promotions.
	Rewritten
)

// rewritesFrom is the table version of Hudi 1.1, which rewrites a log's records.
const rewritesFrom = 9

// ReadingOf returns how the releases that write a table version read a column by default.
func ReadingOf(tableVersion int, mergeOnRead, log, nested bool) Reading {
	switch {
	case log && tableVersion >= rewritesFrom:
		return Rewritten
	case log:
		return Resolved
	case nested || mergeOnRead && tableVersion == hudi.Version1x: // Hudi 1.0 reads no batches of such a table
		return Rows
	default:
		return Batches
	}
}

// Fails reports whether a query fails on a column of the type now, whatever values a file has of the type written.
// A file that lacks a required column has it of the type "".
func (r Reading) Fails(written, now string) bool {
	switch {
	case written == "":
		return r != Rows
	case written == now:
		return false
	case r == Rows:
		return !casts(written, now)
	case r == Batches:
		return !promotes(written, now) && inBatch(written) != inBatch(now) || written == "long" && now == "timestamp_ntz"
	}
	from, to := inAvro(written), inAvro(now)
	resolves := report.Widens(from, to) || isText(from) && isText(to) || report.Widens(from, "double") && to == "string"
	if r == Resolved {
		return !resolves
	}
	return !resolves && !promotes(written, now) || strings.HasPrefix(written, "timestamp") && strings.HasPrefix(now, "timestamp")
}

// promotes holds the changes that Hudi converts itself.
func promotes(written, now string) bool {
	switch {
	case isDecimal(now):
		return isNumber(written) || written == "string"
	case now == "string":
		return isNumber(written) || written == "date"
	default:
		return report.Widens(written, now) || written == "string" && now == "date"
	}
}

// casts holds the casts that Spark runs, though some of them give only nulls.
func casts(written, now string) bool {
	isTime := written == "date" || strings.HasPrefix(written, "timestamp")
	switch {
	case now == "string" || now == "date":
		return true
	case now == "bytes":
		return written == "string" || report.Widens(written, "long")
	case now == "timestamp_ntz":
		return written == "string" || isTime
	case now == "timestamp" || now == "boolean" || isNumber(now):
		return written == "string" || written == "boolean" || isTime || isNumber(written)
	default:
		return false
	}
}

// inAvro is a type without its logical meaning.
func inAvro(kind string) string {
	switch {
	case kind == "date":
		return "int"
	case strings.HasPrefix(kind, "timestamp"):
		return "long"
	case isDecimal(kind):
		return fmt.Sprint("fixed", math.Ceil((float64(digits(kind))*math.Log2(10)+1)/8))
	default:
		return kind
	}
}

// inBatch is the kind of array in which Spark keeps a type's values.
func inBatch(kind string) string {
	switch n := digits(kind); {
	case n > 18 || kind == "string":
		return "bytes"
	case n > 9:
		return "long"
	case n > 0:
		return "int"
	default:
		return inAvro(kind)
	}
}

// digits is a decimal's precision, and 0 for another type.
func digits(kind string) (n int) {
	_, _ = fmt.Sscanf(kind, "decimal(%d", &n)
	return n
}

func isDecimal(kind string) bool { return strings.HasPrefix(kind, "decimal") }

func isNumber(kind string) bool { return report.Widens(kind, "double") || isDecimal(kind) }

func isText(kind string) bool { return slices.Contains([]string{"string", "bytes"}, kind) }
