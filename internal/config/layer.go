package config

import "strings"

// given is one setting as one source gave it.
type given struct {
	raw    string
	origin string // "file:line", "--flag" or the variable's name
	apply  func(*Settings)
}

// layer is the settings of one source, by key.
type layer map[string]given

var retentionKeys = []string{keyRetainCommits, keyRetainHours, keyRetainVersions}

// read takes one setting from text. Empty text leaves it unset.
func (l layer) read(s *setting, raw, origin string, found *problems) {
	if raw = trim(raw); raw == "" {
		return
	}
	apply, err := s.kind.parse(raw)
	switch {
	case strings.ContainsAny(string([]rune(raw)[0]), "“”‘’„«"):
		found.add(origin, "%s: %s is in typographic quotes: use straight ones or none", s.key, quote(raw))
	case err != nil:
		found.add(origin, "%s: %v", s.key, err)
	default:
		l[s.key] = given{raw, origin, apply}
	}
}

func (l layer) has(key string) bool {
	_, ok := l[key]
	return ok
}

// check finds the settings of one source that contradict each other.
func (l layer) check(found *problems) {
	first := ""
	for _, key := range retentionKeys {
		if !l.has(key) || strings.EqualFold(l[key].raw, "inferred") {
			continue
		}
		if first != "" {
			found.add(l[key].origin, "%s and %s (%s) are both set, but Hudi's cleaner has one policy: keep the one that the writer uses", key, first, l[first].origin)
		}
		first = key
	}
	if l.has(keyLocation) && l.has(keyPrefix) {
		found.add(l[keyPrefix].origin, "table_prefix and location (%s) both say where the table is: keep one", l[keyLocation].origin)
	}
}

// stack is layers in rising precedence.
type stack []layer

// top returns the value of a key that wins.
func (s stack) top(key string) (given, bool) {
	for i := len(s) - 1; i >= 0; i-- {
		if value, ok := s[i][key]; ok {
			return value, true
		}
	}
	return given{}, false
}

// resolve applies the layers to the built-in settings.
func (s stack) resolve() Settings {
	resolved := Defaults()
	for _, l := range s {
		// The three retentions are one choice, so a higher layer's replaces a lower one's.
		if l.has(keyRetainCommits) || l.has(keyRetainHours) || l.has(keyRetainVersions) {
			resolved.RetainCommits, resolved.RetainHours, resolved.MaxRetainedVersions = 0, 0, 0
		}
		for _, value := range l {
			value.apply(&resolved)
		}
	}
	return resolved
}

// check finds the settings that lack another, in whichever layer. What only
// keeps one feature from working goes to off.
func (s stack) check(subject string, found, off *problems) {
	resolved := s.resolve()
	if resolved.ExternalID != "" && resolved.RoleARN == "" {
		at, _ := s.top(keyExternalID)
		found.add(at.origin, "external_id is set%s, but role_arn is not", subject)
	}
	if resolved.TriggerCleanFlow && !resolved.HasRetention() {
		at, _ := s.top(keyCleanFlow)
		off.add(at.origin, "trigger_clean_flow is on%s, but the cleaner never runs on an inferred retention: set retain_commits, retain_hours or max_retained_versions", subject)
	}
}
