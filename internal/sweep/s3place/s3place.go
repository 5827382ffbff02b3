// Package s3place is a place.Place on S3 or a server that speaks its API.
package s3place

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithy "github.com/aws/smithy-go"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
	"hudi-sentinel/internal/sweep/place"
)

// Place is one prefix of a bucket.
type Place struct {
	// PartBytes is the size above which a copy goes in parts, and their least size.
	// Zero means 256 MiB within S3, and 16 MiB from a folder, whose parts pass through memory.
	PartBytes int64

	client   *s3.Client
	location storage.Location
}

// New returns the place at location. Places that share a client share its rate
// limit, and a copy between two of them is made by the server.
func New(client *s3.Client, location storage.Location) *Place {
	return &Place{client: client, location: location}
}

// Driver returns the place.Driver of storage.S3.
func Driver(lake *s3lake.Driver) place.Driver {
	return func(ctx context.Context, settings config.Settings) (place.Connection, error) {
		client, err := lake.Client(ctx, settings)
		if err != nil {
			return nil, err
		}
		return func(location storage.Location) place.Place { return New(client, location) }, nil
	}
}

// Location implements place.Place.
func (p *Place) Location() storage.Location { return p.location }

// Store implements place.Place.
func (p *Place) Store() storage.Store { return p.Bucket() }

// Parent implements place.Place.
func (p *Place) Parent() place.Place {
	if p.location.Path == "" {
		return nil
	}
	return New(p.client, p.location.Parent())
}

// IsLink implements place.Place. A bucket has no links.
func (*Place) IsLink(string) bool { return false }

// objectKey does not clean the key: in a bucket, "a//b" and "a/b" are two objects.
func objectKey(location storage.Location, key string) *string { return aws.String(location.KeyOf(key)) }

func (p *Place) head(ctx context.Context, location storage.Location, key string) (*s3.HeadObjectOutput, error) {
	head, err := p.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &location.Bucket, Key: objectKey(location, key)})
	return head, explain("read", location, key, err, nil)
}

// Stat implements place.Place.
func (p *Place) Stat(ctx context.Context, key string) (place.Version, error) {
	head, err := p.head(ctx, p.location, key)
	if err != nil {
		return place.Version{}, err
	}
	return place.Version{Size: aws.ToInt64(head.ContentLength), Tag: aws.ToString(head.ETag)}, nil
}

// checkFree is for servers that ignore If-None-Match.
func (p *Place) checkFree(ctx context.Context, key string) error {
	switch _, err := p.Stat(ctx, key); {
	case err == nil:
		return fmt.Errorf("%s: %w", uri(p.location, key), place.ErrExists)
	case errors.Is(err, storage.ErrNotFound):
		return nil
	default:
		return err
	}
}

// Put implements place.Place.
func (p *Place) Put(ctx context.Context, key string, data []byte) error {
	if err := p.checkFree(ctx, key); err != nil {
		return err
	}
	_, err := p.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &p.location.Bucket, Key: objectKey(p.location, key), Body: bytes.NewReader(data), IfNoneMatch: aws.String("*"),
	})
	return explain("write", p.location, key, err, place.ErrExists)
}

// Remove implements place.Place.
func (p *Place) Remove(ctx context.Context, key string, version place.Version) error {
	input := &s3.DeleteObjectInput{Bucket: &p.location.Bucket, Key: objectKey(p.location, key), IfMatch: &version.Tag}
	_, err := p.client.DeleteObject(ctx, input)
	if s3store.StatusCode(err) == http.StatusNotImplemented {
		input.IfMatch = nil // the re-check has just compared its size and time
		_, err = p.client.DeleteObject(ctx, input)
	}
	if err = explain("delete", p.location, key, err, place.ErrChanged); errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}

// Tidy implements place.Place. A bucket has no folders, and its lifecycle rule
// removes the parts of a killed copy.
func (*Place) Tidy(string) {}

func uri(location storage.Location, key string) string { return location.String() + "/" + key }

// explain names the object and the cause. unmet is what a failed condition means.
func explain(verb string, location storage.Location, key string, err, unmet error) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		said := strings.TrimSuffix(answer.ErrorCode()+": "+answer.ErrorMessage(), ": ")
		switch code := s3store.StatusCode(err); {
		case answer.ErrorCode() == "NoSuchBucket":
			err = storage.ErrNoBucket
		case code == http.StatusNotFound && answer.ErrorCode() != "NoSuchUpload":
			err = storage.ErrNotFound
		case code == http.StatusForbidden:
			err = fmt.Errorf("%w (%s)", storage.ErrAccessDenied, said)
		case code == http.StatusPreconditionFailed && unmet != nil:
			err = unmet
		default:
			err = fmt.Errorf("the server answered %d (%s)", code, said)
		}
	}
	return fmt.Errorf("%s %s: %w", verb, uri(location, key), err)
}
