package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

const parallelProbes = 16

// Tables checks, with the caller's credentials, that the tables can be read and
// that no lifecycle rule threatens them.
func Tables(ctx context.Context, open lake.Opener, s3 *s3lake.Driver, tables []config.Settings) []Check {
	if len(tables) == 0 {
		return nil
	}
	checks := []Check{ownAccess(ctx, open, tables)}
	for _, b := range buckets(tables, nil) {
		client, err := s3.Client(ctx, b.access)
		if err != nil {
			checks = append(checks, Check{Name: "lifecycle", Subject: "s3://" + b.name}.unchecked("s3:GetLifecycleConfiguration", err))
			continue
		}
		checks = append(checks, bucketRules(ctx, s3store.New(client, b.name, ""), b.name, b.tables)...)
	}
	return checks
}

func ownAccess(ctx context.Context, open lake.Opener, tables []config.Settings) Check {
	failures := make([]error, len(tables))
	var probes errgroup.Group
	probes.SetLimit(parallelProbes)
	for i, table := range tables {
		probes.Go(func() error {
			failures[i] = probe(ctx, open, table)
			return nil
		})
	}
	_ = probes.Wait() // each probe keeps its own error

	check := Check{Name: "permissions", Subject: "your credentials"}
	for _, kind := range []struct {
		err          error
		result       Result
		what, remedy string
	}{
		{storage.ErrAccessDenied, Fail, "Access is denied to", grantReads},
		{storage.ErrNotFound, Fail, "There is no table at", "Correct the location; `hudi-sentinel discover` lists the tables below a folder."},
		{nil, Unchecked, "Could not reach", "Check the endpoint, the network and the credentials."},
	} {
		var names []string
		var first error
		for i, err := range failures {
			if err != nil && (kind.err == nil || errors.Is(err, kind.err)) {
				if names = append(names, tables[i].Location.String()); first == nil {
					first = err
				}
			}
		}
		if first != nil {
			return check.is(kind.result, kind.remedy, "%s %s: %v", kind.what, some(names), first)
		}
	}
	return check.pass("They can list and read %s.", render.Count(len(tables), "table"))
}

const grantReads = "Allow s3:ListBucket and s3:GetObject on those tables, and kms:Decrypt on their key."

// probe makes the two kinds of request that an audit needs.
func probe(ctx context.Context, open lake.Opener, table config.Settings) error {
	store, err := open(ctx, table)
	if err != nil {
		return err
	}
	enough := errors.New("one object is enough")
	if err := store.List(ctx, "", func(storage.Object) error { return enough }); err != nil && !errors.Is(err, enough) {
		return err
	}
	// Bytes that make no sense were still read, and are the audit's to report.
	if _, err := hudi.ReadProperties(ctx, store); err != nil && !errors.Is(err, hudi.ErrCorrupt) {
		return fmt.Errorf("read its properties: %w", err)
	}
	return nil
}

// bucket is the tables that share one bucket of one S3 service.
type bucket struct {
	name   string
	access config.Settings // of any of its tables
	tables []storage.Location
}

// buckets groups tables by bucket. A prefix adds its bucket even without tables.
func buckets(tables, prefixes []config.Settings) []*bucket {
	found := map[string]*bucket{}
	for i, place := range slices.Concat(tables, prefixes) {
		if !place.Location.IsS3() {
			continue
		}
		key := place.Location.Bucket + " " + place.EndpointURL
		if found[key] == nil {
			found[key] = &bucket{name: place.Location.Bucket, access: place}
		}
		if b := found[key]; i < len(tables) && !slices.Contains(b.tables, place.Location) {
			b.tables = append(b.tables, place.Location)
		}
	}
	var sorted []*bucket
	for _, key := range slices.Sorted(maps.Keys(found)) {
		sorted = append(sorted, found[key])
	}
	return sorted
}
