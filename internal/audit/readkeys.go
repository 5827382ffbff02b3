package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// dearRecheck is how often known duplicates are looked at again where the budget does not allow it.
const dearRecheck = 24 * time.Hour

// keyedScope is the live files among which a key must be unique.
type keyedScope struct {
	partition string
	files     []storage.Object
}

func (s keyedScope) printAndSize() (print uint64, bytes int64) {
	for _, object := range s.files {
		print, bytes = print+printOf(object), bytes+object.Size
	}
	return print, bytes
}

func (r *reader) keyFields() []string {
	props := r.facts.Properties
	return strings.FieldsFunc(props.Get("hoodie.table.recordkey.fields"), func(r rune) bool { return r == ',' || r == ' ' })
}

// whyKeysMayRepeat returns why the table's keys are not compared, or "".
func (r *reader) whyKeysMayRepeat() string {
	f := &r.facts
	switch {
	case f.Ledger.External || strings.EqualFold(f.Properties.Get("hoodie.populate.meta.fields"), "false"):
		return "its rows carry no record key"
	case r.Settings.UniqueKeys != config.UniqueAuto:
		return ""
	}
	if insert := check.FindInsert(f.Ledger); insert != "" {
		r.contents.Insert = insert
	}
	if r.contents.Insert != "" {
		return r.contents.Insert + ", which may repeat a key. Set unique_keys if none should"
	}
	return ""
}

// scopes gathers the live files of some partitions, or with global keys those of the whole table.
func (r *reader) scopes(input census.Input, partitions []string) (all []keyedScope) {
	global := r.Settings.UniqueKeys == config.UniqueGlobal
	if len(partitions) == 0 {
		return nil
	} else if global {
		partitions = r.objects.Dirs()
	}
	census.WalkLive(input, partitions, func(object storage.Object) {
		partition, _ := ledger.Split(object.Key)
		if global {
			partition = ""
		}
		if len(all) == 0 || all[len(all)-1].partition != partition {
			all = append(all, keyedScope{partition: partition})
		}
		all[len(all)-1].files = append(all[len(all)-1].files, object)
	})
	return all
}

func (r *reader) compareAllKeys(ctx context.Context, input census.Input) error {
	if r.Settings.UniqueKeys == config.UniqueOff {
		return nil
	}
	if reason := r.whyKeysMayRepeat(); reason != "" {
		r.note("The table's keys were not compared: %s.", reason)
		return nil
	}
	scopes := slices.DeleteFunc(r.scopes(input, r.objects.Dirs()), func(s keyedScope) bool { return !r.Verify.covers(s.partition) })
	return r.compareKeys(ctx, scopes, map[string]repeated{})
}

// chooseRechecks returns the partitions with known duplicates whose files have changed. They come first in the
// budget. A cure must be seen whatever that costs, but a busy partition must not cost it in every audit.
func (r *reader) chooseRechecks(input census.Input, left *budget) map[string]bool {
	recheck := map[string]bool{}
	if r.Settings.UniqueKeys == config.UniqueOff || r.Settings.VerifyMB == 0 {
		return recheck
	}
	known := r.knownRepeated()
	for _, s := range r.scopes(input, slices.Sorted(maps.Keys(known))) {
		print, bytes := s.printAndSize()
		entry := known[s.partition]
		recheck[s.partition] = entry.Print != print && (left.take(len(s.files), bytes) || r.facts.Now.Sub(entry.Looked) >= dearRecheck)
	}
	return recheck
}

// compareSomeKeys looks again at some partitions with known duplicates. With what is
// left of the budget, it looks at whole partitions in which a file that was just read may have added a key.
func (r *reader) compareSomeKeys(ctx context.Context, input census.Input, recheck map[string]bool, read []probe.File, left *budget) error {
	if r.Settings.UniqueKeys == config.UniqueOff {
		return nil
	}
	known := r.knownRepeated()
	partitions := slices.Collect(maps.Keys(known))
	if r.whyKeysMayRepeat() != "" || len(known) >= maxRepeated || r.Settings.UniqueKeys == config.UniqueGlobal && r.facts.Files.Storage.Live.Bytes > left.bytes {
		read = nil
	}
	for _, file := range read {
		if written, named := r.facts.Ledger.Written.Get(file.Key); !named || written.Inserts > 0 {
			partition, _ := ledger.Split(file.Key)
			partitions = append(partitions, partition)
		}
	}
	slices.Sort(partitions)
	open := map[string]repeated{}
	scopes := slices.DeleteFunc(r.scopes(input, slices.Compact(partitions)), func(s keyedScope) bool {
		print, bytes := s.printAndSize()
		entry, isKnown := known[s.partition]
		if !isKnown {
			cold := slices.ContainsFunc(s.files, func(object storage.Object) bool { return object.Tier != storage.TierStandard })
			return cold || !left.take(len(s.files), bytes)
		}
		if r.Settings.VerifyMB > 0 || entry.Print == print {
			open[s.partition] = entry
		}
		return !recheck[s.partition]
	})
	return r.compareKeys(ctx, scopes, open)
}

// compareKeys reports the duplicates in some scopes, beside those that are open and cannot be looked at again.
func (r *reader) compareKeys(ctx context.Context, scopes []keyedScope, open map[string]repeated) error {
	f := &r.facts
	// A lost log may have deleted a key.
	damaged := map[string]bool{}
	for _, lost := range f.Files.Lost {
		partition, _ := ledger.Split(lost.Key)
		damaged[partition] = true
	}
	var asked []probe.Scope
	scopes = slices.DeleteFunc(scopes, func(s keyedScope) bool {
		return damaged[s.partition] || len(damaged) > 0 && r.Settings.UniqueKeys == config.UniqueGlobal
	})
	for _, scope := range scopes {
		asked = append(asked, probe.Scope{Partition: scope.partition, Slices: r.slicesOf(r.asCommitted(ctx, scope.files))})
	}
	results, err := r.prober(true).FindDuplicates(ctx, asked)
	var skipped []error
	for i, found := range results {
		for _, slice := range asked[i].Slices {
			r.live.keysRead[slice.Base.Key] = found.Err == nil
		}
		print, _ := scopes[i].printAndSize()
		switch f.Contents.Read.Keys += found.Keys; {
		case found.Err != nil:
			skipped = append(skipped, found.Err)
			// Unless storage failed, the next audit would spend as much to no more avail.
			if entry, known := open[found.Partition]; known && (err == nil || ctx.Err() != nil) {
				entry.Looked = f.Now.UTC()
				open[found.Partition] = entry
			}
		case found.Surplus > 0:
			open[found.Partition] = repeated{found, print, open[found.Partition].Unexcused, f.Now.UTC()}
		default:
			delete(open, found.Partition)
		}
	}
	if len(skipped) > 0 && err == nil {
		r.note("The keys of %s were not compared, such as for %.400v.", render.Count(len(skipped), "partition"), skipped[0])
	}
	return cmp.Or(err, r.reportDuplicates(ctx, open))
}

// slicesOf sorts live files, which come a group at a time with their logs in order, into what a query reads of each group.
func (r *reader) slicesOf(files []probe.File) (all []probe.Slice) {
	var last ledger.GroupID
	for _, file := range files {
		id, name := ledger.Identify(file.Key)
		if len(all) == 0 || id != last {
			all, last = append(all, probe.Slice{}), id
		}
		switch slice := &all[len(all)-1]; name.Kind {
		case hudi.Log:
			slice.Logs = append(slice.Logs, file)
		case hudi.Base: // a retried task's copy holds the same rows
			slice.Base = file
		default:
		}
	}
	// With consistent hashing, a write beside a pending clustering also logs to the groups that it is about to make.
	clustering := slices.ContainsFunc(r.facts.Ledger.Timeline.Pending(), r.facts.Ledger.IsClustering)
	return slices.DeleteFunc(all, func(s probe.Slice) bool { return s.Base.Key == "" && clustering })
}
