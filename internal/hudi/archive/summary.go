package archive

import (
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// Summary is the digest of one file of layout 1, in a form to store. An archive of that
// layout gains a file every few commits, and Hudi never removes one.
type Summary struct {
	Key      string       `json:"key"`
	Size     int64        `json:"size"`
	Modified int64        `json:"modified"`
	Instants []Summarised `json:"instants"`
}

// Summarised is a completed instant.
type Summarised struct {
	Time     string              `json:"t"`
	Action   timeline.Action     `json:"a"`
	Replaced map[string][]string `json:"replaced,omitempty"`
	Targets  []timeline.Ref      `json:"targets,omitempty"`
}

// Summaries are known by their keys.
type Summaries map[string]Summary

func (s Summaries) find(file storage.Object) (Summary, bool) {
	summary, found := s[file.Key]
	return summary, found && summary.Size == file.Size && summary.Modified == file.ModTime.UnixNano()
}

func (s Summary) entries() []entry {
	entries := make([]entry, len(s.Instants))
	for i, instant := range s.Instants {
		entries[i] = entry{time: instant.Time, action: instant.Action, replaced: instant.Replaced, targets: instant.Targets}
	}
	return entries
}

func summarise(file storage.Object, entries []entry) Summary {
	summary := Summary{file.Key, file.Size, file.ModTime.UnixNano(), make([]Summarised, len(entries))}
	for i, e := range entries {
		summary.Instants[i] = Summarised{e.time, e.action, e.replaced, e.targets}
	}
	return summary
}
