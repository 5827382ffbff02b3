package probe

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
)

// Scope is the file groups among which no key may repeat.
type Scope struct {
	Partition string
	Slices    []Slice
}

// Duplicates is what the keys of one scope came to.
type Duplicates struct {
	Partition string `json:"partition"`
	// Surplus counts the rows beyond the first of each key.
	Surplus int64    `json:"surplus"`
	Samples []Repeat `json:"samples,omitempty"`
	// Keys counts the rows that were compared.
	Keys int64 `json:"-"`
	// Err says why the keys were not compared.
	Err error `json:"-"`
}

// Repeat is a key that several rows have.
type Repeat struct {
	Key    string  `json:"key"`
	Copies int64   `json:"copies"`
	Places []Place `json:"places"`
}

const (
	maxSamples, maxPlaces, maxKeyBytes = 3, 3, 200
	// bytesPerKey is a hash and its share of the sieve.
	bytesPerKey = 10
	// logKeyWeight is how many keys' memory a log's key takes while its group is read.
	logKeyWeight = 6
	// leastRowBytes is less than any row with a key takes, on average, in a file.
	leastRowBytes = 8
)

var errNotReached = errors.New("the reading stopped before it")

// FindDuplicates compares the keys within each scope. Only a failure of storage is
// an error, and the results then hold what was compared before it.
func (p Prober) FindDuplicates(ctx context.Context, scopes []Scope) ([]Duplicates, error) {
	seed := maphash.MakeSeed()
	return p.findDuplicates(ctx, scopes, func(key []byte) uint64 { return maphash.Bytes(seed, key) })
}

func (p Prober) findDuplicates(ctx context.Context, scopes []Scope, hash func([]byte) uint64) ([]Duplicates, error) {
	s := p.start()
	c := comparison{s, hash, semaphore.NewWeighted(s.shared)}
	results := make([]Duplicates, len(scopes))
	for i, scope := range scopes {
		results[i] = Duplicates{Partition: scope.Partition, Err: errNotReached}
		for _, slice := range scope.Slices {
			s.total += slice.bytes()
		}
	}
	s.advance(0)
	return results, each(ctx, s.workers, len(scopes), func(ctx context.Context, i int) error {
		found, err := c.compare(ctx, scopes[i].Slices)
		found.Partition, found.Err = scopes[i].Partition, err
		if results[i] = found; beyondUs(err) || hudi.IsDamage(err) {
			return nil
		}
		return err
	})
}

type comparison struct {
	*session
	hash func([]byte) uint64
	// room is the memory for hashes, which is as large as that for reads.
	room *semaphore.Weighted
}

// compare takes as many passes as memory needs, each over its own share of the hashes.
func (c comparison) compare(ctx context.Context, groups []Slice) (Duplicates, error) {
	keys, err := c.estimate(ctx, groups)
	if err != nil {
		return Duplicates{}, err
	}
	keys += keys/64 + batchKeys // the shares are not quite equal
	passes := (keys*bytesPerKey + c.shared - 1) / c.shared
	weight := keys * bytesPerKey / passes
	if err := c.room.Acquire(ctx, weight); err != nil {
		return Duplicates{}, err
	}
	defer c.room.Release(weight)
	counts, compared := newTally(keys/passes), atomic.Int64{}
	for pass := range passes {
		scan := keyScan{hash: c.hash, want: func(hash uint64) bool {
			share, _ := bits.Mul64(hash, uint64(passes))
			return share == uint64(pass)
		}}
		err := each(ctx, c.workers, len(groups), func(ctx context.Context, i int) error {
			defer c.advance(groups[i].bytes() / passes)
			return c.count(ctx, groups[i], scan, counts, &compared)
		})
		if err = cmp.Or(err, counts.finish(ctx)); err != nil {
			return Duplicates{}, err
		}
	}
	if counts.surplus == 0 {
		return Duplicates{Keys: compared.Load()}, nil
	}
	found, err := c.confirm(ctx, groups, counts)
	found.Keys = compared.Load()
	return found, err
}

const batchKeys = 1024

func (c comparison) count(ctx context.Context, group Slice, scan keyScan, counts *tally, compared *atomic.Int64) error {
	batch := make([]uint64, 0, batchKeys)
	flush := func() {
		counts.add(batch)
		compared.Add(int64(len(batch)))
		batch = batch[:0]
	}
	defer flush()
	return c.eachKey(ctx, group, scan, func(hash uint64, _ []byte, _ Place) {
		if batch = append(batch, hash); len(batch) == batchKeys {
			flush()
		}
	})
}

// estimate counts keys for the memory that they take. It opens a large file if no commit counts its rows.
func (c comparison) estimate(ctx context.Context, groups []Slice) (int64, error) {
	var keys atomic.Int64
	err := each(ctx, c.workers, len(groups), func(ctx context.Context, i int) error {
		for _, log := range groups[i].Logs {
			const usualRecordBytes = 100
			keys.Add(logKeyWeight * min(cmp.Or(log.Rows+log.Deletes, log.Size/usualRecordBytes), log.Size))
		}
		base := groups[i].Base
		if base.Counted || base.Size <= FooterBytes || !strings.HasSuffix(base.Key, ".parquet") {
			keys.Add(max(0, min(cmp.Or(base.Rows, base.Size/leastRowBytes), base.Size)))
			return nil
		}
		return c.within(ctx, 0, func() error {
			file, err := c.open(ctx, base.Object)
			if err != nil {
				return &fileError{base.Key, err}
			}
			keys.Add(min(file.Rows, base.Size))
			return nil
		})
	})
	return keys.Load(), err
}

// confirm reads the real keys behind the repeated hashes, since two keys can share one.
func (c comparison) confirm(ctx context.Context, groups []Slice, counts *tally) (Duplicates, error) {
	var mu sync.Mutex
	repeats := map[string]*Repeat{}
	scan := keyScan{hash: c.hash, named: true, want: func(hash uint64) bool { return counts.suspects[hash] > 0 }}
	err := each(ctx, c.workers, len(groups), func(ctx context.Context, i int) error {
		return c.eachKey(ctx, groups[i], scan, func(_ uint64, key []byte, at Place) {
			mu.Lock()
			defer mu.Unlock()
			repeat := repeats[string(key)]
			if repeat == nil {
				repeat = &Repeat{Key: strings.ToValidUTF8(string(key[:min(len(key), maxKeyBytes)]), "")}
				repeats[string(key)] = repeat
			}
			if repeat.Copies++; len(repeat.Places) < maxPlaces {
				repeat.Places = append(repeat.Places, at)
			}
		})
	})
	if err != nil {
		return Duplicates{}, err
	}
	found := Duplicates{Surplus: counts.surplus}
	for _, byHash := range counts.suspects {
		found.Surplus -= byHash
	}
	for _, key := range slices.Sorted(maps.Keys(repeats)) {
		repeat := repeats[key]
		if found.Surplus += repeat.Copies - 1; repeat.Copies > 1 && len(found.Samples) < maxSamples {
			found.Samples = append(found.Samples, *repeat)
		}
	}
	return found, c.date(ctx, groups, found.Samples)
}

// date reads which commit wrote each sampled row of a base file. The file's own may only have copied it.
func (c comparison) date(ctx context.Context, groups []Slice, samples []Repeat) error {
	rows := map[string]map[int]*Place{}
	for _, sample := range samples {
		slices.SortFunc(sample.Places, func(a, b Place) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.row, b.row)) })
		for i := range sample.Places {
			if at := &sample.Places[i]; at.Commit == "" {
				if rows[at.File] == nil {
					rows[at.File] = map[int]*Place{}
				}
				rows[at.File][at.row] = at
			}
		}
	}
	return each(ctx, c.workers, len(groups), func(ctx context.Context, i int) error {
		base, wanted := groups[i].Base, rows[groups[i].Base.Key]
		if wanted == nil {
			return nil
		}
		err := c.within(ctx, 0, func() error {
			file, err := c.open(ctx, base.Object)
			if err != nil {
				return err
			}
			return c.scanColumn(ctx, file, commitColumn, func(row int) bool { return wanted[row] != nil }, func(row int, commit []byte) error {
				if hudi.IsDigits(string(commit)) && len(commit) <= maxKeyBytes {
					wanted[row].Commit = string(commit)
				}
				return nil
			})
		})
		if errors.Is(err, storage.ErrNotFound) || errors.Is(err, hudi.ErrCorrupt) || beyondUs(err) {
			return nil // the count stands without the commit
		}
		return err
	})
}
