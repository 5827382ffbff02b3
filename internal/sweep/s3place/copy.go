package s3place

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep/place"
)

// S3 copies at most 5 GiB in one request, and joins at most 10,000 parts.
const (
	copyPartBytes   = 256 << 20
	uploadPartBytes = 16 << 20
	maxParts        = 10_000
)

// Copy implements place.Place. Within S3 it keeps the object's metadata and its KMS key.
func (p *Place) Copy(ctx context.Context, key string, from place.Place, fromKey string, version place.Version) error {
	if !from.Location().IsS3() {
		return p.upload(ctx, key, from, fromKey, version.Size)
	}
	if err := p.checkFree(ctx, key); err != nil {
		return err
	}
	head, err := p.head(ctx, from.Location(), fromKey)
	if err != nil {
		return err
	}
	if aws.ToString(head.ETag) != version.Tag {
		return place.ErrChanged
	}
	return p.copyWithin(ctx, key, copySource(from.Location(), fromKey), head, nil)
}

func copySource(location storage.Location, key string) string {
	return httpbinding.EscapePath(location.Bucket+"/"+location.KeyOf(key), false)
}

// copyWithin has the server copy the object that head describes. replaces is the ETag that key must have, or nil if it must be free.
func (p *Place) copyWithin(ctx context.Context, key, source string, head *s3.HeadObjectOutput, replaces *string) error {
	// Left unsaid, the copy would get the bucket's default, which may be weaker.
	var encryption types.ServerSideEncryption
	if head.SSEKMSKeyId != nil {
		encryption = head.ServerSideEncryption
	}
	bucket, target, size := &p.location.Bucket, objectKey(p.location, key), aws.ToInt64(head.ContentLength)
	partBytes := cmp.Or(p.PartBytes, copyPartBytes)
	if size <= partBytes {
		_, err := p.client.CopyObject(ctx, &s3.CopyObjectInput{
			Bucket: bucket, Key: target, IfMatch: replaces, IfNoneMatch: mustBeFree(replaces), CopySource: &source, CopySourceIfMatch: head.ETag,
			ServerSideEncryption: encryption, SSEKMSKeyId: head.SSEKMSKeyId, BucketKeyEnabled: head.BucketKeyEnabled,
		})
		if err = explain("write", p.location, key, err, place.ErrChanged); errors.Is(err, place.ErrChanged) && replaces == nil {
			return cmp.Or(p.checkFree(ctx, key), err) // either condition may have failed
		}
		return err
	}
	start := &s3.CreateMultipartUploadInput{
		Bucket: bucket, Key: target, Metadata: head.Metadata, ContentType: head.ContentType,
		ServerSideEncryption: encryption, SSEKMSKeyId: head.SSEKMSKeyId, BucketKeyEnabled: head.BucketKeyEnabled,
	}
	return p.inParts(ctx, key, start, replaces, size, partBytes, func(upload *string, number int32, offset, length int64) (*string, error) {
		out, err := p.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: bucket, Key: target, UploadId: upload, PartNumber: &number,
			CopySource: &source, CopySourceIfMatch: head.ETag, CopySourceRange: aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)),
		})
		if err == nil && out.CopyPartResult == nil {
			err = errors.New("the server does not copy parts")
		}
		if err != nil {
			return nil, explain("write", p.location, key, err, place.ErrChanged)
		}
		return out.CopyPartResult.ETag, nil
	})
}

func (p *Place) upload(ctx context.Context, key string, from place.Place, fromKey string, size int64) error {
	body, err := from.Store().Open(ctx, fromKey, 0, -1)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	var buffer []byte
	next := func(length int64) ([]byte, error) {
		if buffer == nil {
			buffer = make([]byte, length) // the first part is the largest
		}
		if _, err := io.ReadFull(body, buffer[:length]); err != nil {
			return nil, fmt.Errorf("read %s: %w", uri(from.Location(), fromKey), err)
		}
		return buffer[:length], nil
	}
	partBytes := cmp.Or(p.PartBytes, uploadPartBytes)
	if size <= partBytes {
		data, err := next(size)
		if err != nil {
			return err
		}
		return p.Put(ctx, key, data)
	}
	if err := p.checkFree(ctx, key); err != nil {
		return err
	}
	start := &s3.CreateMultipartUploadInput{Bucket: &p.location.Bucket, Key: objectKey(p.location, key)}
	return p.inParts(ctx, key, start, nil, size, partBytes, func(upload *string, number int32, _, length int64) (*string, error) {
		data, err := next(length)
		if err != nil {
			return nil, err
		}
		out, err := p.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: start.Bucket, Key: start.Key, UploadId: upload, PartNumber: &number, Body: bytes.NewReader(data),
		})
		if err != nil {
			return nil, explain("write", p.location, key, err, nil)
		}
		return out.ETag, nil
	})
}

// inParts makes an object of size bytes, calling send for each part in order to get its ETag.
func (p *Place) inParts(ctx context.Context, key string, start *s3.CreateMultipartUploadInput, replaces *string, size, partBytes int64,
	send func(upload *string, number int32, offset, length int64) (*string, error),
) (err error) {
	upload, err := p.client.CreateMultipartUpload(ctx, start)
	if err != nil {
		return explain("write", p.location, key, err, nil)
	}
	defer func() {
		if err != nil {
			// Parts are billed until they are aborted. If this fails too, the lifecycle rule does it.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
			defer cancel()
			_, _ = p.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: start.Bucket, Key: start.Key, UploadId: upload.UploadId})
		}
	}()
	partBytes = fitParts(size, partBytes)
	var parts []types.CompletedPart
	for offset, number := int64(0), int32(1); offset < size; offset, number = offset+partBytes, number+1 {
		tag, err := send(upload.UploadId, number, offset, min(partBytes, size-offset))
		if err != nil {
			return err
		}
		parts = append(parts, types.CompletedPart{ETag: tag, PartNumber: aws.Int32(number)})
	}
	_, err = p.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: start.Bucket, Key: start.Key, UploadId: upload.UploadId,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfMatch: replaces, IfNoneMatch: mustBeFree(replaces),
	})
	return explain("write", p.location, key, err, place.ErrExists)
}

func mustBeFree(replaces *string) *string {
	if replaces != nil {
		return nil
	}
	return aws.String("*")
}

// fitParts enlarges the parts of an object that would otherwise have too many.
func fitParts(size, partBytes int64) int64 { return max(partBytes, (size+maxParts-1)/maxParts) }
