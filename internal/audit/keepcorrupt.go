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

// maxCorrupt bounds the memo. With that many corrupt files known, no further ones are sought.
const maxCorrupt = 500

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
	for _, key := range slices.Concat(r.Suspects, r.earlier(report.CodeCorruptFile).Paths) {
		known[key] = corruptFile{Why: "corrupt, as an earlier audit found"}
	}
	maps.Copy(known, r.Memo.Contents.Corrupt)
	return known
}

// keepCorrupt reports each file that is corrupt and live, until it reads well.
func (r *reader) keepCorrupt(result probe.Result) {
	faults, stillOpen := result.Corrupt, map[string]corruptFile{}
	for _, fault := range faults {
		stillOpen[fault.Key] = corruptFile{Print: printOf(fault.Object), Why: fmt.Sprintf("%.300v", fault.Err), Rows: fault.Rows, Commit: fault.Commit}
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
		stillOpen[object.Key] = known
		faults = append(faults, probe.Fault{File: probe.File{Object: object, Rows: known.Rows, Commit: known.Commit}, Err: errors.New(known.Why)})
	}
	for _, fault := range faults {
		if fault.Commit != "" {
			r.consulted = append(r.consulted, fault.Commit)
		}
	}
	slices.SortFunc(faults, func(a, b probe.Fault) int { return cmp.Compare(a.Key, b.Key) })
	r.facts.Contents.Corrupt, r.contents.Corrupt = faults, stillOpen
}
