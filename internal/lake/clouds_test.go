package lake_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/lake/azlake"
	"hudi-sentinel/internal/lake/gcslake"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/cloudtest"
	"hudi-sentinel/internal/storage/inventory"
	"hudi-sentinel/internal/storage/storagetest"
)

var written = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)

func on(t *testing.T, test func(*testing.T, cloudtest.Start), servers ...map[string]cloudtest.Start) {
	t.Parallel()
	for _, group := range servers {
		for name, start := range group {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t, start) })
		}
	}
}

// open gives the drivers no way to look for credentials.
func open(t *testing.T, cloud *cloudtest.Cloud, location storage.Location) storage.Pager {
	drivers := lake.Drivers{storage.GCS: gcslake.Driver(cloud.Getenv, nil), storage.Azure: azlake.Driver(cloud.Getenv, nil)}
	store, err := drivers.Open(t.Context(), config.Settings{Location: location})
	if err != nil {
		t.Fatal(err)
	}
	return store.(storage.Pager)
}

// seed puts a table between neighbours whose names start like its own.
func seed(t *testing.T, cloud *cloudtest.Cloud, files map[string]string) storage.Pager {
	for _, neighbour := range []string{"a b/t-old/x", "a b/t0/x"} {
		cloud.Put(storage.Object{Key: neighbour, ModTime: written}, nil)
	}
	for key, data := range files {
		cloud.Put(storage.Object{Key: "a b/t/" + key, ModTime: written}, []byte(data))
	}
	return open(t, cloud, cloud.Root.Join("a b/t"))
}

func TestCloudsConform(t *testing.T) {
	on(t, func(t *testing.T, start cloudtest.Start) {
		storagetest.Conformance(t, func(t *testing.T, files map[string]string) storage.Store { return seed(t, start(t), files) })
	}, cloudtest.Fakes, cloudtest.Emulators)
}

func TestCloudsStartAPageAfterItsKey(t *testing.T) {
	on(t, func(t *testing.T, start cloudtest.Start) {
		store := seed(t, start(t), map[string]string{"d/a": "", "d/b &+=é": "", "d/c": "", "d/e/f": ""})
		for request, want := range map[storage.PageRequest][]string{
			{After: "d/b &+=é"}: {"d/c", "d/e/f"},
			{After: "d/b"}:      {"d/b &+=é", "d/c", "d/e/f"},
			{After: "d/e/f"}:    nil,
			{Prefix: "d/", Shallow: true, After: "d/a"}:     {"d/b &+=é", "d/c"},
			{Prefix: "d/", Shallow: true, After: "d/e/~~~"}: nil,
		} {
			if page, err := store.ListPage(t.Context(), request); err != nil || !slices.Equal(storagetest.Keys(page.Objects), want) {
				t.Errorf("%+v gave %+v, %v", request, page, err)
			}
		}
	}, cloudtest.Fakes, cloudtest.Emulators)
}

func TestCloudsTellAMissingBucketFromAMissingFile(t *testing.T) {
	on(t, func(t *testing.T, start cloudtest.Start) {
		cloud := start(t)
		store := open(t, cloud, storage.Location{Scheme: cloud.Root.Scheme, Bucket: "no-" + cloud.Root.Bucket})
		if _, err := store.ListDir(t.Context(), ""); !errors.Is(err, storage.ErrNoBucket) || errors.Is(err, storage.ErrNotFound) {
			t.Error(err)
		}
	}, cloudtest.Fakes, cloudtest.Emulators)
}

func TestCloudsAreListedInParallel(t *testing.T) {
	for name, cities := range map[string][]string{"usual names": {"Lima", "Oslo"}, "names that ADLS sorts its own way": {"San", "San Jose"}} {
		t.Run(name, func(t *testing.T) {
			on(t, func(t *testing.T, start cloudtest.Start) {
				cloud, files := start(t), map[string]string{}
				for i := range 16_000 {
					files[fmt.Sprintf("day=%02d/city=%s/%08x-0.parquet", i/800, cities[i%2], uint32(i)*2654435761)] = ""
				}
				want := slices.Sorted(maps.Keys(files))
				files[".hoodie/hoodie.properties"] = ""
				store := seed(t, cloud, files)
				var fromKey, chain atomic.Int64
				cloud.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
					if query := r.URL.Query(); query.Has("startOffset") || query.Has("startFrom") {
						fromKey.Add(1)
					} else if !query.Has("delimiter") {
						chain.Add(1)
					}
					fake.ServeHTTP(w, r)
				})
				listed, err := inventory.Take(t.Context(), store, inventory.Options{Skip: []string{".hoodie/"}})
				if err != nil || listed.Len() != int64(len(want)) || slices.ContainsFunc(want, func(key string) bool { _, found := listed.Stat(key); return !found }) {
					t.Fatalf("%d of %d objects, %v", listed.Len(), len(want), err)
				}
				if fromKey.Load() < 2 || chain.Load() >= 16 {
					t.Errorf("%d pages followed the first, and %d a guessed key", chain.Load(), fromKey.Load())
				}
			}, cloudtest.Fakes)
		})
	}
}

func TestAServerThatCannotStartFromAKeyIsStillListedWhole(t *testing.T) {
	for name, mistreat := range map[string]cloudtest.Interceptor{
		"ignores it": func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "startFrom=", "unknown=", 1)
			fake.ServeHTTP(w, r)
		},
		"refuses it": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadRequest) },
		"finds nothing": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprint(w, "<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud, files := cloudtest.FakeADLS(t), map[string]string{}
			for i := range 3000 {
				files[fmt.Sprintf("v=%d%s/%d", i%5, []string{"", ".5"}[i%2], i)] = ""
			}
			store := seed(t, cloud, files)
			cloud.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
				if r.URL.Query().Has("startFrom") {
					mistreat(w, r, fake)
				} else {
					fake.ServeHTTP(w, r)
				}
			})
			if listed, err := inventory.Take(t.Context(), store, inventory.Options{}); err != nil || listed.Len() != 3000 {
				t.Errorf("%d objects, %v", listed.Len(), err)
			}
		})
	}
}

func TestCloudsGiveTheTimeOfTheContentAndItsTier(t *testing.T) {
	on(t, func(t *testing.T, start cloudtest.Start) {
		cloud := start(t)
		want := []storage.Object{{Key: "a", Tier: storage.TierStandard}, {Key: "b", Tier: storage.TierCostly}, {Key: "c", Tier: storage.TierArchived}}
		for i := range want {
			want[i].ModTime, want[i].Size = written, 1
			cloud.Put(want[i], []byte("x"))
		}
		store, wantErr := open(t, cloud, cloud.Root), storage.ErrArchived
		if cloud.Root.Scheme == storage.GCS { // whose archive class can be read
			want[2].Tier, wantErr = storage.TierCostly, nil
		}
		if listing, err := store.ListDir(t.Context(), ""); err != nil || !slices.Equal(listing.Objects, want) {
			t.Errorf("%+v, %v", listing, err)
		}
		if _, err := storage.ReadAll(t.Context(), store, "c", 1); !errors.Is(err, wantErr) {
			t.Error(err)
		}
	}, cloudtest.Fakes)
}

func TestCloudsNameEachFaultAndNeverTheToken(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, strings.ReplaceAll(body, "URL", r.URL.String()))
		}
	}
	for name, c := range map[string]struct {
		fault http.HandlerFunc
		kind  error
		says  string
		tries int64
	}{
		"forbidden":    {answer(403, "no entry to URL"), storage.ErrAccessDenied, "reading needs the role", 1},
		"expired":      {answer(401, ""), storage.ErrAccessDenied, "have expired", 1},
		"broken":       {answer(500, "URL"), nil, "answered 500", 6},
		"a login page": {answer(200, "<html><body>Sign in</body></html>"), storage.ErrGarbled, "bad reply", 6},
		"no answer":    {answer(200, ""), storage.ErrGarbled, "bad reply", 6},
		"hangs up":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, nil, "cannot reach the server", 6},
		"redirects":    {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) }, nil, "answered 302", 1},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, func(t *testing.T, start cloudtest.Start) {
				cloud := start(t)
				var tries atomic.Int64
				cloud.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { tries.Add(1); c.fault(w, r) })
				_, err := open(t, cloud, cloud.Root).ListDir(t.Context(), "")
				if said := fmt.Sprint(err); c.kind != nil && !errors.Is(err, c.kind) || !strings.Contains(said, c.says) ||
					strings.Contains(said, cloudtest.Signature) || strings.Contains(said, "\n") || tries.Load() != c.tries {
					t.Errorf("after %d tries: %v", tries.Load(), err)
				}
			}, map[string]cloudtest.Start{"gcs": cloudtest.FakeGCS, "adls": cloudtest.FakeADLS})
		})
	}
}

// cutShort sends the headers of the fake's answer and half of its body.
func cutShort(w http.ResponseWriter, r *http.Request, fake http.Handler) {
	whole := httptest.NewRecorder()
	fake.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestCloudsOutlastPassingFaults(t *testing.T) {
	on(t, func(t *testing.T, start cloudtest.Start) {
		cloud := start(t)
		store := seed(t, cloud, map[string]string{"a": "0123456789"})
		var requests atomic.Int64
		cloud.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
			switch requests.Add(1) % 3 {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 2:
				cutShort(w, r, fake)
			default:
				fake.ServeHTTP(w, r)
			}
		})
		listing, listErr := store.ListDir(t.Context(), "")
		if data, err := storage.ReadAll(t.Context(), store, "a", 10); err != nil || listErr != nil || string(data) != "0123456789" || len(listing.Objects) != 1 {
			t.Errorf("%v, %v; %q, %v", listing, listErr, data, err)
		}
	}, cloudtest.Fakes)
}

func TestCloudsDoNotResumeAFileThatWasReplaced(t *testing.T) {
	on(t, func(t *testing.T, start cloudtest.Start) {
		cloud := start(t)
		store := seed(t, cloud, map[string]string{"a": "0123456789"})
		var requests atomic.Int64
		cloud.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
			if requests.Add(1) == 1 {
				cutShort(w, r, fake)
			}
			cloud.Put(storage.Object{Key: "a b/t/a", ModTime: written.Add(time.Hour)}, []byte("abcdefghij"))
			fake.ServeHTTP(w, r)
		})
		if data, err := storage.ReadAll(t.Context(), store, "a", 10); !errors.Is(err, storage.ErrGarbled) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q, %v", data, err)
		}
	}, cloudtest.Fakes)
}
