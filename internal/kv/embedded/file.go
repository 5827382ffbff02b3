package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"hudi-sentinel/internal/kv"
)

const (
	// layoutVersion is that of the buckets. Items carry their own.
	layoutVersion = 1
	// lockPatience is far longer than any one operation holds the file.
	lockPatience = 30 * time.Second
	lockPoll     = 250 * time.Millisecond
)

var (
	metaBucket   = []byte("hudi-sentinel")
	itemBucket   = []byte("items")  // key -> stored item
	indexBucket  = []byte("index")  // kind, sort, key -> key
	expiryBucket = []byte("expiry") // second, key -> key
	versionKey   = []byte("layout_version")
)

// view runs read on the file, unless there is nothing in it yet.
func (b *Backend) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	info, err := os.Stat(b.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return ctx.Err()
	}
	return b.with(ctx, true, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			if empty, err := checkLayout(tx); empty || err != nil {
				return err
			}
			return read(tx)
		})
	})
}

// update runs write in one transaction, creating the file if need be.
func (b *Backend) update(ctx context.Context, write func(*bbolt.Tx) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := os.MkdirAll(filepath.Dir(b.path), 0o700); err != nil {
		return fmt.Errorf("state file %s: %w", b.path, err)
	}
	return b.with(ctx, false, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error {
			empty, err := checkLayout(tx)
			if empty {
				err = createLayout(tx)
			}
			if err != nil {
				return err
			}
			return write(tx)
		})
	})
}

func (b *Backend) with(ctx context.Context, readOnly bool, use func(*bbolt.DB) error) (err error) {
	// bbolt maps the file and trusts its pages, so a truncated or overwritten one
	// shows as a fault or a panic.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged (%v); move it aside and run again", cause)
		}
		if err != nil {
			err = fmt.Errorf("state file %s: %w", b.path, err)
		}
	}()
	db, err := b.open(ctx, readOnly)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

func (b *Backend) open(ctx context.Context, readOnly bool) (*bbolt.DB, error) {
	for waited := time.Duration(0); waited < lockPatience; waited += lockPoll {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		db, err := bbolt.Open(b.path, 0o600, &bbolt.Options{ReadOnly: readOnly, Timeout: lockPoll})
		var pathErr *fs.PathError
		switch {
		case errors.Is(err, bolterrors.ErrTimeout):
			continue
		case err != nil && !errors.As(err, &pathErr):
			return nil, fmt.Errorf("it is damaged, or not a state file of hudi-sentinel: %w", err)
		}
		return db, err
	}
	return nil, fmt.Errorf("another program has kept it locked for %s", lockPatience)
}

func checkLayout(tx *bbolt.Tx) (empty bool, err error) {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		if name, _ := tx.Cursor().First(); name != nil {
			return false, errors.New("it is another program's database")
		}
		return true, nil
	}
	if version := string(meta.Get(versionKey)); version != strconv.Itoa(layoutVersion) {
		return false, fmt.Errorf("it has layout version %s and this release reads %d: %w", version, layoutVersion, kv.ErrNewerFormat)
	}
	return false, nil
}

func createLayout(tx *bbolt.Tx) error {
	for _, name := range [][]byte{metaBucket, itemBucket, indexBucket, expiryBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(versionKey, []byte(strconv.Itoa(layoutVersion)))
}
