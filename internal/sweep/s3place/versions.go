package s3place

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
	"hudi-sentinel/internal/sweep/place"
)

var _ place.Versioned = (*Place)(nil)

// Bucket implements place.Versioned.
func (p *Place) Bucket() storage.Bucket {
	return s3store.New(p.client, p.location.Bucket, p.location.Path)
}

// Unmark implements place.Versioned. The same request with an object's id would
// destroy that version, and with none would delete the key again.
func (p *Place) Unmark(ctx context.Context, marker storage.Version) error {
	if !marker.Marker || marker.ID == "" {
		return fmt.Errorf("version %q of %s is no delete marker", marker.ID, uri(p.location, marker.Key))
	}
	_, err := p.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &p.location.Bucket, Key: objectKey(p.location, marker.Key), VersionId: &marker.ID})
	switch err = explain("remove the delete marker of", p.location, marker.Key, err, nil); {
	case errors.Is(err, storage.ErrNotFound):
		return nil
	case errors.Is(err, storage.ErrAccessDenied):
		return fmt.Errorf("%w: it needs s3:DeleteObjectVersion", err)
	default:
		return err
	}
}

// CopyBack implements place.Versioned.
func (p *Place) CopyBack(ctx context.Context, version storage.Version, currentTag string) error {
	switch current, err := p.Stat(ctx, version.Key); { // for servers that ignore conditions
	case err != nil && !errors.Is(err, storage.ErrNotFound):
		return err
	case current.Tag != currentTag:
		return fmt.Errorf("%s: %w", uri(p.location, version.Key), place.ErrChanged)
	}
	head, err := p.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &p.location.Bucket, Key: objectKey(p.location, version.Key), VersionId: &version.ID})
	if err != nil {
		return explain("read version "+version.ID+" of", p.location, version.Key, err, nil)
	}
	var replaces *string
	if currentTag != "" {
		replaces = aws.String(currentTag)
	}
	return p.copyWithin(ctx, version.Key, copySource(p.location, version.Key)+"?versionId="+url.QueryEscape(version.ID), head, replaces)
}
