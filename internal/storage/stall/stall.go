// Package stall gives up on reads over HTTP that make no progress.
package stall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"time"

	"hudi-sentinel/internal/storage"
)

// A server has patience to begin its answer, and as long again for each leastBytes of it.
const (
	patience   = 30 * time.Second
	leastBytes = 16 << 10
)

var (
	errSilent = fmt.Errorf("%w: it took the request and did not answer for %v", storage.ErrStalled, patience)
	errDrip   = fmt.Errorf("%w: it sent less than %d KiB in %v", storage.ErrStalled, leastBytes>>10, patience)
)

// Guard is a client's Do or a transport's RoundTrip, made to fail with storage.ErrStalled.
// It leaves writes alone, since a server may work on one for long before it answers.
type Guard func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (send Guard) RoundTrip(request *http.Request) (*http.Response, error) { return send.Do(request) }

// Do sends a request.
func (send Guard) Do(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		return send(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	silence := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer silence.Stop()
	// A wait for a free connection is not the server's doing, and dialling has its own limit.
	trace := &httptrace.ClientTrace{GetConn: func(string) { silence.Stop() }, GotConn: func(httptrace.GotConnInfo) { silence.Reset(patience) }}
	response, err := send(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		defer cancel(nil)
		return response, blame(ctx, err)
	}
	drip := time.AfterFunc(patience, func() { cancel(errDrip) })
	drip.Stop()
	response.Body = &body{ReadCloser: response.Body, ctx: ctx, cancel: cancel, drip: drip}
	return response, nil
}

func blame(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, storage.ErrStalled) {
		return cause
	}
	return err
}

// body counts only the time spent in Read, so a slow reader is not taken for a slow server.
type body struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	drip   *time.Timer
	waited time.Duration
	got    int
	// brisk says that the last leastBytes came at once.
	brisk bool
}

func (b *body) Read(p []byte) (int, error) {
	started := time.Now()
	if left := patience - b.waited; left > 0 {
		b.drip.Reset(left)
	} else {
		b.cancel(errDrip) // Timers that are due when set crash the race detector under synctest.
	}
	// A chunked body fills all of p before it returns, however steadily the bytes come.
	most := leastBytes
	if b.brisk {
		most *= 4 // fewer system calls
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), most)])
	b.drip.Stop()
	if b.waited, b.got = b.waited+time.Since(started), b.got+n; b.got >= leastBytes {
		b.brisk, b.waited, b.got = b.waited < time.Second, 0, 0
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = blame(b.ctx, err)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
