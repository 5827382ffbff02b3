package liveness

import (
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// MaxLogsOpened bounds the requests spent on finding out who wrote a log.
const MaxLogsOpened = 200

// ReadData adds each instant's data files to signs, which is keyed by instant.
// It returns the writer of each log that it had to open.
//
// Before Hudi 1.0 a log's name does not say who wrote it. The newest logs that
// no commit names are opened; any other counts for every write that could own it.
// committed is true of a log whose commit the ledger lacks.
func ReadData(ctx context.Context, store storage.Store, objects *inventory.Inventory, l *ledger.Ledger, signs map[string]*Signs, committed func(storage.Object) bool) (map[string]string, error) {
	appenders := l.Timeline.Filter(func(i timeline.Instant) bool {
		appends := i.Action.CompletesAs() == timeline.ActionDeltaCommit || i.Action == timeline.ActionRollback
		return appends && !i.Done() && signs[i.Time] != nil && l.Properties.Version < hudi.Version1x
	})
	var unclaimed []storage.Object
	for _, dir := range objects.Dirs() {
		cursor := objects.Cursor(dir, "")
		for object, more := cursor.Next(); more; object, more = cursor.Next() {
			_, name := ledger.Split(object.Key)
			file, ok := hudi.ParseDataFile(name)
			if !ok {
				continue
			}
			sliceLog := file.Kind == hudi.Log && l.Properties.Version < hudi.Version1x
			written, named := l.Written.Get(object.Key)
			if of := signs[file.Instant]; of != nil && !named && (!sliceLog || l.Owner(object.Key, file) == ledger.Pending) {
				of.Data.Add(object)
			} else if sliceLog && (!named || object.Size > written.Size) && len(begunBy(appenders, object.ModTime)) > 0 && (named || !committed(object)) {
				unclaimed = append(unclaimed, object)
			}
		}
	}
	slices.SortFunc(unclaimed, func(a, b storage.Object) int { return b.ModTime.Compare(a.ModTime) })
	ends, err := probe.Prober{Store: store}.Ends(ctx, unclaimed[:min(len(unclaimed), MaxLogsOpened)])
	if err != nil {
		return nil, err
	}
	writers := map[string]string{}
	for position, object := range unclaimed {
		writer := ""
		if position < len(ends) {
			writer = ends[position].Last.Instant
			writers[object.Key] = writer
		}
		for _, appender := range begunBy(appenders, object.ModTime) {
			if writer == "" || writer == appender.Time {
				signs[appender.Time].Data.Add(object)
			}
		}
	}
	return writers, nil
}

// begunBy returns the instants that had started when a file was last changed.
func begunBy(instants []timeline.Instant, changed time.Time) []timeline.Instant {
	var begun []timeline.Instant
	for _, instant := range instants {
		if changed.IsZero() || !instant.Started().After(changed) {
			begun = append(begun, instant)
		}
	}
	return begun
}
