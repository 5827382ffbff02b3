package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func at(path string) storage.Location {
	return storage.Location{Scheme: storage.S3, Bucket: "lake", Path: path}
}

// bucket holds a table with a metadata table and data at each path, and the other keys.
func bucket(tables []string, keys ...string) *storagetest.Memory {
	store := storagetest.NewMemory()
	for _, table := range tables {
		for _, key := range []string{".hoodie/hoodie.properties", ".hoodie/metadata/.hoodie/hoodie.properties", "p/f.parquet", "f.parquet"} {
			keys = append(keys, strings.TrimPrefix(table+"/"+key, "/"))
		}
	}
	for _, key := range keys {
		store.Put(key, []byte("x"), time.Time{})
	}
	return store
}

func find(t *testing.T, finder Finder, store storage.Store, file string) Found {
	t.Helper()
	cfg, err := config.Load(config.Sources{File: []byte(file)})
	if err != nil {
		t.Fatal(err)
	}
	if finder.Open == nil {
		finder.Open = func(_ context.Context, s config.Settings) (storage.Store, error) { return sub(store, s.Location), nil }
	}
	return finder.Find(t.Context(), cfg)
}

func sub(store storage.Store, location storage.Location) storage.Store {
	if location.Path == "" {
		return store
	}
	return storage.Sub(store, location.Path+"/")
}

// expect compares the tables' paths, and each problem with its place and cause.
func expect(t *testing.T, found Found, tables string, problems ...Problem) {
	t.Helper()
	var paths []string
	for _, table := range found.Tables {
		paths = append(paths, "/"+table.Path)
	}
	if got := strings.Join(paths, " "); got != tables {
		t.Errorf("tables = %q, want %q", got, tables)
	}
	if len(found.Problems) != len(problems) {
		t.Fatalf("problems = %v, want %v", found.Problems, problems)
	}
	for i, want := range problems {
		if got := found.Problems[i]; got.Place != want.Place || (want.Err != nil && !errors.Is(got, want.Err)) {
			t.Errorf("problem = %v, want one at %s", got, want.Place)
		}
	}
}

func TestDiscoveryNeverListsInsideATable(t *testing.T) {
	store := storagetest.Count(bucket([]string{"orders", "orders_v2", "env=prod/a/users", ".Trash/old", "job/_temporary/0"},
		"delta/_delta_log/0.json", "delta/day=1/f.parquet", "readme.txt"))
	expect(t, Discover(t.Context(), store, config.Discovery{Root: at("")}), "/env=prod/a/users /orders /orders_v2")
	for _, call := range store.Calls() {
		if call.Op != storagetest.OpOpen && (call.Op == storagetest.OpList || strings.Contains(call.Key, "orders") || strings.Contains(call.Key, "users") || strings.Contains(call.Key, "day=")) {
			t.Errorf("listed %+v", call)
		}
	}
}

func TestThePrefixMayItselfBeATable(t *testing.T) {
	expect(t, find(t, Finder{}, bucket([]string{""}), "discover: s3://lake"), "/")
}

func TestDamagedAndUnreadableTablesAreFound(t *testing.T) {
	store := storagetest.Failing(bucket([]string{"kms"}, "lost/.hoodie/1.commit"), "kms/", storage.ErrAccessDenied, storagetest.OpOpen)
	expect(t, find(t, Finder{}, store, "discover: s3://lake"), "/kms /lost")
}

func TestPatternsChooseAndPrune(t *testing.T) {
	tables := []string{"dev/a", "prod/a", "prod/a_tmp", "prod/eu/b", "prod/scratch/c"}
	for entry, want := range map[string]string{
		"include: [prod]":                           "/prod/a /prod/a_tmp /prod/eu/b /prod/scratch/c",
		"include: [a]":                              "/dev/a /prod/a",
		"include: ['prod/a*', '**/eu/*']":           "/prod/a /prod/a_tmp /prod/eu/b",
		"exclude: ['*_tmp', prod/scratch/, /eu]":    "/dev/a /prod/a /prod/eu/b",
		"include: ['prod/**'], exclude: ['*/*/?/']": "/prod/a /prod/a_tmp",
		"max_depth: 2":                              "/dev/a /prod/a /prod/a_tmp",
	} {
		t.Run(entry, func(t *testing.T) {
			expect(t, find(t, Finder{}, bucket(tables), "discover: {prefix: s3://lake, "+entry+"}"), want)
		})
	}
	forbidden := storagetest.Failing(bucket(tables), "dev/", storage.ErrAccessDenied)
	for _, file := range []string{
		"discover: {prefix: s3://lake, include: ['prod/*/b']}",
		"discover: {prefix: s3://lake, exclude: [dev, 'a*', scratch]}",
		"discover: s3://lake\nexclude: [s3://lake/dev, 'a*', scratch]",
	} {
		expect(t, find(t, Finder{}, forbidden, file), "/prod/eu/b")
	}
}

func TestOneUnreadablePlaceHidesNoOther(t *testing.T) {
	store := storagetest.Failing(bucket([]string{"a/ok", "a/secret/t", "b/t", "c/t"}), "a/secret/", storage.ErrAccessDenied)
	store = storagetest.Failing(store, "b/", storage.ErrAccessDenied)
	expect(t, find(t, Finder{}, store, "discover: [s3://lake/a, s3://lake/b, s3://lake/c, s3://lake/typo]\ntables: [s3://lake/gone]"),
		"/a/ok /c/t /gone",
		Problem{"s3://lake/a/secret", storage.ErrAccessDenied}, Problem{"s3://lake/b", storage.ErrAccessDenied}, Problem{"s3://lake/typo", ErrEmpty})
}

func TestANarrowerPrefixIsSearchedWithItsOwnRole(t *testing.T) {
	all := bucket([]string{"ours", "partner/theirs"})
	finder := Finder{Open: func(_ context.Context, s config.Settings) (storage.Store, error) {
		if s.RoleARN == "" {
			return sub(storagetest.Failing(all, "partner/", storage.ErrAccessDenied), s.Location), nil
		}
		return sub(all, s.Location), nil
	}}
	expect(t, find(t, finder, nil, "discover: [s3://lake, {prefix: s3://lake/partner, role_arn: 'arn:aws:iam::1:role/r'}]"), "/ours /partner/theirs")
}

func TestLimitsAreReported(t *testing.T) {
	store := bucket([]string{"top", "a/t", "b/t", "c/t"})
	expect(t, find(t, Finder{MaxFolders: 4}, store, "discover: s3://lake"), "/a/t /b/t /c/t /top")
	expect(t, find(t, Finder{MaxFolders: 2}, store, "discover: s3://lake"), "/a/t /top", Problem{"s3://lake", ErrTooManyFolders})

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := storagetest.Intercept(store, func(call storagetest.Call) error {
		if call.Op == storagetest.OpListDir && call.Key != "" {
			cancel()
		}
		return ctx.Err()
	})
	expect(t, Discover(ctx, interrupted, config.Discovery{Root: at("")}), "/top", Problem{"s3://lake", context.Canceled})
}

func TestAnotherFormatsPartitionsCostABoundedNumberOfRequests(t *testing.T) {
	var keys []string
	for i := range 2000 {
		keys = append(keys, fmt.Sprintf("csv/day=%d/f.csv", i))
	}
	store := storagetest.Count(bucket([]string{"orders"}, keys...))
	expect(t, find(t, Finder{MaxFolders: 10}, store, "discover: s3://lake"), "/orders", Problem{"s3://lake", ErrTooManyFolders})
	if store.Lists() > 10 || store.Gets() > 600 {
		t.Errorf("%d listings and %d reads", store.Lists(), store.Gets())
	}
}

func TestKnownTablesCostNoRequest(t *testing.T) {
	var (
		tables []string
		known  []storage.Location
	)
	for i := range 200 {
		tables = append(tables, fmt.Sprintf("t%03d", i))
		known = append(known, at(tables[i]))
	}
	store := storagetest.Count(bucket(append(tables, "new")))
	if found := find(t, Finder{Known: known}, store, "discover: s3://lake"); len(found.Tables) != 201 || store.Lists() != 1 || store.Gets() != 2 {
		t.Errorf("%d tables by %d listings and %d reads", len(found.Tables), store.Lists(), store.Gets())
	}
}

type catalog map[string][]CatalogTable

func (c catalog) HudiTables(_ context.Context, _, database string) ([]CatalogTable, error) {
	if c[database] == nil {
		return nil, storage.ErrNotFound
	}
	return c[database], nil
}

func TestCatalogTables(t *testing.T) {
	finder := Finder{Allow: Scope{at("dw")}.Check, Catalog: catalog{"sales": {
		{"orders_ro", "s3://lake/dw/orders"}, {"orders_rt", "s3a://lake/dw/orders/"},
		{"tmp_ro", "s3://lake/dw/tmp"}, {"tmp_rt", "s3://lake/dw/tmp"},
		{"foreign", "s3://lake/other"}, {"on_disk", "/etc"},
	}}}
	expect(t, find(t, finder, nil, "discover: [{glue_database: missing}, {glue_database: sales, exclude: [tmp]}]"), "/dw/orders",
		Problem{"Glue database missing", storage.ErrNotFound}, Problem{"Glue database sales, table on_disk", nil}, Problem{"s3://lake/other", ErrOutOfScope})
}

func TestNothingOutsideTheScopeIsRead(t *testing.T) {
	store := storagetest.Count(bucket([]string{"dw/t", "other/t"}))
	expect(t, find(t, Finder{Allow: Scope{at("dw")}.Check}, store, "discover: s3://lake\ntables: [s3://lake/other/t, s3://lake/dw/t]"), "/dw/t",
		Problem{"s3://lake", ErrOutOfScope}, Problem{"s3://lake/other/t", ErrOutOfScope})
	if calls := store.Calls(); len(calls) > 0 {
		t.Errorf("read %v", calls)
	}
}

func TestScope(t *testing.T) {
	folder := storage.Location{Path: t.TempDir()}
	scope := Scope{at("dw/orders"), {Scheme: storage.S3, Bucket: "whole"}, folder}
	for location, want := range map[storage.Location]bool{
		at("dw/orders"): true, at("dw/orders/eu"): true, {Scheme: storage.S3, Bucket: "whole"}: true, {Scheme: storage.S3, Bucket: "whole", Path: "a"}: true,
		at("dw/orders_v2"): false, at("dw"): false, at(""): false, {Scheme: storage.S3, Bucket: "whole2"}: false, folder: false, {}: false,
	} {
		if err := scope.Check(location); (err == nil) != want {
			t.Errorf("Check(%v) = %v", location, err)
		}
	}
	if Scope(nil).Check(at("a")) == nil {
		t.Error("an empty scope allowed a table")
	}
}

// endless is a bucket whose folder logs/ has no last page.
type endless struct {
	storage.Store
	pages int
}

func (e *endless) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	if dir == "logs/" {
		return storage.Listing{}, errors.New("listed to its end")
	}
	return e.Store.ListDir(ctx, dir)
}

func (e *endless) ListPage(ctx context.Context, request storage.PageRequest) (storage.Page, error) {
	listing, err := e.Store.ListDir(ctx, request.Prefix)
	if request.Prefix != "logs/" {
		return storage.Page{Objects: listing.Objects, Dirs: listing.Dirs}, err
	}
	e.pages++
	return storage.Page{Objects: make([]storage.Object, 1000), Dirs: listing.Dirs, Next: "more"}, err
}

func TestAFolderOfCountlessFilesCostsABoundedNumberOfRequests(t *testing.T) {
	store := &endless{Store: bucket([]string{"logs/early", "orders"})}
	expect(t, find(t, Finder{MaxFolders: 200}, store, "discover: s3://lake"), "/logs/early /orders", Problem{"s3://lake/logs", ErrTooManyFiles})
	if store.pages > 3 {
		t.Errorf("%d pages", store.pages)
	}
}
