package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"hudi-sentinel/internal/storage"
)

const maxResumes = 2

// Open implements storage.Store. A download that breaks is resumed, provided
// that the object has not changed.
func (s *Store) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if offset < 0 {
		return nil, fmt.Errorf("get %s: negative offset %d", s.uri(key), offset)
	}
	d := s.download(ctx, key, offset, length)
	if err := d.request(); err != nil {
		if errorCode(err) == "AccessDenied" && s.isAbsent(ctx, key) {
			err = storage.ErrNotFound
		}
		return nil, fmt.Errorf("get %s: %w", s.uri(key), explain(err))
	}
	return d, nil
}

func (s *Store) download(ctx context.Context, key string, offset, length int64) *download {
	d := &download{ctx: ctx, store: s, key: key, offset: offset, end: math.MaxInt64}
	if length >= 0 && length < math.MaxInt64-offset {
		d.end = offset + length
	}
	return d
}

// isAbsent settles what a denial means: S3 answers 403 for a missing key to
// those whose right to list it does not recognise.
func (s *Store) isAbsent(ctx context.Context, key string) bool {
	page, err := s.ListPage(ctx, storage.PageRequest{Prefix: key, Shallow: true})
	return err == nil && page.Next == "" && !slices.ContainsFunc(page.Objects, func(o storage.Object) bool { return o.Key == key })
}

// download reads the bytes from offset up to end.
type download struct {
	ctx         context.Context
	store       *Store
	key         string
	version     *string // nil for the current one
	offset, end int64
	etag        *string
	body        io.ReadCloser
	resumes     int
}

func (d *download) request() error {
	input := &s3.GetObjectInput{Bucket: &d.store.bucket, Key: aws.String(d.store.root + d.key), VersionId: d.version, IfMatch: d.etag}
	if d.end != math.MaxInt64 {
		input.Range = aws.String(fmt.Sprintf("bytes=%d-%d", d.offset, max(d.end-1, d.offset)))
	} else if d.offset > 0 {
		input.Range = aws.String(fmt.Sprintf("bytes=%d-", d.offset))
	}
	out, err := d.store.client.GetObject(d.ctx, input)
	if StatusCode(err) == http.StatusRequestedRangeNotSatisfiable {
		d.body = http.NoBody
		return nil
	}
	if err != nil {
		return err
	}
	if out.ContentRange == nil { // the server sent the whole object
		if _, err := io.CopyN(io.Discard, out.Body, d.offset); err != nil && !errors.Is(err, io.EOF) {
			_ = out.Body.Close()
			return d.broken(err)
		}
	}
	d.body, d.etag = out.Body, out.ETag
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	if d.offset >= d.end {
		return 0, io.EOF
	}
	n, err := d.body.Read(p[:min(int64(len(p)), d.end-d.offset)])
	d.offset += int64(n)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	if d.resumes < maxResumes && d.etag != nil && d.ctx.Err() == nil {
		if d.resumes++; errors.Is(err, storage.ErrStalled) {
			d.resumes = maxResumes
		}
		_ = d.body.Close()
		if d.request() == nil {
			return n, nil
		}
	}
	return n, fmt.Errorf("get %s: %w", d.store.uri(d.key), d.broken(err))
}

// broken hides err from errors.Is, because a parser would take
// io.ErrUnexpectedEOF for a truncated file and report damage.
func (d *download) broken(err error) error {
	if err := d.ctx.Err(); err != nil {
		return err
	}
	if errors.Is(err, storage.ErrStalled) {
		return err
	}
	return fmt.Errorf("%w: the download broke off: %s", storage.ErrGarbled, err.Error())
}

func (d *download) Close() error { return d.body.Close() }
