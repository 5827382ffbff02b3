package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hudi-sentinel/internal/storage"
)

// maxProblems bounds the message for a file that is wrong throughout.
const maxProblems = 20

// Error lists what is wrong with the settings. Each problem starts with where it
// is: a file and line, a flag or a variable.
type Error struct {
	Problems []string
}

func (e *Error) Error() string { return strings.Join(e.Problems, "\n") }

// problems collects mistakes, so that one run shows them all.
type problems struct {
	list    []string
	omitted bool
}

func (p *problems) add(origin, format string, args ...any) {
	problem := origin + ": " + fmt.Sprintf(format, args...)
	switch {
	case slices.Contains(p.list, problem):
	case len(p.list) < maxProblems:
		p.list = append(p.list, problem)
	default:
		p.omitted = true
	}
}

func (p *problems) err() error {
	switch {
	case len(p.list) == 0:
		return nil
	case p.omitted:
		return &Error{append(p.list, "and more")}
	}
	return &Error{p.list}
}

// quote makes a user's text safe and short enough to show.
func quote(value string) string {
	const limit = 120
	value = storage.WithoutSignature(value)
	if runes := []rune(value); len(runes) > limit {
		value = string(runes[:limit]) + "..."
	}
	return strconv.Quote(value)
}

// trim drops outer spaces, and the invisible characters that come with pasted text.
func trim(value string) string {
	return strings.TrimFunc(value, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
	})
}
