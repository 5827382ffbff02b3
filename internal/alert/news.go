package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

const (
	maxCriticals = 200
	// growth is how many times larger damage must be than when it was last announced, to alert again.
	growth = 2
)

// news is what a report says that people have not heard, by the code of the first such finding.
type news struct {
	critical, warning string
	// damage is true if a critical finding is new or has grown, and was not merely raised.
	damage bool
	// grown says by how much.
	grown string
}

// newsOf compares what can be heard with what was announced. In a partial view,
// warnings wait for a whole one.
func newsOf(told health.Announced, heard report.Report, whole bool) news {
	var n news
	sizes, keys := sizesOf(heard), announceable(heard)
	for _, f := range slices.Backward(heard.Findings) {
		isNew := slices.ContainsFunc(criticals(f), func(key string) bool { return slices.Contains(keys, key) && !slices.Contains(told.Criticals, key) })
		before := told.Sizes[f.Code]
		grown := before > 0 && verdict.Grave(f) && sizes[f.Code] >= growth*before
		if grown {
			n.grown = fmt.Sprintf("The count of %s has grown from %s to %s.", f.Code, render.Number(before), render.Number(sizes[f.Code]))
		}
		if isNew || grown {
			n.critical, n.damage = f.Code, n.damage || verdict.Grave(f)
		}
	}
	if !whole || told.Sizes == nil {
		return n
	}
	for _, incident := range slices.Backward(verdict.Incidents(heard.Findings)) {
		for _, f := range slices.Backward(incident.Findings()) {
			// Whoever is at work on a critical finding expects the warnings that it causes.
			if _, known := told.Sizes[f.Code]; !known && f.Severity == report.SeverityWarning && incident.Severity() == report.SeverityWarning {
				n.warning = f.Code
			}
		}
	}
	return n
}

// sizesOf returns each code that can alert, with the count of its critical findings.
func sizesOf(r report.Report) map[string]int {
	sizes := map[string]int{}
	for _, f := range r.Findings {
		if verdict.Grave(f) {
			sizes[f.Code] += max(f.Count, 1)
		} else if f.Severity != report.SeverityInfo {
			sizes[f.Code] += 0
		}
	}
	return sizes
}

// rememberedSizes forgets a code once a whole view lacks it. A size changes only
// when it alerts, so that damage which creeps does so in the end.
func rememberedSizes(told health.Announced, heard, verdict report.Report, whole bool) map[string]int {
	if told.Sizes == nil && rank(told.Status) > 0 && !whole {
		return nil // an earlier release kept none, and only a whole view can make up for that
	}
	sizes, present := map[string]int{}, sizesOf(verdict)
	for code, size := range told.Sizes {
		switch now, remains := present[code]; {
		case !whole || now > 0:
			sizes[code] = size
		case remains:
			sizes[code] = 0
		}
	}
	for code, size := range sizesOf(heard) {
		if (whole || size > 0) && size >= growth*sizes[code] {
			sizes[code] = size
		}
	}
	return sizes
}

// criticals returns a key for each critical code and instant.
func criticals(findings ...report.Finding) []string {
	var keys []string
	for _, f := range findings {
		if f.Severity != report.SeverityCritical {
			continue
		}
		keys = append(keys, f.Code)
		for _, instant := range f.Instants {
			keys = append(keys, fmt.Sprintf("%s %.24s", f.Code, instant))
		}
	}
	return keys
}

// remembered keeps an instant for as long as its code is critical: a finding
// only samples its instants, and one that drops out and returns is no news.
func remembered(told []string, heard, verdict report.Report, whole bool) []string {
	var keys []string
	present := criticals(verdict.Findings...)
	for _, key := range slices.Concat(announceable(heard), told) {
		code, _, _ := strings.Cut(key, " ")
		if (!whole || slices.Contains(present, code)) && !slices.Contains(keys, key) && len(keys) < 2*maxCriticals {
			keys = append(keys, key)
		}
	}
	return keys
}

// announceable returns as many of a report's keys as are sure to be remembered.
func announceable(r report.Report) []string {
	keys := criticals(r.Findings...)
	return keys[:min(len(keys), maxCriticals)]
}

// dormant reports whether nothing has been written for that long. A report that
// does not say leaves the table as it was.
func dormant(was bool, r report.Report, after time.Duration, now time.Time) bool {
	switch {
	case after == 0:
		return false
	case r.LastWrite != nil:
		return now.Sub(*r.LastWrite) >= after
	case len(r.Timeline) > 0:
		return now.Sub(r.Timeline[len(r.Timeline)-1].Modified) >= after
	default:
		return was
	}
}
