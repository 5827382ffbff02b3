package audit

import (
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/storage"
)

// ADLS shows a file empty from its creation until its writer flushes it, which takes several requests.
const (
	flushTime = 3 * time.Second
	// youngFile leaves room for clocks that disagree.
	youngFile = time.Minute
)

// pause gives the writer of some files that looked damaged the time to finish them.
func (r *reader) pause(ctx context.Context, files []storage.Object) error {
	wait := 100 * time.Millisecond
	unflushed := func(file storage.Object) bool { return file.Size == 0 && r.facts.Now.Sub(file.ModTime) < youngFile }
	if r.Settings.Location.Scheme == storage.Azure && slices.ContainsFunc(files, unflushed) {
		wait = flushTime
	}
	return sleep(ctx, wait)
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}
