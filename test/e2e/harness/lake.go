package harness

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
)

// NewBucket makes another bucket and returns its name.
func (s *Stack) NewBucket() string {
	s.t.Helper()
	name := awstest.UniqueName("lake")
	input := &s3.CreateBucketInput{Bucket: &name}
	if region := s.Config.Region; region != "us-east-1" { // which S3 refuses to be told
		input.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: types.BucketLocationConstraint(region)}
	}
	_, err := s.S3.CreateBucket(s.t.Context(), input)
	s.check(err)
	return name
}

// In returns the same stack with its uploads aimed at another bucket.
func (s *Stack) In(bucket string) *Stack {
	other := *s
	other.Bucket = bucket
	return &other
}

// Location returns the s3:// address of a key or prefix in the bucket.
func (s *Stack) Location(key string) string { return "s3://" + path.Join(s.Bucket, key) }

// UploadFixture uploads a bundled table whose last activity was idle ago, and
// returns its location.
func (s *Stack) UploadFixture(name, prefix string, idle time.Duration) string {
	s.t.Helper()
	return s.Upload(fixturetest.Table(s.t, name, time.Now().Add(-idle)), prefix)
}

// Upload copies a folder below prefix, keeping its modification times, and
// returns its location.
func (s *Stack) Upload(dir, prefix string) string {
	s.t.Helper()
	folder := os.DirFS(dir)
	s.check(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		if err == nil {
			s.PutAt(path.Join(prefix, name), content, info.ModTime())
		}
		return err
	}))
	return s.Location(prefix)
}

// Put writes one object.
func (s *Stack) Put(key string, content []byte) {
	s.t.Helper()
	s.PutAt(key, content, time.Now())
}

// PutAt writes one object with a modification time, which the patched emulator honours.
func (s *Stack) PutAt(key string, content []byte, modified time.Time) {
	s.t.Helper()
	_, err := s.S3.PutObject(s.t.Context(), &s3.PutObjectInput{
		Bucket: &s.Bucket, Key: &key, Body: bytes.NewReader(content),
		Metadata: map[string]string{"modified": modified.UTC().Format("2006-01-02T15:04:05.000Z")},
	})
	s.check(err)
}

// Rewrite writes an object again, unchanged, so that the bucket sends an event.
func (s *Stack) Rewrite(key string) {
	s.t.Helper()
	object, err := s.S3.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: &s.Bucket, Key: &key})
	s.check(err)
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	s.check(err)
	s.PutAt(key, content, *object.LastModified)
}

// Delete removes one object.
func (s *Stack) Delete(key string) {
	s.t.Helper()
	_, err := s.S3.DeleteObject(s.t.Context(), &s3.DeleteObjectInput{Bucket: &s.Bucket, Key: &key})
	s.check(err)
}

// Keys lists the keys that start with prefix, in order.
func (s *Stack) Keys(prefix string) []string {
	s.t.Helper()
	var keys []string
	pages := s3.NewListObjectsV2Paginator(s.S3, &s3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(s.t.Context())
		s.check(err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}

// EnableVersioning makes the bucket keep what is deleted or overwritten from now on.
func (s *Stack) EnableVersioning() {
	s.t.Helper()
	_, err := s.S3.PutBucketVersioning(s.t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &s.Bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	s.check(err)
}

// EnableEvents switches on the bucket's delivery to EventBridge. Upload tables
// first, or the stack audits them half copied.
func (s *Stack) EnableEvents() {
	s.t.Helper()
	s.Notify(types.NotificationConfiguration{EventBridgeConfiguration: &types.EventBridgeConfiguration{}})
}

// Notify replaces the bucket's notifications.
func (s *Stack) Notify(configuration types.NotificationConfiguration) {
	s.t.Helper()
	_, err := s.S3.PutBucketNotificationConfiguration(s.t.Context(),
		&s3.PutBucketNotificationConfigurationInput{Bucket: &s.Bucket, NotificationConfiguration: &configuration})
	s.check(err)
}
