package audit

import (
	"cmp"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// A round reads each live file once, a budget's worth in each full audit. It
// walks the files that existed at its start from the newest to the oldest, so one
// mark says how far it has come. Files that are newer go first, and are known one by one.

const (
	// roundInterval keeps a table that fits the budget from being read again by every audit.
	roundInterval = 7 * 24 * time.Hour
	// maxKnownFiles bounds the files that a round knows one by one.
	maxKnownFiles = 2000
)

// mark is a place in the order of files, oldest first.
type mark struct {
	Time time.Time `json:"time"`
	Key  string    `json:"key,omitempty"`
}

func markOf(object storage.Object) mark { return mark{object.ModTime, object.Key} }

func (m mark) compare(other mark) int {
	return cmp.Or(m.Time.Compare(other.Time), cmp.Compare(m.Key, other.Key))
}

func newestFirst(a, b storage.Object) int { return markOf(b).compare(markOf(a)) }

// printOf stands for one version of a file.
func printOf(object storage.Object) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return (loss.Print(object.Key)+uint64(object.Size))*odd + uint64(object.ModTime.UnixMilli())
}

// round is the memo's account of what has been read.
type round struct {
	Began time.Time `json:"began"`
	// The walk began at Top, and reads Next next. It has Ended if no file is left for it.
	Top   mark `json:"top"`
	Next  mark `json:"next"`
	Ended bool `json:"ended,omitempty"`
	// Read holds the files that were read apart from the walk. Those from Top up to
	// Fresh did not fit in it, and wait for the next round.
	Read  loss.Prints `json:"read,omitempty"`
	Fresh mark        `json:"fresh"`
	// Paused is how far the file with the print PausedFile has been read.
	Paused     probe.Position `json:"paused,omitzero"`
	PausedFile uint64         `json:"paused_file,omitempty"`
	// Waited says that new files took all of the last audit's budget, so that the walk goes first now.
	Waited bool `json:"waited,omitempty"`
	// Missed are the files that the round passed without checking, and WhyMissed is about one of them.
	Missed    report.Usage `json:"missed,omitzero"`
	WhyMissed string       `json:"why_missed,omitempty"`
	// Retry says that storage refused some of them, so that the next round need not wait.
	Retry bool `json:"retry,omitempty"`
}

// selection sorts the live files by what a round has yet to do with them. It keeps only as many as one audit can read.
type selection struct {
	round
	read map[uint64]bool

	// The queues, most urgent first.
	paused, urgent, fresh, walk newest
	known                       []storage.Object
	// waiting is all that is in a queue or left for later, and costly the part that only verify reads.
	waiting, costly report.Usage
}

// newSelection goes on with a round, or begins the next. Every file from before settled is committed or never will be.
func newSelection(last round, now, settled time.Time, most int) *selection {
	s := &selection{round: last, read: map[uint64]bool{}}
	if last.Began.IsZero() || last.Began.After(now) || last.Ended && (last.Retry || now.Sub(last.Began) >= roundInterval) {
		top := mark{Time: settled}
		if last.Fresh.compare(top) > 0 {
			top = last.Fresh
		}
		s.round = round{Began: now.UTC(), Top: top, Next: top, Fresh: top}
	}
	for _, print := range s.Read {
		s.read[print] = true
	}
	for _, queue := range []*newest{&s.paused, &s.urgent, &s.fresh, &s.walk} {
		queue.most = most + 1 // the one after the last that is read is the walk's next
	}
	return s
}

// add takes one live file. An urgent one goes before the others, and one that is not ready waits.
func (s *selection) add(object storage.Object, urgent, ready bool) {
	at := markOf(object)
	inWalk := at.compare(s.Top) <= 0
	switch {
	case object.Tier != storage.TierStandard: // the walk passes these without reading them
		count(&s.costly, object.Size)
	case inWalk && (s.Ended || at.compare(s.Next) > 0):
		return
	case len(s.read) > 0 && s.read[printOf(object)]:
		s.known = append(s.known, object)
		return
	case !ready:
	case s.PausedFile != 0 && s.PausedFile == printOf(object):
		s.paused.add(object)
	case urgent:
		s.urgent.add(object)
	case inWalk:
		s.walk.add(object)
	case at.compare(s.Fresh) > 0:
		s.fresh.add(object)
	}
	count(&s.waiting, object.Size)
}

// queue returns the files in the order in which they are to be read.
func (s *selection) queue() []storage.Object {
	first, second := &s.fresh, &s.walk
	if s.Waited {
		first, second = second, first
	}
	return slices.Concat(s.paused.sorted(), s.urgent.sorted(), first.sorted(), second.sorted())
}

// after returns the round once some files of the queue have been read.
func (s *selection) after(result probe.Result, asked []probe.File) round {
	next := s.round
	passed := func(object storage.Object) bool {
		return result.Finished[object.Key] || result.Failed != nil && result.Failed.Key == object.Key
	}
	walk, unread := slices.Concat(s.paused.files, s.urgent.files, s.walk.files), s.waiting
	walk = slices.DeleteFunc(walk, func(object storage.Object) bool { return markOf(object).compare(s.Top) > 0 })
	slices.SortFunc(walk, newestFirst)
	left := slices.IndexFunc(walk, func(object storage.Object) bool { return !passed(object) })
	if next.Ended = left < 0; !next.Ended {
		next.Next = markOf(walk[left])
	}
	next.Waited = !next.Ended && !slices.ContainsFunc(walk, passed)

	known := s.known
	for _, object := range s.queue() {
		if passed(object) {
			known, unread = append(known, object), report.Usage{Files: unread.Files - 1, Bytes: unread.Bytes - object.Size}
		}
	}
	for _, file := range asked { // those that were corrupt are in no queue
		if passed(file.Object) && !slices.Contains(known, file.Object) {
			known = append(known, file.Object)
		}
	}
	s.waiting = unread
	next.remember(known)

	if len(s.paused.files) == 0 || passed(s.paused.files[0]) {
		next.Paused, next.PausedFile = probe.Position{}, 0
	}
	if part := slices.IndexFunc(asked, func(file probe.File) bool { return file.Limit > 0 }); result.Paused != nil {
		next.Paused, next.PausedFile = *result.Paused, printOf(asked[part].Object)
	}
	return next
}

// remember keeps the prints of the files that the walk has not passed, the newest first.
func (r *round) remember(known []storage.Object) {
	known = slices.DeleteFunc(slices.Clone(known), func(object storage.Object) bool {
		at := markOf(object)
		return at.compare(r.Top) <= 0 && (r.Ended || at.compare(r.Next) > 0)
	})
	slices.SortFunc(known, newestFirst)
	if len(known) > maxKnownFiles {
		if dropped := markOf(known[maxKnownFiles]); dropped.compare(r.Fresh) > 0 {
			r.Fresh = dropped
		}
		known = known[:maxKnownFiles]
	}
	r.Read = nil
	for _, object := range known {
		r.Read = append(r.Read, printOf(object))
	}
}

func count(usage *report.Usage, bytes int64) {
	usage.Files++
	usage.Bytes += bytes
}

// newest keeps the newest of the files that it is given.
type newest struct {
	most  int
	files []storage.Object
	// floor is the oldest that is kept, once there are enough.
	floor *storage.Object
}

func (n *newest) add(object storage.Object) {
	if n.floor != nil && newestFirst(object, *n.floor) > 0 {
		return
	}
	if n.files = append(n.files, object); len(n.files) == 2*n.most {
		n.floor = new(n.sorted()[n.most-1])
	}
}

func (n *newest) sorted() []storage.Object {
	slices.SortFunc(n.files, newestFirst)
	n.files = n.files[:min(len(n.files), n.most)]
	return n.files
}
