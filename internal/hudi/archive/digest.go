package archive

import "context"

// digest is what is cached of one file: its entries since a time.
type digest struct {
	since   string
	entries []entry
}

// known returns a file's entries if they need no reading.
func (opts Options) known(f file) ([]entry, bool) {
	if summary, found := opts.Summaries.find(f.Object); found {
		return summary.entries(), true
	}
	cached, ok := opts.Cache.Get(f.Object).(digest)
	return cached.entries, ok && cached.since <= opts.Since
}

func (opts Options) lacks(f file) bool {
	_, known := opts.known(f)
	return !known
}

func (a *archive) digest(ctx context.Context, f file, opts Options) (entries []entry, err error) {
	entries, known := opts.known(f)
	if known {
		err = a.budget.spend(footprint(entries))
	} else if entries, err = a.format.entries(ctx, f, opts.Since); err == nil {
		since := opts.Since
		if f.first == "" || since <= f.first {
			since = "" // nothing was left out
		}
		opts.Cache.Put(f.Object, digest{since, entries}, footprint(entries))
	}
	if _, has := opts.Summaries.find(f.Object); err == nil && a.ahead != nil && opts.Summaries != nil && !has {
		opts.Summaries[f.Key] = summarise(f.Object, entries)
	}
	return entries, err
}

// entryBytes is roughly what an entry takes in memory without its details.
const entryBytes = 128

func footprint(entries []entry) int64 {
	const nameBytes = 64
	bytes := entryBytes * (1 + len(entries))
	for _, e := range entries {
		bytes += nameBytes * len(e.targets)
		for _, ids := range e.replaced {
			bytes += nameBytes * (1 + len(ids))
		}
	}
	return int64(bytes)
}
