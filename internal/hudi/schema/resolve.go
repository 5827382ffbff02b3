package schema

import (
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// casts holds, for each type, the others that Spark can cast to it. Anything can become a string.
var casts = map[string][]string{
	"bytes":         {"string", "int", "long"},
	"boolean":       {"string", "number", "date", "timestamp"},
	"number":        {"string", "number", "boolean", "date", "timestamp"},
	"date":          {"string", "timestamp", "timestamp_ntz"},
	"timestamp":     {"string", "number", "boolean", "date", "timestamp_ntz"},
	"timestamp_ntz": {"string", "date", "timestamp"},
}

// Unreadable reports whether Spark fails on a column that a file has with one type, and the table with another.
// It casts the values of a base file, and takes those of a log only by Hudi's promotions.
func Unreadable(written, now string, logs bool) bool {
	if report.Widens(written, now) || now == "string" {
		return false
	}
	from := casts[family(now)]
	return logs && (written != "string" || now != "bytes") || !slices.Contains(from, written) && !slices.Contains(from, family(written))
}

func family(kind string) string {
	if report.Widens(kind, "double") || strings.HasPrefix(kind, "decimal") {
		return "number"
	}
	return kind
}
