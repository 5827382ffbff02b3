package metadata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"unique"

	"hudi-sentinel/internal/hudi/hfile"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

const (
	// parallelLogs matters when compaction has stalled and a thousand small logs wait.
	parallelLogs = 8
	// overhead is what the budget charges for each block, record or key besides its bytes.
	overhead = 128
)

// change is what the logs say of one key.
type change struct {
	records []record // oldest first, since the last deletion
	deleted bool
}

type logBlock struct {
	logfile.Block
	key    string                // of its file
	schema unique.Handle[string] // blocks repeat the same ten kilobytes
}

func (r *reader) readLogs(ctx context.Context, logs []storage.Object) (map[string]change, error) {
	blocks, err := r.fetchBlocks(ctx, logs)
	if err != nil {
		return nil, err
	}
	if blocks, err = r.countedBlocks(ctx, blocks); err != nil {
		return nil, err
	}
	changes := map[string]change{}
	for i, block := range blocks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := r.apply(block, changes); err != nil {
			return nil, fmt.Errorf("%s: log block at byte %d: %w", block.key, block.Offset, err)
		}
		blocks[i] = logBlock{}
		r.budget.release(len(block.Content))
	}
	return changes, nil
}

// fetchBlocks returns every block, still compressed: a later one may void it.
func (r *reader) fetchBlocks(ctx context.Context, logs []storage.Object) ([]logBlock, error) {
	byLog := make([][]logBlock, len(logs))
	group, ctx := parallel.NewGroup(ctx, parallelLogs)
	for i, log := range logs {
		group.Go(func() error {
			// Charged before it is read, so that parallel reads stay within the limit together.
			if err := r.budget.hold(int(log.Size)); err != nil {
				return fmt.Errorf("%s: %w", log.Key, err)
			}
			kept := 0
			defer func() { r.budget.release(int(log.Size) - kept) }()
			return logfile.Scan(ctx, r.store, log, log.Size, func(block logfile.Block) error {
				schema := unique.Make(block.Schema)
				block.Schema, block.Content = schema.Value(), bytes.Clone(block.Content)
				byLog[i] = append(byLog[i], logBlock{block, log.Key, schema})
				kept += len(block.Content)
				return r.budget.hold(2*overhead + 40*len(block.Supersedes))
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(byLog...), nil
}

// countedBlocks keeps the data and delete blocks that Hudi's reader would apply, in its order.
func (r *reader) countedBlocks(ctx context.Context, blocks []logBlock) ([]logBlock, error) {
	valid := r.validInstants()
	voided := map[string]bool{}
	var counted []logBlock
	// Backwards, because a rollback voids only the blocks before it: a retry may reuse its target's instant.
	for _, block := range slices.Backward(blocks) {
		switch {
		case block.Type == logfile.Torn:
			r.tornLogs = append(r.tornLogs, block.key)
		case block.Type == logfile.Command:
			voided[block.RollsBack] = true
		case !voided[block.Instant]:
			counts, err := valid.contains(ctx, block.Instant)
			if err != nil {
				return nil, err
			}
			if counts {
				counted = append(counted, block)
				continue
			}
		}
		r.budget.release(len(block.Content))
	}
	slices.Sort(r.tornLogs)
	r.tornLogs = slices.Compact(r.tornLogs)
	return substituteCompacted(counted), nil
}

// substituteCompacted takes blocks newest first and returns them oldest first,
// with the output of a log compaction in the place of the blocks that it merged.
func substituteCompacted(blocks []logBlock) []logBlock {
	mergedInto := map[string]string{}
	output := map[string][]logBlock{}
	var ordered []logBlock
	for _, block := range blocks {
		final, superseded := mergedInto[block.Instant]
		if !superseded {
			final = block.Instant
		}
		for _, instant := range block.Supersedes {
			mergedInto[instant] = final
		}
		switch {
		case superseded && final != block.Instant:
			ordered = append(ordered, output[final]...)
			delete(output, final)
		case len(block.Supersedes) > 0:
			output[final] = append(output[final], block)
		default:
			ordered = append(ordered, block)
		}
	}
	// Output whose input is gone is older than everything that is left.
	for _, block := range blocks {
		ordered = append(ordered, output[block.Instant]...)
		delete(output, block.Instant)
	}
	slices.Reverse(ordered)
	return ordered
}

func (r *reader) apply(block logBlock, changes map[string]change) error {
	if block.Type == logfile.Delete {
		var overBudget error
		err := logfile.DeletedKeys(block.Content, func(key string) {
			if overBudget == nil {
				overBudget = r.budget.hold(len(key) + overhead)
				changes[key] = change{deleted: true}
			}
		})
		return errors.Join(err, overBudget)
	}
	schema, err := r.schemas.Parse(block.Schema)
	if err != nil {
		return err
	}
	add := func(key, value string) error {
		changes[key] = change{records: append(changes[key].records, record{schema, value})}
		return r.budget.hold(len(key) + len(value) + overhead)
	}
	switch block.Type {
	case logfile.HFileData:
		file, err := hfile.Open(hfile.Bytes(block.Content), int64(len(block.Content)), r.budget.left())
		if err != nil {
			return err
		}
		return file.Scan(add)
	case logfile.AvroData:
		return logfile.AvroRecords(block.Content, func(data []byte) error {
			value := string(data)
			key, err := record{schema, value}.key()
			if err != nil {
				return err
			}
			return add(key, value)
		})
	default:
		return fmt.Errorf("%w: a metadata table with blocks of type %d", errors.ErrUnsupported, block.Type)
	}
}
