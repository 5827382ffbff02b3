package audit

import (
	"slices"
	"time"

	"hudi-sentinel/internal/habit"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/hudi/timeline"
)

// MemoVersion changes when an older memo can no longer be trusted. Such a memo is then ignored.
const MemoVersion = 1

// Memo is what one full audit tells the next, so that it need not read the same
// again. It is private to this package, and only a cache: an audit without it
// looks further back instead. What must not be forgotten is in the table's losses.
type Memo struct {
	Version int `json:"format_version"`
	// Start is where the active timeline began. All older commits are accounted for.
	Start string `json:"start"`
	// Settled is a time before which every committed file had been looked at.
	Settled time.Time `json:"settled"`
	// Consult holds the old commits that were needed to tell whose some files are.
	Consult []string `json:"consult,omitempty"`
	// Writes is the table's recent history, and Counted the commit as of which its rows were last counted.
	Writes  habit.Log `json:"writes,omitempty"`
	Counted string    `json:"counted,omitempty"`
	// Old stands in for the old commits of a long timeline.
	Old *voucher `json:"old,omitempty"`
	// Contents is how far the data files have been read, and what was wrong with them.
	Contents contentsMemo `json:"contents,omitzero"`
}

type contentsMemo struct {
	Round round `json:"round"`
	// Corrupt, by key, and Repeated stay reported until their files read well or are gone.
	Corrupt  map[string]corruptFile `json:"corrupt,omitempty"`
	Repeated []repeated             `json:"repeated,omitempty"`
	// Insert names a write that was allowed to repeat a key.
	Insert string `json:"insert,omitempty"`
	// HistoryKnown says that no write was out of sight when Repeated was found.
	HistoryKnown bool `json:"history_known,omitempty"`
	// KeyForms are those of the oldest and the newest file and of any two that differ, by their prints.
	KeyForms map[uint64][]probe.KeyForm `json:"key_forms,omitempty"`
}

const (
	maxConsulted = 1000
	// clockSlack allows for storage's clock, and for a large upload, which is dated by its start.
	clockSlack = time.Hour
)

// usable returns the memo, or an empty one in place of one that this audit cannot go by.
func (m Memo) usable(now time.Time) Memo {
	if m.Version != MemoVersion || m.Settled.After(now) {
		return Memo{}
	}
	return m
}

// nextMemo is for a full audit that finished.
func (r *reader) nextMemo() Memo {
	active := r.facts.Ledger.Timeline
	memo := Memo{Version: MemoVersion, Start: active.Start(), Settled: r.facts.Now, Contents: r.contents}
	for _, write := range active.Filter(func(i timeline.Instant) bool { return !i.Done() && i.Action.WritesData() }) {
		memo.Start = min(memo.Start, write.Time)
		if write.Started().Before(memo.Settled) {
			memo.Settled = write.Started()
		}
	}
	memo.Settled = memo.Settled.Add(-clockSlack).UTC()
	memo.Consult = slices.Compact(slices.Sorted(slices.Values(r.consulted)))
	memo.Consult = memo.Consult[max(len(memo.Consult)-maxConsulted, 0):]
	return memo
}
