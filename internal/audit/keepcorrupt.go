package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/report"
)

// These bound the memo, which must fit in one stored item. With that many corrupt files known, no further ones are sought.
const maxCorrupt, maxCorruptBytes = 500, 192 << 10

// corruptFile is the memo's entry for a file that stays reported.
type corruptFile struct {
	Print uint64 `json:"print"`
	Why   string `json:"why"`
	Rows  int64  `json:"rows,omitempty"`
	// Commit is the one that it was held against, if any.
	Commit string `json:"commit,omitempty"`
}

// knownCorrupt goes by the last report too, since the memo may be lost.
func (r *reader) knownCorrupt() map[string]corruptFile {
	known := map[string]corruptFile{}
	for _, key := range slices.Concat(r.Suspects, findingOf(r.Previous, report.CodeCorruptFile).Paths) {
		known[key] = corruptFile{Why: "an earlier audit found it so"}
	}
	maps.Copy(known, r.Memo.Contents.Corrupt)
	return known
}

// keepCorrupt reports each file that is corrupt and live, until it reads well.
// One for which the memo has no room becomes unfinished, so that the round comes back to it.
func (r *reader) keepCorrupt(result probe.Result) {
	var faults []probe.Fault
	stillOpen, room := map[string]corruptFile{}, maxCorruptBytes
	keep := func(fault probe.Fault, print uint64) {
		const fieldBytes = 100
		entry := corruptFile{Print: print, Why: fmt.Sprintf("%.300v", fault.Err), Rows: fault.Rows, Commit: fault.Commit}
		faults, stillOpen[fault.Key], room = append(faults, fault), entry, room-len(fault.Key)-len(entry.Why)-fieldBytes
		if fault.Commit != "" {
			r.consulted = append(r.consulted, fault.Commit)
		}
	}
	for _, object := range r.live.suspects {
		known := r.corrupt[object.Key]
		unchecked := slices.ContainsFunc(result.Unchecked, func(fault probe.Fault) bool { return fault.Key == object.Key })
		// With contents off nothing could clear a file that has been replaced.
		if result.Finished[object.Key] && !unchecked || r.Settings.VerifyMB == 0 && known.Print != printOf(object) {
			continue
		}
		if unchecked { // reading it again would tell no more
			known.Print = printOf(object)
		}
		keep(probe.Fault{File: probe.File{Object: object, Rows: known.Rows, Commit: known.Commit}, Err: errors.New(known.Why)}, known.Print)
	}
	for _, fault := range result.Corrupt {
		if _, known := r.corrupt[fault.Key]; known {
			keep(fault, printOf(fault.Object))
		}
	}
	for _, fault := range result.Corrupt {
		switch _, kept := stillOpen[fault.Key]; {
		case kept:
		case len(faults) < maxCorrupt && room > 0:
			keep(fault, printOf(fault.Object))
		default:
			delete(result.Finished, fault.Key)
		}
	}
	slices.SortFunc(faults, func(a, b probe.Fault) int { return cmp.Compare(a.Key, b.Key) })
	r.facts.Contents.Corrupt, r.contents.Corrupt = faults, stillOpen
}
