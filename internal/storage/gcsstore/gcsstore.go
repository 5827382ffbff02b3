// Package gcsstore reads a bucket of Google Cloud Storage. It uses Google's client for the
// JSON API, which is far lighter than cloud.google.com/go/storage.
package gcsstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/googleapi"
	gcs "google.golang.org/api/storage/v1"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/remote"
)

const pageSize = 1000 // Google's limit

// Bucket implements remote.Bucket.
type Bucket struct {
	Objects *gcs.ObjectsService
	Name    string
}

// List implements remote.Bucket.
func (b Bucket) List(ctx context.Context, query remote.Query) (storage.Page, error) {
	call := b.Objects.List(b.Name).Context(ctx).Prefix(query.Prefix).MaxResults(pageSize).
		Fields("kind,nextPageToken,prefixes,items(name,size,timeCreated,storageClass)")
	if query.Shallow {
		call.Delimiter("/")
	}
	if query.From != "" {
		call.StartOffset(query.From)
	}
	if query.Token != "" {
		call.PageToken(query.Token)
	}
	sent, err := call.Do()
	if err != nil {
		return storage.Page{}, refusal(err, storage.ErrNoBucket)
	}
	if sent == nil || sent.Kind != "storage#objects" {
		return storage.Page{}, remote.ErrNotListing
	}
	page := storage.Page{Objects: make([]storage.Object, len(sent.Items)), Dirs: sent.Prefixes, Next: sent.NextPageToken}
	for i, item := range sent.Items {
		// Not Updated, which also moves with the metadata and the storage class.
		created, err := time.Parse(time.RFC3339, item.TimeCreated)
		if err != nil {
			return storage.Page{}, remote.ErrNotListing
		}
		page.Objects[i] = storage.Object{Key: item.Name, Size: int64(item.Size), ModTime: created.UTC()}
		switch item.StorageClass {
		case "NEARLINE", "COLDLINE", "ARCHIVE": // all readable, for a fee
			page.Objects[i].Tier = storage.TierCostly
		}
	}
	return page, nil
}

// Get implements remote.Bucket.
func (b Bucket) Get(ctx context.Context, key string, part remote.Part) (remote.Reply, error) {
	call := b.Objects.Get(b.Name, key).Context(ctx)
	if generation, err := strconv.ParseInt(part.Tag, 10, 64); err == nil {
		call.IfGenerationMatch(generation)
	}
	if header := part.Range(); header != "" {
		call.Header().Set("Range", header)
	}
	response, err := call.Download() //nolint:bodyclose // the Reply's reader closes it
	if answer, ok := errors.AsType[*googleapi.Error](err); ok && answer.Code == http.StatusRequestedRangeNotSatisfiable {
		return remote.Reply{Body: http.NoBody}, nil
	}
	if err != nil {
		return remote.Reply{}, refusal(err, storage.ErrNotFound)
	}
	return remote.Reply{Body: response.Body, Tag: response.Header.Get("X-Goog-Generation"), Whole: response.StatusCode != http.StatusPartialContent}, nil
}

// refusal reads an answer, which is JSON for a listing and plain text for a download.
func refusal(err, absent error) error {
	answer, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	r := &remote.Refusal{Status: answer.Code, Said: fmt.Sprintf("%.300s", cmp.Or(answer.Message, answer.Body))}
	switch r.Status {
	case http.StatusNotFound:
		if strings.Contains(r.Said, "bucket does not exist") {
			absent = storage.ErrNoBucket
		}
		r.Kind, r.Said = absent, ""
	case http.StatusUnauthorized:
		r.Kind, r.Advice = storage.ErrAccessDenied, remote.BadCredentials
	case http.StatusForbidden:
		r.Kind, r.Advice = storage.ErrAccessDenied, "reading needs the role roles/storage.objectViewer"
	}
	return r
}
