package s3store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

// pipes is a listener in memory, so that the test's clock can skip the waits.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// servedBy returns a store whose server waits before it answers, and then before each piece of the body.
func servedBy(t *testing.T, wait, pause time.Duration, piece int, body string) *s3store.Store {
	listener := make(pipes)
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		after := func(d time.Duration) bool {
			if d > 0 { // Timers that are due when set crash the race detector under synctest.
				select {
				case <-time.After(d):
				case <-r.Context().Done():
				}
			}
			return r.Context().Err() == nil
		}
		w.Header().Set("ETag", `"1"`)
		after(wait)
		for rest := body; rest != "" && http.NewResponseController(w).Flush() == nil && after(pause); rest = rest[min(piece, len(rest)):] {
			_, _ = io.WriteString(w, rest[:min(piece, len(rest))])
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	client := awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy, transport.DialContext = nil, func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			listener <- far
			return near, nil
		}
	})
	cfg := aws.Config{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}, HTTPClient: client}
	return s3store.New(s3store.NewClient(cfg, "http://127.0.0.1:1"), "lake", "t")
}

func TestARequestThatMakesNoProgressIsGivenUpAndASlowOneIsNot(t *testing.T) {
	listing := "<ListBucketResult><IsTruncated>false</IsTruncated>" + strings.Repeat(" ", 200<<10) + "</ListBucketResult>"
	requests := map[string]func(context.Context, storage.Store) error{
		"list": func(ctx context.Context, store storage.Store) error { _, err := store.ListDir(ctx, ""); return err },
		"get": func(ctx context.Context, store storage.Store) error {
			data, err := storage.ReadAll(ctx, store, "a", 1<<20)
			if err == nil && string(data) != listing {
				return fmt.Errorf("got %d bytes", len(data))
			}
			return err
		},
	}
	for name, c := range map[string]struct {
		wait, pause time.Duration
		piece       int
		want        string
	}{
		"silent":          {wait: 24 * time.Hour, piece: 1, want: "did not answer for 30s"},
		"stops":           {pause: 24 * time.Hour, piece: 1, want: "less than 16 KiB in 30s"},
		"drips":           {pause: time.Second, piece: 1, want: "less than 16 KiB in 30s"},
		"slow but steady": {wait: 25 * time.Second, pause: time.Second, piece: 1 << 10},
	} {
		for kind, request := range requests {
			t.Run(name+"/"+kind, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					started := time.Now()
					err := request(t.Context(), servedBy(t, c.wait, c.pause, c.piece, listing))
					switch {
					case c.want == "" && err == nil:
					case c.want == "" || !errors.Is(err, storage.ErrStalled) || !strings.Contains(err.Error(), c.want):
						t.Errorf("got %v, want %q", err, c.want)
					case errors.Is(err, storage.ErrGarbled) || errors.Is(err, context.Canceled) || time.Since(started) > 61*time.Second:
						t.Errorf("after %v: %v", time.Since(started), err)
					case time.Since(started) < 60*time.Second:
						t.Errorf("it was tried only once, for %v", time.Since(started))
					}
				})
			})
		}
	}
}

func TestASlowReaderIsNoStalledServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body, err := servedBy(t, 0, 0, 1, "ab").Open(t.Context(), "a", 0, -1)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = body.Close() }()
		time.Sleep(45 * time.Second)
		if data, err := io.ReadAll(body); string(data) != "ab" || err != nil {
			t.Errorf("got %q, %v", data, err)
		}
	})
}

// Only a few pages are read at once, and the others must not wait out the stall of each before them.
func TestManyPagesThatDripAreGivenUpAsSoonAsOne(t *testing.T) {
	const pages = 128
	listing := "<ListBucketResult><IsTruncated>false</IsTruncated>" + strings.Repeat(" ", 40<<10) + "</ListBucketResult>"
	for bytesPerSecond, want := range map[int]error{256: storage.ErrStalled, 1 << 10: nil} {
		t.Run(fmt.Sprint(bytesPerSecond, " bytes a second"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, started, outcomes := servedBy(t, 0, time.Second, bytesPerSecond, listing), time.Now(), make(chan error)
				for range pages {
					go func() { _, err := store.ListPage(t.Context(), storage.PageRequest{}); outcomes <- err }()
				}
				for range pages {
					if err := <-outcomes; !errors.Is(err, want) {
						t.Errorf("got %v, want %v", err, want)
					}
				}
				if took := time.Since(started); took > 65*time.Second {
					t.Errorf("the pages took %v", took)
				}
			})
		})
	}
}
