package s3store

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/remote"
)

// Open implements storage.Store.
func (s *Store) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	body, err := s.download(ctx, key, nil, offset, length)
	if err != nil {
		if errorCode(err) == "AccessDenied" && s.isAbsent(ctx, key) {
			err = storage.ErrNotFound
		}
		return nil, fmt.Errorf("get %s: %w", s.uri(key), explain(err))
	}
	return body, nil
}

// download reads a version of an object, or the current one if version is nil.
func (s *Store) download(ctx context.Context, key string, version *string, offset, length int64) (io.ReadCloser, error) {
	return remote.Download(ctx, s.uri(key), offset, length, func(part remote.Part) (remote.Reply, error) {
		input := &s3.GetObjectInput{Bucket: &s.bucket, Key: aws.String(s.root + key), VersionId: version}
		if part.Tag != "" {
			input.IfMatch = &part.Tag
		}
		if header := part.Range(); header != "" {
			input.Range = &header
		}
		out, err := s.client.GetObject(ctx, input)
		if StatusCode(err) == http.StatusRequestedRangeNotSatisfiable {
			return remote.Reply{Body: http.NoBody}, nil
		}
		if err != nil {
			return remote.Reply{}, err
		}
		return remote.Reply{Body: out.Body, Tag: aws.ToString(out.ETag), Whole: out.ContentRange == nil}, nil
	})
}

// isAbsent settles what a denial means: S3 answers 403 for a missing key to
// those whose right to list it does not recognise.
func (s *Store) isAbsent(ctx context.Context, key string) bool {
	page, err := s.ListPage(ctx, storage.PageRequest{Prefix: key, Shallow: true})
	return err == nil && page.Next == "" && !slices.ContainsFunc(page.Objects, func(o storage.Object) bool { return o.Key == key })
}
