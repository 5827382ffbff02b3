package usage

import (
	"slices"
	"strings"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

func FindingCodes() []string {
	var codes []string
	for _, c := range check.All() {
		codes = append(codes, c.Code)
	}
	return codes
}

var failureKinds = []report.FailureKind{
	report.FailureNoTable, report.FailureAccessDenied, report.FailureUnreadable, report.FailureUnsupported,
	report.FailureTimeLimit, report.FailureMemoryLimit, report.FailureNameConflict, report.FailureSettings,
	report.FailureRestoring,
}

// Causes are the words that status gives as a table's cause.
func Causes() []string {
	words := FindingCodes()
	for _, kind := range failureKinds {
		words = append(words, string(kind))
	}
	return append(words, render.CauseExpired)
}

// KnownWord returns the known word that typed spells, whatever its case and
// separators, or a usage error with the nearest one.
func KnownWord(what, typed string, known []string) (string, error) {
	fold := func(word string) string { return strings.ToLower(strings.ReplaceAll(Trim(word), "_", "-")) }
	if i := slices.IndexFunc(known, func(word string) bool { return fold(word) == fold(typed) }); i >= 0 {
		return known[i], nil
	}
	if nearest := config.Nearest(typed, known); nearest != "" {
		return "", Errorf("unknown %s %q: did you mean %s?", what, typed, nearest)
	}
	return "", Errorf("unknown %s %q: `hudi-sentinel explain` lists them", what, typed)
}
