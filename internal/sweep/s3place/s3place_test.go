package s3place_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
	"hudi-sentinel/internal/sweep/place"
	"hudi-sentinel/internal/sweep/place/placetest"
	"hudi-sentinel/internal/sweep/s3place"
)

func start(t *testing.T) (server *s3test.Server, table, quarantine *s3place.Place) {
	server = s3test.Start(t, "lake", "trash")
	return server, s3place.New(server.Client, storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"}), s3place.New(server.Client, storage.Location{Scheme: storage.S3, Bucket: "trash"})
}

func TestConformance(t *testing.T) {
	_, table, quarantine := start(t)
	placetest.Conformance(t, table, quarantine, 0, 1000)
	placetest.Conformance(t, table, place.NewFolder(t.TempDir()), 0, 1000)
	quarantine.PartBytes = 400
	placetest.Conformance(t, place.NewFolder(t.TempDir()), quarantine, 0, 400, 401, 1200)
}

// hugeObject answers for an object that no test could store, and holds copies of it to S3's limits.
type hugeObject struct {
	size, copied        int64
	parts, joined       int
	failAt              int
	aborted, keptItsKey bool
}

func (h *hugeObject) serve(w http.ResponseWriter, r *http.Request) bool {
	const fiveMiB, fiveGiB = 5 << 20, 5 << 30
	switch query := r.URL.Query(); {
	case r.Method == http.MethodHead && strings.HasPrefix(r.URL.Path, "/lake/"):
		w.Header().Set("Content-Length", fmt.Sprint(h.size))
		w.Header().Set("ETag", `"huge"`)
		w.Header().Set("X-Amz-Server-Side-Encryption", "aws:kms")
		w.Header().Set("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", "key")
	case r.Method == http.MethodHead:
		return false
	case query.Has("uploads"):
		h.keptItsKey = r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") == "key"
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case query.Has("partNumber"):
		var first, last int64
		_, err := fmt.Sscanf(r.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last)
		if h.parts++; h.parts == h.failAt {
			return s3test.Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "the source has changed")
		}
		length := last - first + 1
		if err != nil || first != h.copied || last >= h.size || length > fiveGiB || length < fiveMiB && last != h.size-1 || h.parts > 10_000 ||
			query.Get("partNumber") != fmt.Sprint(h.parts) || r.Header.Get("X-Amz-Copy-Source-If-Match") != `"huge"` {
			return s3test.Refuse(w, http.StatusBadRequest, "InvalidRequest", fmt.Sprint("part ", h.parts, " is ", r.Header))
		}
		h.copied += length
		fmt.Fprint(w, `<CopyPartResult><ETag>"part"</ETag></CopyPartResult>`)
	case r.Method == http.MethodPost && r.Header.Get("If-None-Match") == "*":
		var request struct{ Part []struct{} }
		_ = xml.NewDecoder(r.Body).Decode(&request)
		h.joined = len(request.Part)
		fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
	case r.Method == http.MethodDelete:
		h.aborted = true
		w.WriteHeader(http.StatusNoContent)
	default:
		return s3test.Refuse(w, http.StatusBadRequest, "InvalidRequest", "the copy source is larger than the maximum allowable size")
	}
	return true
}

func TestObjectsOver5GB(t *testing.T) {
	for _, h := range []*hugeObject{{size: 5<<30 + 1}, {size: 6 << 30, failAt: 3}} {
		server, table, quarantine := start(t)
		server.Intercept(h.serve)
		version, err := table.Stat(t.Context(), "file")
		if err != nil {
			t.Fatal(err)
		}
		err = quarantine.Copy(t.Context(), "file", table, "file", version)
		if h.failAt > 0 && (!errors.Is(err, place.ErrChanged) || !h.aborted || h.joined > 0) ||
			h.failAt == 0 && (err != nil || h.copied != h.size || h.joined != h.parts || h.aborted || !h.keptItsKey) {
			t.Errorf("%+v, error %v", h, err)
		}
	}
}

func TestWritesAndDeletesAreConditional(t *testing.T) {
	server, table, quarantine := start(t)
	server.Put("lake", "orders/file", []byte("rows"), time.Time{})
	version, err := table.Stat(t.Context(), "file")
	if err != nil {
		t.Fatal(err)
	}
	// Someone else gets there between the check and the request.
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && r.Header.Get("If-None-Match") == "*" {
			server.Put("trash", strings.TrimPrefix(r.URL.Path, "/trash/"), []byte("theirs"), time.Time{})
		} else if r.Method != http.MethodDelete || r.Header.Get("If-Match") != version.Tag {
			return false
		}
		return s3test.Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
	})
	for _, err := range []error{quarantine.Put(t.Context(), "a", nil), quarantine.Copy(t.Context(), "b", table, "file", version)} {
		if !errors.Is(err, place.ErrExists) {
			t.Errorf("a lost race to write: %v", err)
		}
	}
	if err := table.Remove(t.Context(), "file", version); !errors.Is(err, place.ErrChanged) {
		t.Errorf("a lost race to delete: %v", err)
	}
}

func TestADenialNamesTheObject(t *testing.T) {
	server, table, _ := start(t)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		return s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "no s3:DeleteObject")
	})
	err := table.Remove(t.Context(), "file", place.Version{Tag: "1"})
	if !errors.Is(err, storage.ErrAccessDenied) || err.Error() != "delete s3://lake/orders/file: access denied (AccessDenied: no s3:DeleteObject)" {
		t.Error(err)
	}
}
