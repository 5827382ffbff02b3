package config

import (
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/storage"
)

// Patterns choose tables by their path below a prefix, or by their name in a
// Glue database.
//
// Within one folder name, * ? and [a-z] work as in a shell; ** stands for any
// number of folders. A pattern without a slash matches a name at any depth, and
// one with a slash starts at the prefix. A match covers everything below it.
type Patterns struct {
	Include []string // empty includes everything
	Exclude []string
}

// Allow reports whether a table at the slash-separated path is chosen.
func (p Patterns) Allow(rel string) bool {
	return !matchAny(p.Exclude, rel, false) && (len(p.Include) == 0 || matchAny(p.Include, rel, false))
}

// AllowBelow reports whether a table at or below the folder could be chosen.
func (p Patterns) AllowBelow(rel string) bool {
	return !matchAny(p.Exclude, rel, false) && (len(p.Include) == 0 || matchAny(p.Include, rel, true))
}

func matchAny(patterns []string, rel string, orBelow bool) bool {
	names := splitPath(rel)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parts := splitPath(pattern)
		if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
			parts = append([]string{"**"}, parts...)
		}
		return match(parts, names, orBelow)
	})
}

// match reports whether parts match the start of names or, with orBelow, could
// match with more names after them. It tracks every position that the parts so
// far can reach, so many ** cost no more than one.
func match(parts, names []string, orBelow bool) bool {
	reached := make([]bool, len(names)+1)
	reached[0] = true
	for _, part := range parts {
		if orBelow && reached[len(names)] {
			return true
		}
		next := make([]bool, len(reached))
		for i := range reached {
			switch {
			case part == "**":
				next[i] = reached[i] || (i > 0 && next[i-1])
			case i > 0 && reached[i-1]:
				next[i], _ = path.Match(part, names[i-1]) // appendPattern has checked the syntax
			}
		}
		reached = next
	}
	return slices.Contains(reached, true)
}

func splitPath(rel string) []string {
	return strings.FieldsFunc(rel, func(r rune) bool { return r == '/' })
}

func appendPattern(patterns []string, pattern, origin string, found *problems) []string {
	parts := splitPath(pattern)
	for _, part := range parts {
		if _, err := path.Match(part, ""); err != nil {
			found.add(origin, "%s is not a pattern: a [ is not closed, or a \\ escapes nothing", quote(pattern))
			return patterns
		}
	}
	switch {
	case len(parts) == 0:
		found.add(origin, "the pattern %s names nothing", quote(pattern))
	case strings.Contains(pattern, "://"):
		found.add(origin, "%s is a location: write the pattern relative to the prefix", quote(pattern))
	}
	return append(patterns, pattern)
}

// locationPattern turns s3://bucket/path into the anchored /bucket/path, which
// is how Config.Excluded spells the locations that it matches.
func locationPattern(pattern string) string {
	if location, err := storage.ParseLocation(pattern); err == nil && !location.IsLocal() && !location.IsS3() {
		return "/" + location.WithoutScheme() // whichever of its hosts was written
	}
	if _, rest, ok := strings.Cut(pattern, "://"); ok {
		return "/" + rest
	}
	return pattern
}
