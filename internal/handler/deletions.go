package handler

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

// bereft is a table's deletions in one batch.
type bereft struct {
	deletions []health.Deletion
	messages  []int
}

// reviewDeletions turns the deletions that are no work of Hudi's into requests
// of their messages, one for each table, or into those messages' errors.
func (h *Handler) reviewDeletions(ctx context.Context, messages []trigger.Message) {
	if !slices.ContainsFunc(messages, func(m trigger.Message) bool { return len(m.Deletions) > 0 }) {
		return
	}
	var known map[storage.Location]bool
	cfg, err := h.config(ctx)
	if err == nil {
		known, err = h.service.KnownTables(ctx, cfg)
	}
	tables := map[storage.Location]*bereft{}
	for i, message := range messages {
		for _, deletion := range message.Deletions {
			messages[i].Err = cmp.Or(message.Err, err)
			if table, key, found := tableOf(known, deletion); found {
				b := cmp.Or(tables[table], &bereft{})
				b.deletions = append(b.deletions, health.Deletion{Key: key, At: deletion.NotBefore, Lifecycle: deletion.Lifecycle, Requester: deletion.Requester})
				b.messages, tables[table] = append(b.messages, i), b
			}
		}
	}
	h.reviewEach(ctx, cfg, tables, messages)
}

func (h *Handler) reviewEach(ctx context.Context, cfg *config.Config, tables map[storage.Location]*bereft, messages []trigger.Message) {
	ctx, cancel := context.WithTimeout(ctx, sentinel.Share(ctx, 8, 3*sentinel.ProbeTimeout))
	defer cancel()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(auditsAtOnce) // each decodes a clean, as an audit does
	for table, b := range tables {
		group.Go(func() error {
			due, err := h.service.ReviewDeletions(ctx, cfg.For(table), b.deletions)
			mu.Lock()
			defer mu.Unlock()
			for _, i := range b.messages {
				messages[i].Err = cmp.Or(messages[i].Err, err)
			}
			if first := &messages[b.messages[0]]; due {
				first.Requests = append(first.Requests, trigger.Request{Readings: []storage.Location{table}, Depth: report.DepthTimeline, FromStorage: true})
			}
			return nil
		})
	}
	_ = group.Wait()
}

// tableOf returns the innermost known table that holds a deleted file, and the file's key in it.
func tableOf(known map[storage.Location]bool, deletion trigger.Deletion) (storage.Location, string, bool) {
	for _, key := range deletion.Keys {
		for end := len(key); end >= 0; {
			end = strings.LastIndexByte(key[:end], '/')
			if table := (storage.Location{Scheme: storage.S3, Bucket: deletion.Bucket, Path: key[:max(end, 0)]}); known[table] {
				return table, key[end+1:], true
			}
		}
	}
	return storage.Location{}, "", false
}
