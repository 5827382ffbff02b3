package sentinel

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/kv"
)

const (
	// An archive of fewer files is cheaper to read again than to remember.
	leastSummaries = 32
	mostPages      = 64
	pageBytes      = kv.MaxItemBytes * 3 / 4
)

// archivePage holds the summaries of some archive files, the oldest first, so that new files change only the last page.
type archivePage struct {
	Version int               `json:"format_version"`
	Stored  time.Time         `json:"stored"`
	More    bool              `json:"more,omitempty"`
	Files   []archive.Summary `json:"files"`
}

var archivePageFormat = kv.Format[archivePage]{Version: 1, Encoding: kv.Packed, Disposable: true, Stamp: func(p *archivePage) *int { return &p.Version }}

func archivePageKey(location string, number int) string {
	return fmt.Sprintf("archive#%s#%d", location, number)
}

// loadArchive returns the pages that it can read. Each summary stands by itself, so any of them may be missing.
func (p *Pipeline) loadArchive(ctx context.Context, location string) (pages []archivePage) {
	for more := true; more && len(pages) < mostPages; {
		page, _, _ := archivePageFormat.Load(ctx, p.Store.Backend(), archivePageKey(location, len(pages)))
		pages, more = append(pages, page), page.More
	}
	return pages
}

func summariesIn(pages []archivePage) archive.Summaries {
	known := archive.Summaries{}
	for _, page := range pages {
		for _, summary := range page.Files {
			known[summary.Key] = summary
		}
	}
	return known
}

// saveArchive writes the pages that have changed, or would soon expire.
func (p *Pipeline) saveArchive(ctx context.Context, location string, was []archivePage, files []archive.Summary) error {
	if len(files) < leastSummaries {
		return nil
	}
	ctx, cancel := bookkeeping(ctx) // an audit that ran out of time has most need of them
	defer cancel()
	now, keep := p.now().UTC(), p.Schedule.WithDefaults().KeepHistory
	same := func(a, b archive.Summary) bool { return a.Key == b.Key && a.Size == b.Size && a.Modified == b.Modified }
	pages := paginate(files)
	for number, files := range pages {
		page := archivePage{Stored: now, More: number < len(pages)-1, Files: files}
		if number < len(was) && was[number].More == page.More && now.Sub(was[number].Stored) < keep/2 && slices.EqualFunc(was[number].Files, files, same) {
			continue
		}
		if _, err := archivePageFormat.Update(ctx, p.Store.Backend(), archivePageKey(location, number), now, func(stored *archivePage, w *kv.Write) error {
			*stored, w.Expires = page, now.Add(keep)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// paginate leaves out what does not fit, which each full audit then reads again.
func paginate(files []archive.Summary) (pages [][]archive.Summary) {
	room := 0
	for _, summary := range files {
		encoded, _ := json.Marshal(summary) // texts and numbers cannot fail
		if len(encoded) > pageBytes {
			continue
		}
		if len(encoded) > room {
			pages, room = append(pages, nil), pageBytes
		}
		pages[len(pages)-1], room = append(pages[len(pages)-1], summary), room-len(encoded)
	}
	return pages[:min(len(pages), mostPages)]
}
