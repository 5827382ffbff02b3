package synthetic

import (
	"bytes"
	"iter"
	"net/http"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Bucket is the name of the server's one bucket.
const Bucket = "bench"

// Server answers ListObjectsV2, GetObject and HeadObject in path style. It checks no signatures.
type Server struct {
	// Each answer is held back until its latency has passed.
	ListLatency, GetLatency time.Duration
	// Lists and Gets count the requests so far, and Bytes the sizes of the objects that were asked for.
	Lists, Gets, Bytes atomic.Int64

	mu     sync.RWMutex
	mounts []mount // by prefix
}

type mount struct {
	prefix string // ends in a slash
	table  Table
}

// Mount serves table below the folder prefix, in place of any other there, and returns its location.
func (s *Server) Mount(prefix string, table Table) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, found := slices.BinarySearchFunc(s.mounts, prefix+"/", func(m mount, prefix string) int { return strings.Compare(m.prefix, prefix) })
	if !found {
		s.mounts = slices.Insert(s.mounts, i, mount{prefix: prefix + "/"})
	}
	s.mounts[i].table = table
	return "s3://" + Bucket + "/" + prefix
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch query := r.URL.Query(); {
	case bucket != Bucket:
		refuse(w, http.StatusNotFound, "NoSuchBucket")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		refuse(w, http.StatusForbidden, "AccessDenied")
	case query.Has("list-type"):
		s.Lists.Add(1)
		s.list(w, query, arrived.Add(s.ListLatency))
	default:
		s.Gets.Add(1)
		file, found := s.get(key)
		if time.Sleep(s.GetLatency); !found {
			refuse(w, http.StatusNotFound, "NoSuchKey")
			return
		}
		s.Bytes.Add(int64(len(file.Data)))
		w.Header().Set("ETag", `"0"`)
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", file.ModTime, bytes.NewReader(file.Data))
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = w.Write([]byte("<Error><Code>" + code + "</Code></Error>"))
}

// from returns the mounts from the one that holds or follows key.
func (s *Server) from(key string) []mount {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.mounts[sort.Search(len(s.mounts), func(i int) bool { return s.mounts[i].prefix >= key || strings.HasPrefix(key, s.mounts[i].prefix) }):]
}

func (s *Server) get(key string) (File, bool) {
	if mounts := s.from(key); len(mounts) > 0 && strings.HasPrefix(key, mounts[0].prefix) {
		return mounts[0].table.Get(key[len(mounts[0].prefix):])
	}
	return File{}, false
}

// after yields the whole bucket's objects after key.
func (s *Server) after(key string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		whole := make([]byte, 0, 256)
		for _, m := range s.from(key) {
			within, ok := strings.CutPrefix(key, m.prefix)
			if !ok {
				within = ""
			}
			for entry := range m.table.After(within) {
				if entry.Key = append(append(whole, m.prefix...), entry.Key...); !yield(entry) {
					return
				}
			}
		}
	}
}
