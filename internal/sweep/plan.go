package sweep

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// A sweep runs on a person's machine, so it may read far more than an audit does.
const (
	maxArchiveBytes  = 4 << 30
	maxMetadataBytes = 2 << 30
	cacheBytes       = 256 << 20
)

// Plan decides on every file and changes nothing.
func (s *Sweeper) Plan(ctx context.Context) (*Plan, error) {
	plan, _, err := s.plan(ctx)
	return plan, s.logSummary(plan, err)
}

func (s *Sweeper) plan(ctx context.Context) (*Plan, *orphan.Judge, error) {
	if s.OlderThan < MinOlderThan {
		return nil, nil, invalid("the cutoff must be at least %v hours old, since a running write can be", MinOlderThan.Hours())
	}
	if underMetaDir(s.Table.Location()) {
		return nil, nil, fmt.Errorf("%w: %s is under %s, which only Hudi may change", ErrRefused, s.Table.Location(), hudi.MetaDir)
	}
	src := &orphan.Judge{
		Store: s.Table.Store(), IsLink: s.Table.IsLink, Cutoff: s.Now().Add(-s.OlderThan).UTC(),
		Instants: filecache.New(cacheBytes), MaxMetadataBytes: maxMetadataBytes,
		Archive: archive.Options{MaxBytes: maxArchiveBytes, Cache: filecache.New(cacheBytes)},
	}
	// A refusal should not cost a listing.
	if err := src.Admit(ctx); err != nil {
		return nil, nil, err
	}
	objects, err := inventory.Take(ctx, src.Store, inventory.Options{Skip: []string{hudi.MetaDir}})
	if err != nil {
		return nil, nil, err
	}
	if err := src.Survey(objects); err != nil {
		return nil, nil, err
	}
	plan, err := judge(ctx, src, objects)
	if err != nil {
		return nil, nil, err
	}
	plan.Location = s.Table.Location().String()
	for _, file := range plan.Files {
		if err := s.Log.file(s.entry(), eventDecision, file); err != nil {
			return nil, nil, err
		}
	}
	return plan, src, nil
}

func underMetaDir(location storage.Location) bool {
	return strings.Contains("/"+filepath.ToSlash(location.Path)+"/", "/"+hudi.MetaDir)
}

// judge decides on the files of a listing, against the timeline as it is now.
func judge(ctx context.Context, j *orphan.Judge, objects *inventory.Inventory) (plan *Plan, err error) {
	const attempts = 3 // archival and rollbacks remove timeline files between a listing and its reads
	for range attempts {
		if plan, err = judgeOnce(ctx, j, objects); !errors.Is(err, storage.ErrNotFound) {
			break
		}
	}
	return plan, err
}

func judgeOnce(ctx context.Context, j *orphan.Judge, objects *inventory.Inventory) (*Plan, error) {
	plan := &Plan{SchemaVersion: SchemaVersion, Cutoff: j.Cutoff, Files: []File{}, Summary: Summary{Scanned: objects.Len()}}
	found, err := j.All(ctx, objects, plan.add)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(plan.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	plan.Summary.TableBytes, plan.Warnings = found.TableBytes, found.Warnings
	return plan, nil
}

func (p *Plan) add(object storage.Object, rule orphan.Rule) {
	p.Files = append(p.Files, File{Path: object.Key, Bytes: object.Size, Decision: rule.Decision(), Rule: rule, modTime: object.ModTime})
	if rule.Decision() == orphan.Delete {
		p.Summary.Planned++
		p.Summary.PlannedBytes += object.Size
	}
}
