package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"
)

// maxRepeatedBytes is the longest reply that a Witness holds back until it is
// whole, and so can ask for again unseen.
const maxRepeatedBytes = 4 << 20

// Witness is a Store that keeps a bad reply, such as a proxy's page or half a
// body, from passing for an object's content. A reply must have the size that
// ListDir gave, or it is ErrGarbled. Confirm catches the rest.
type Witness struct {
	Store

	mu      sync.Mutex
	sizes   map[string]int64
	replies []reply
}

// reply is the part of an object that a caller was given.
type reply struct {
	key            string
	offset, length int64
	checksum       uint32
	toEnd          bool // the object seemed to end there
}

// NewWitness returns a Witness for one short look at store.
func NewWitness(store Store) *Witness { return &Witness{Store: store, sizes: map[string]int64{}} }

// ListDir implements Store.
func (w *Witness) ListDir(ctx context.Context, dir string) (Listing, error) {
	listing, err := w.Store.ListDir(ctx, dir)
	w.Expect(listing)
	return listing, err
}

// Expect notes the sizes in a listing that was taken by other means.
func (w *Witness) Expect(listing Listing) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, object := range listing.Objects {
		w.sizes[object.Key] = object.Size
	}
}

// Open implements Store.
func (w *Witness) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	w.mu.Lock()
	size, listed := w.sizes[key]
	w.mu.Unlock()
	expected := int64(-1)
	if listed {
		if expected = max(size-offset, 0); length >= 0 {
			expected = min(expected, length)
		}
	}
	open := func() (*witnessed, error) {
		body, err := w.Store.Open(ctx, key, offset, length)
		return &witnessed{body: body, witness: w, reply: reply{key: key, offset: offset}, expected: expected, unbounded: length < 0}, err
	}
	if !listed || expected > maxRepeatedBytes {
		body, err := open()
		if err != nil {
			return nil, err
		}
		return body, nil
	}
	whole := func() ([]byte, error) {
		body, err := open()
		if err != nil {
			return nil, err
		}
		defer func() { _ = body.Close() }()
		data := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
		_, err = data.ReadFrom(body)
		return data.Bytes(), err
	}
	data, err := whole()
	if errors.Is(err, ErrGarbled) {
		data, err = whole()
	}
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

// Confirm reads again all that was read under the given prefixes, and returns
// ErrGarbled unless it gets the same bytes. Call it before blaming an object for them.
func (w *Witness) Confirm(ctx context.Context, prefixes ...string) error {
	w.mu.Lock()
	replies := slices.Clone(w.replies)
	w.mu.Unlock()
	for _, earlier := range replies {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(earlier.key, prefix) }) {
			if err := w.confirm(ctx, earlier); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Witness) confirm(ctx context.Context, earlier reply) error {
	length := earlier.length
	if earlier.toEnd {
		length++
	}
	body, err := w.Store.Open(ctx, earlier.key, earlier.offset, length)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	checksum := crc32.NewIEEE()
	n, err := io.Copy(checksum, body)
	if err == nil && (n != earlier.length || checksum.Sum32() != earlier.checksum) {
		return fmt.Errorf("%w: two readings of %s differ", ErrGarbled, earlier.key)
	}
	return err
}

// witnessed is the body of one reply.
type witnessed struct {
	body      io.ReadCloser
	witness   *Witness
	reply     reply
	expected  int64 // negative if the object was not listed
	unbounded bool
	err       error
}

func (b *witnessed) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.reply.length += int64(n)
	b.reply.checksum = crc32.Update(b.reply.checksum, crc32.IEEETable, p[:n])
	ended := errors.Is(err, io.EOF)
	b.reply.toEnd = ended && b.unbounded
	if b.expected >= 0 && (b.reply.length > b.expected || ended && b.reply.length < b.expected) {
		n, err, ended = 0, fmt.Errorf("%w: the reply for %s is not as long as the listing says", ErrGarbled, b.reply.key), false
	}
	if !ended {
		b.err = cmp.Or(b.err, err)
	}
	return n, err
}

func (b *witnessed) Close() error {
	if b.err == nil {
		b.witness.mu.Lock()
		defer b.witness.mu.Unlock()
		b.witness.replies = append(b.witness.replies, b.reply)
	}
	return b.body.Close()
}
