package inventory

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"hudi-sentinel/internal/storage"
)

// bucket is a storage.Pager with S3's rules, or with the faults of other servers.
type bucket struct {
	keys     []string // in the server's order
	pageSize int
	slow     bool // a request takes about 100 ms
	// start finds where a listing after a key begins; nil means as S3 does.
	start func(after string) int
	// hidden reports whether a key does not exist at the time of the nth request.
	hidden   func(key string, n int64) bool
	fail     func(n int64) error
	requests atomic.Int64
}

func objectFor(key string) storage.Object {
	return storage.Object{Key: key, Size: int64(len(key)) << 20, ModTime: time.Unix(1.7e9+int64(key[len(key)/2])*1e4, 0).UTC(), Tier: storage.Tier(key[len(key)/3] % 4)}
}

func (b *bucket) ListPage(ctx context.Context, request storage.PageRequest) (storage.Page, error) {
	n := b.requests.Add(1)
	if b.slow {
		jitter := time.Duration(crc32.ChecksumIEEE(fmt.Append(nil, request))) % (20 * time.Millisecond)
		select {
		case <-time.After(90*time.Millisecond + jitter):
		case <-ctx.Done():
			return storage.Page{}, ctx.Err()
		}
	}
	if b.fail != nil && b.fail(n) != nil {
		return storage.Page{}, b.fail(n)
	}
	i, _ := strconv.Atoi(request.Token)
	switch {
	case request.Token != "":
	case b.start == nil:
		i = sort.Search(len(b.keys), func(i int) bool { return b.keys[i] > request.After && b.keys[i] >= request.Prefix })
	case request.After != "":
		i = b.start(request.After)
	}
	var page storage.Page
	for ; i < len(b.keys); i++ {
		key := b.keys[i]
		switch {
		case !strings.HasPrefix(key, request.Prefix) && b.start == nil:
			return page, nil
		case !strings.HasPrefix(key, request.Prefix) || b.hidden != nil && b.hidden(key, n):
		case len(page.Objects)+len(page.Dirs) == b.pageSize:
			page.Next = strconv.Itoa(i)
			return page, nil
		case request.Shallow && childOf(request.Prefix, key) != key:
			dir := childOf(request.Prefix, key)
			page.Dirs = append(page.Dirs, dir)
			i += sort.Search(len(b.keys)-i, func(j int) bool { return !strings.HasPrefix(b.keys[i+j], dir) }) - 1
		default:
			page.Objects = append(page.Objects, objectFor(key))
		}
	}
	return page, nil
}

func (b *bucket) List(_ context.Context, _ string, visit func(storage.Object) error) error {
	b.requests.Add(int64(b.serialRequests()))
	for _, key := range b.keys {
		if err := visit(objectFor(key)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) serialRequests() int { return max(1, (len(b.keys)+b.pageSize-1)/b.pageSize) }

func (*bucket) ListDir(context.Context, string) (storage.Listing, error) { panic("not used") }

func (*bucket) Open(context.Context, string, int64, int64) (io.ReadCloser, error) { panic("not used") }

// shape places the ith of n files in a folder.
type shape struct {
	name     string
	dir      func(i, n int) string
	logs     int // log files for each base file
	buckets  int // if set, file ids start with a bucket's number
	timeline int // files under .hoodie/
}

func day(i int, layout string) string {
	return time.Date(2021, 3, 1+i, 0, 0, 0, 0, time.UTC).Format(layout)
}

func dominant(at int) func(i, n int) string {
	return func(i, _ int) string {
		if i%10 > 0 {
			return day(at, "dt=2006-01-02/")
		}
		return day(i/10%1000, "dt=2006-01-02/")
	}
}

func word(i int) string {
	random := rand.New(rand.NewPCG(uint64(i), 7))
	letters := []byte{upperLetters[random.IntN(26)]}
	for range 3 + random.IntN(6) {
		letters = append(letters, "aaeeiioubcdlmnrst"[random.IntN(17)])
	}
	return string(letters)
}

var shapes = []shape{
	{name: "1000 days", dir: func(i, _ int) string { return day(i%1000, "dt=2006-01-02/") }},
	{name: "unpartitioned", dir: func(int, int) string { return "" }},
	{name: "unpartitioned with logs", dir: func(int, int) string { return "" }, logs: 2},
	{name: "long timeline", dir: func(int, int) string { return "" }, timeline: 5000},
	{name: "dominant first", dir: dominant(0)},
	{name: "dominant middle", dir: dominant(500), logs: 1},
	{name: "dominant last", dir: dominant(999)},
	{name: "nested days", dir: func(i, _ int) string { return day(i%1000, "2006/01/02/") }, logs: 1},
	{name: "nested hours", dir: func(i, n int) string {
		hour := i % min(n/8+1, 20000)
		return day(hour/24, "year=2006/month=01/day=02/") + fmt.Sprintf("hour=%02d/", hour%24)
	}},
	{name: "flat hours", dir: func(i, _ int) string { return day(i/20/24, "2006-01-02-") + fmt.Sprintf("%02d/", i/20%24) }},
	{name: "regions and days", dir: func(i, _ int) string { return "region=" + word(i%7) + "/" + day(i/7%300, "dt=20060102/") }},
	{name: "ten partitions", dir: func(i, _ int) string { return word(i%10) + "/" }},
	{name: "growing days", dir: func(i, n int) string {
		return day(1000-int(1000*float64(i)/float64(n)*float64(i)/float64(n)), "2006-01-02/")
	}},
	{name: "numbered tenants", dir: func(i, _ int) string { return fmt.Sprintf("tenant=%d/", i/10) }},
	{name: "named tenants", dir: func(i, _ int) string { return "tenant=" + word(i/10) + "/" }},
	{name: "bucket index", dir: func(int, int) string { return "" }, buckets: 2048, logs: 3},
	{name: "bucket index by day", dir: func(i, _ int) string { return day(i/2048, "20060102/") }, buckets: 256, logs: 3},
}

// keys returns about n sorted keys with Hudi's names.
func (s shape) keys(n int) []string {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	var keys []string
	for i := range max(s.timeline, 30) {
		keys = append(keys, fmt.Sprintf(".hoodie/202401010%08d.commit", i))
	}
	dirs := map[string]bool{}
	for i := range n / (1 + s.logs) {
		dir, a, b := s.dir(i, n/(1+s.logs)), random.Uint64(), random.Uint64()
		if !dirs[dir] {
			dirs[dir], keys = true, append(keys, dir+".hoodie_partition_metadata")
		}
		id := fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x-0", a>>32, a>>16&0xffff, a&0xfff, b>>48, b&(1<<48-1))
		if s.buckets > 0 {
			id = fmt.Sprintf("%08d-0000-4000-8000-%012x-0", i%s.buckets, i%s.buckets*7919)
		}
		instant := "2024" + strconv.FormatInt(1e12+random.Int64N(9e12), 10)
		keys = append(keys, fmt.Sprintf("%s%s_%d-%d-%d_%s.parquet", dir, id, random.IntN(200), random.IntN(99), random.IntN(9999), instant))
		for version := range s.logs {
			keys = append(keys, fmt.Sprintf("%s.%s_%s.log.%d_0-%d-%d", dir, id, instant, version+1, random.IntN(99), random.IntN(9999)))
		}
	}
	slices.Sort(keys)
	return keys
}
