package cleaner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage/inventory"
)

const groupsToSample = 20

// Default returns Hudi's default for a policy, or its default policy for an unknown name.
func Default(name string) Policy {
	switch name {
	case KeepHours:
		return Policy{KeepHours, 24}
	case KeepVersions:
		return Policy{KeepVersions, 3}
	default:
		return Policy{KeepCommits, 10}
	}
}

// LastClean returns the newest completed clean whose content the ledger holds.
func LastClean(l *ledger.Ledger) (timeline.Instant, *timeline.Clean) {
	for _, instant := range slices.Backward(l.Timeline.Completed(timeline.ActionClean)) {
		if clean := l.Cleans[instant.Time]; clean != nil {
			return instant, clean
		}
	}
	return timeline.Instant{}, nil
}

// Infer works out the retention from what the last clean kept, because Hudi
// stores only the policy's name. Where several values fit, it takes the longest.
// It reports false, with Hudi's default, if the evidence is gone. objects may be nil.
func Infer(l *ledger.Ledger, objects *inventory.Inventory) (Policy, bool) {
	instant, clean := LastClean(l)
	if clean == nil {
		return Default(""), false
	}
	name := policyName(l, clean)
	policy := Default(name)
	// The newest commit that the clean could have seen.
	horizon := cmp.Or(clean.LastCommit, instant.Time)
	var value float64
	switch {
	case name != policy.Name:
	case policy.Name == KeepCommits:
		value = commitsKept(l, l.Timeline.Commits(), clean.EarliestRetained, horizon)
	case policy.Name == KeepHours:
		value = hoursKept(l, clean.EarliestRetained, instant.Time)
	case objects != nil:
		value = versionsKept(l, objects, clean, horizon)
	}
	if value < 1 {
		return policy, false
	}
	return Policy{policy.Name, value}, true
}

// firstCappingVersion is the table version that Hudi 1.2 writes, which can limit the commits that one clean takes.
const firstCappingVersion = 9

// BeforeCap returns the fewest commits that a recent clean kept, on a table whose
// later cleans may have been capped and so kept more than the retention. Otherwise it is 0.
func BeforeCap(l *ledger.Ledger) (fewest float64) {
	if l.Properties.Version < firstCappingVersion {
		return 0
	}
	const mostCleans = 200
	cleans, commits := l.Timeline.Completed(timeline.ActionClean), l.Timeline.Commits()
	for _, instant := range cleans[max(len(cleans)-mostCleans, 0):] {
		clean := l.Cleans[instant.Time]
		if clean == nil {
			continue
		}
		kept := commitsKept(l, commits, clean.EarliestRetained, cmp.Or(clean.LastCommit, instant.Time))
		if clean.Policy() == KeepCommits && kept > 0 && (fewest == 0 || kept < fewest) {
			fewest = kept
		}
	}
	return fewest
}

// policyName looks further back after a clean that deleted nothing, which names no policy.
func policyName(l *ledger.Ledger, last *timeline.Clean) string {
	for _, instant := range slices.Backward(l.Timeline.Completed(timeline.ActionClean)) {
		if clean := l.Cleans[instant.Time]; clean != nil && clean.Policy() != "" {
			return clean.Policy()
		}
	}
	if last.EarliestRetained != "" {
		return KeepCommits
	}
	return ""
}

func commitsKept(l *ledger.Ledger, commits []timeline.Instant, earliest, horizon string) float64 {
	if earliest < l.Timeline.Start() || l.Timeline.Skimmed() && !l.Timeline.Shows(earliest) {
		return 0
	}
	kept := 0.0
	for _, commit := range commits {
		if earliest <= commit.Time && commit.Time <= horizon {
			kept++
		}
	}
	return kept
}

// hoursKept relies on the window having begun after the commit before the earliest retained one.
func hoursKept(l *ledger.Ledger, earliest, cleanTime string) float64 {
	outside, found := timeline.Last(l.Timeline.Filter(func(i timeline.Instant) bool {
		return i.Done() && i.Action.WritesData() && i.Time < earliest
	}))
	from, fromOK := timeline.Date(outside.Time, time.UTC)
	to, toOK := timeline.Date(cleanTime, time.UTC)
	if !found || l.Timeline.Skimmed() || !fromOK || !toOK {
		return 0
	}
	return math.Floor(to.Sub(from).Hours())
}

// versionsKept counts the slices that the clean left in groups that it trimmed.
func versionsKept(l *ledger.Ledger, objects *inventory.Inventory, clean *timeline.Clean, horizon string) float64 {
	keys := clean.Keys()
	slices.Sort(keys)
	most := 0
	for _, key := range keys[:min(len(keys), groupsToSample)] {
		partition, name := ledger.Split(key)
		deleted, ok := hudi.ParseDataFile(name)
		if !ok {
			continue
		}
		group := filegroup.Find(objects, l, ledger.GroupID{Partition: partition, FileID: deleted.FileID})
		kept := 0
		for _, slice := range group.Slices {
			if deleted.Instant < slice && slice <= horizon {
				kept++
			}
		}
		most = max(most, kept)
	}
	return float64(most)
}
