package synthetic

import (
	"iter"
	"net/http"
	"time"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/cloudtest"
)

// As serves the same objects through another cloud's API, with the same latencies and counts.
func (s *Server) As(api func(bucket string, source cloudtest.Source) http.Handler) http.Handler {
	fake := api(Bucket, source{s})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count, latency := &s.Gets, s.GetLatency
		if r.URL.Query().Has("prefix") {
			count, latency = &s.Lists, s.ListLatency
		}
		count.Add(1)
		time.Sleep(latency)
		fake.ServeHTTP(w, r)
	})
}

type source struct{ server *Server }

func (s source) From(key string) iter.Seq[cloudtest.Entry] {
	return func(yield func(cloudtest.Entry) bool) {
		for entry := range s.server.after(justBefore(key)) {
			if !yield(cloudtest.Entry{Object: storage.Object{Key: string(entry.Key), Size: entry.Size, ModTime: entry.ModTime}}) {
				return
			}
		}
	}
}

func (s source) Get(key string) (cloudtest.Entry, []byte, bool) {
	file, found := s.server.get(key)
	return cloudtest.Entry{Object: storage.Object{ModTime: file.ModTime}}, file.Data, found
}
