package inventory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

// run is a chain of pages: the first starts after a guessed key, and each
// later one continues the one before by the server's token.
//
// Guesses decide only speed. A run goes on until it has returned the very key
// that a later run returned, and then the two become one; the listing is done
// when the run that began at the start reaches the end. The result is therefore
// what one serial listing gives, however the server treats a guess, and keys
// out of order are always seen, because every key is compared with the next.
type run struct {
	sequence
	after    string // the guess
	position string // the last key that the server sent, or after
	token    string // empty means to start after position
	jumped   bool   // position was moved past a skipped prefix, the one step taken on trust
	busy     bool   // a request is in flight
	ended    bool   // the server has no more keys

	sample  sample  // of its last page
	outlook float64 // pages expected before the next run
	vague   bool    // the outlook holds a vague stretch
}

// lister lists a store in parallel runs. Only requests leave its goroutine.
type lister struct {
	pager      storage.Pager
	meter      *meter
	runs       []*run // by after
	folders    map[string]*folder
	pagesIn    map[string]int     // by folder, the pages that ended among its files
	childPages map[string]float64 // by folder, the size of its subfolders, where several fit in a page
	ceiling    string             // if set, a key that seems to have none after it

	results  chan func() error
	workers  sync.WaitGroup
	inFlight int
	answered int
	pageSize int
	hits     int // pages from guessed keys with more behind them
}

// listRanges returns storage.ErrUnordered if pager must be listed serially.
func listRanges(ctx context.Context, pager storage.Pager, meter *meter) (sequence, error) {
	l := &lister{
		pager: pager, meter: meter, runs: []*run{{}}, results: make(chan func() error), pageSize: 1,
		folders: map[string]*folder{}, pagesIn: map[string]int{}, childPages: map[string]float64{},
	}
	ctx, cancel := context.WithCancel(ctx)
	defer l.workers.Wait()
	defer cancel()
	for l.advance(ctx); !l.runs[0].ended; l.advance(ctx) {
		select {
		case <-ctx.Done():
			return sequence{}, ctx.Err()
		case apply := <-l.results:
			l.inFlight, l.answered = l.inFlight-1, l.answered+1
			if err := apply(); err != nil {
				return sequence{}, err
			}
		}
		l.join()
		if err := meter.record(l.totals()); err != nil {
			return sequence{}, err
		}
	}
	return l.runs[0].sequence, nil
}

// request sends one request; apply runs on the lister's goroutine.
func (l *lister) request(ctx context.Context, request storage.PageRequest, apply func(storage.Page) error) {
	l.inFlight++
	l.workers.Go(func() {
		var page storage.Page
		var err error
		result := func() error { return apply(page) }
		if caught := parallel.Catch(func() { page, err = l.pager.ListPage(ctx, request) }); caught != nil {
			result = func() error { panic(caught) }
		} else if err != nil {
			result = func() error { return err }
		}
		select {
		case l.results <- result:
		case <-ctx.Done():
		}
	})
}

func (l *lister) fetch(ctx context.Context, r *run) {
	r.busy = true
	l.request(ctx, storage.PageRequest{After: r.position, Token: r.token}, func(page storage.Page) error {
		r.busy = false
		return l.extend(r, page)
	})
}

// advance continues every idle run, but for those that have reached a later
// run and must wait for its answer.
func (l *lister) advance(ctx context.Context) {
	var continued []*run
	for i, r := range l.runs {
		if !r.busy && !r.ended && (i+1 == len(l.runs) || !r.waitsFor(l.runs[i+1])) {
			l.fetch(ctx, r)
			continued = append(continued, r)
		}
	}
	for _, r := range continued {
		l.split(ctx, r)
	}
}

func (r *run) waitsFor(next *run) bool {
	return !next.ended && r.position > next.after && (next.count == 0 || next.last <= r.last)
}

// extend adds a page to r.
func (l *lister) extend(r *run, page storage.Page) error {
	if len(page.Objects) == 0 && page.Next == "" && r.jumped {
		// No table ends at a skipped folder, but a server might answer so when the key to start after does not exist.
		return fmt.Errorf("%w: it has nothing after %q", storage.ErrUnordered, r.position)
	}
	kept, position := page.Objects[:0], r.position
	for _, object := range page.Objects {
		if object.Key <= position {
			if storage.CompareByFolder(object.Key, position) > 0 {
				return errFolderOrder
			}
			return fmt.Errorf("%w: %q came after %q", storage.ErrUnordered, object.Key, position)
		}
		position = object.Key
		if _, skip := l.meter.skipped(object.Key); !skip {
			kept = append(kept, object)
		}
	}
	l.pageSize = max(l.pageSize, len(page.Objects))
	r.add(kept)
	r.position, r.token, r.ended, r.jumped = strings.Clone(position), page.Next, page.Next == "", false
	r.sample, r.outlook = sampleOf(kept, l.pageSize), 0
	l.learn(r.sample)
	if prefix, skip := l.meter.skipped(position); skip && !r.ended && position < prefix+beyond {
		r.position, r.token, r.jumped = prefix+beyond, "", true
	}
	if r.ended && (l.ceiling == "" || r.position < l.ceiling) {
		l.ceiling = r.position
	}
	return nil
}

// join makes one of any two runs that have met, and drops runs that add nothing.
func (l *lister) join() {
	for i := len(l.runs) - 2; i >= 0; i-- {
		for i+1 < len(l.runs) {
			r, next := l.runs[i], l.runs[i+1]
			if !next.busy && (next.ended && next.count == 0 || next.position <= r.last && !r.meets(next)) {
				l.runs = slices.Delete(l.runs, i+1, i+2)
				continue
			}
			if r.busy || !r.meets(next) {
				break
			}
			r.splice(&next.sequence)
			next.sequence, next.after = r.sequence, r.after
			l.runs = slices.Delete(l.runs, i, i+1)
		}
	}
}

// meets reports whether next carries on from where r stops, as shown by a key
// that both returned. Two keys are tried because a cleaner may delete one.
func (r *run) meets(next *run) bool {
	if r.ended || r.count == 0 || next.count == 0 || r.last < next.first() || r.last > next.last {
		return false
	}
	return next.has(r.last) || r.has(next.first())
}

func (l *lister) totals() (objects, bytes int64) {
	for _, r := range l.runs {
		objects, bytes = objects+r.count, bytes+r.bytes
	}
	return objects, bytes
}

// pages returns how many requests a serial listing would have needed so far.
func (l *lister) pages() float64 {
	objects, _ := l.totals()
	return float64(objects) / float64(l.pageSize)
}
