// Package remote is what the stores behind a network share: paging, pace, retries and
// downloads that resume. Its Store makes a storage.Pager of a cloud's two requests.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/stall"
)

// Bucket is a cloud's bucket or container. Keys are whole, and each call is one
// attempt. An answer other than success is a *Refusal.
type Bucket interface {
	List(ctx context.Context, query Query) (storage.Page, error)
	Get(ctx context.Context, key string, part Part) (Reply, error)
}

// Query asks a Bucket for one page.
type Query struct {
	Prefix  string
	Shallow bool
	From    string // the first key, inclusive
	Token   string // a Page.Next of the same query
}

// NewHTTPClient returns a client that suits parallel listing, and gives up on a stalled request.
func NewHTTPClient() *http.Client {
	const maxConnections = 256
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost, transport.MaxIdleConns = maxConnections, maxConnections, maxConnections
	// With HTTP/2, all requests would share one connection, and a stalled one would be used again.
	transport.Protocols, transport.TLSClientConfig = new(http.Protocols), nil
	transport.Protocols.SetHTTP1(true)
	return &http.Client{
		Transport: stall.Guard(transport.RoundTrip),
		// Neither cloud redirects, and a credential must not follow whoever does.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Store reads the objects below one location of a Bucket.
type Store struct {
	bucket   Bucket
	location storage.Location
	pacer    *Pacer
}

var _ storage.Pager = (*Store)(nil)

// NewStore returns a store that sends at most perSecond requests a second, retries included. Zero means no limit.
func NewStore(bucket Bucket, location storage.Location, perSecond float64) *Store {
	return &Store{bucket, location, NewPacer(perSecond, isSlowDown)}
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, prefix string, visit func(storage.Object) error) error {
	return List(ctx, s, prefix, visit)
}

// ListDir implements storage.Store.
func (s *Store) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	return ListDir(ctx, s, dir)
}

// ListPage implements storage.Pager.
func (s *Store) ListPage(ctx context.Context, request storage.PageRequest) (storage.Page, error) {
	query := Query{Prefix: s.location.KeyOf(request.Prefix), Shallow: request.Shallow}
	// A server's token is good only with the query that it came from, so ours carries the start.
	if request.Token != "" {
		query.From, query.Token, _ = strings.Cut(request.Token, "\x00")
	} else if request.After != "" {
		query.From = s.location.KeyOf(request.After)
	}
	page, err := retry(ctx, s.pacer, func() (storage.Page, error) { return s.bucket.List(ctx, query) })
	if query.From != "" && (statusOf(err) == http.StatusBadRequest || statusOf(err) == http.StatusNotImplemented) {
		err = fmt.Errorf("%w: %w", storage.ErrUnordered, err)
	}
	if err == nil {
		page, err = s.below(query, page)
	}
	if err != nil {
		return storage.Page{}, fmt.Errorf("list %s: %w", s.uri(request.Prefix), err)
	}
	return page, nil
}

// below turns a Bucket's page into the store's.
func (s *Store) below(query Query, sent storage.Page) (storage.Page, error) {
	page, root := storage.Page{Objects: sent.Objects[:0]}, len(s.location.KeyOf(""))
	if sent.Next != "" {
		if sent.Next == query.Token {
			return page, fmt.Errorf("%w: the listing does not move on", storage.ErrGarbled)
		}
		page.Next = query.From + "\x00" + sent.Next
	}
	outside := func(key string) error {
		return fmt.Errorf("%w: the key %q is outside the prefix", storage.ErrGarbled, key)
	}
	for _, object := range sent.Objects {
		if !strings.HasPrefix(object.Key, query.Prefix) {
			return page, outside(object.Key)
		}
		if object.Key != query.From && !storage.IsPlaceholder(object.Key[root:]) {
			object.Key = object.Key[root:]
			page.Objects = append(page.Objects, object)
		}
	}
	for _, dir := range sent.Dirs {
		if !strings.HasPrefix(dir, query.Prefix) {
			return page, outside(dir)
		}
		if dir != query.Prefix {
			page.Dirs = append(page.Dirs, dir[root:])
		}
	}
	return page, nil
}

// Open implements storage.Store.
func (s *Store) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	body, err := Download(ctx, s.uri(key), offset, length, func(part Part) (Reply, error) {
		return retry(ctx, s.pacer, func() (Reply, error) { return s.bucket.Get(ctx, s.location.KeyOf(key), part) })
	})
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", s.uri(key), err)
	}
	return body, nil
}

func (s *Store) uri(key string) string { return s.location.String() + "/" + key }

func retry[T any](ctx context.Context, pacer *Pacer, send func() (T, error)) (result T, err error) {
	for attempt := 1; ; attempt++ {
		err = pacer.Attempt(ctx, func(context.Context) (err error) { result, err = send(); return err })
		if err == nil {
			return result, nil
		}
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
		if refusal, ok := errors.AsType[*Refusal](err); ok && !refusal.passes() {
			return result, refusal
		}
		pause, last := Backoff(attempt, err, isSlowDown(err))
		if last != nil {
			return result, explain(last)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
