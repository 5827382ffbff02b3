package s3store_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
)

func TestAHistoryIsJoinedAcrossPagesAndListsAndASkippedFolderIsJumped(t *testing.T) {
	entry := func(kind, key, id string, second int, latest bool) string {
		return fmt.Sprintf("<%s><Key>t/%s</Key><VersionId>%s</VersionId><IsLatest>%t</IsLatest><LastModified>2030-01-01T00:00:%02dZ</LastModified></%[1]s>", kind, key, id, latest, second)
	}
	next := func(key, id string) string {
		return "<IsTruncated>true</IsTruncated><NextKeyMarker>t/" + key + "</NextKeyMarker><NextVersionIdMarker>" + id + "</NextVersionIdMarker>"
	}
	pages := map[string]string{
		" ":          next("b%3D1+x", "b2") + entry("Version", "a", "a1", 1, false) + entry("Version", "a/", "folder", 1, true) + entry("DeleteMarker", "a", "a2", 1, true) + entry("DeleteMarker", "b%3D1+x", "b2", 2, true),
		"t/b=1 x b2": next("skip/1", "s1") + entry("Version", "b%3D1+x", "b1", 1, false) + entry("Version", "skip/1", "s1", 1, true),
		"t/skip0 ":   "<IsTruncated>false</IsTruncated>" + entry("Version", "z", "z2", 1, true) + entry("Version", "z", "z1", 5, false),
	}
	server := s3test.Start(t, "lake")
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		fmt.Fprint(w, "<ListVersionsResult><EncodingType>url</EncodingType>"+pages[query.Get("key-marker")+" "+query.Get("version-id-marker")]+"</ListVersionsResult>")
		return true
	})
	var got []string
	list := func() error {
		return server.Store("lake", "t").ListVersions(t.Context(), []string{"skip/"}, func(versions []storage.Version) error {
			got = append(got, versions[0].Key)
			for _, version := range versions {
				got = append(got, version.ID)
			}
			return nil
		})
	}
	if err := list(); err != nil || !slices.Equal(got, []string{"a", "a2", "a1", "b=1 x", "b2", "b1", "z", "z2", "z1"}) {
		t.Errorf("got %q, %v", got, err)
	}
	pages["t/b=1 x b2"] = next("b%3D1+x", "b2")
	if err := list(); err == nil || !strings.Contains(err.Error(), "no way to continue") {
		t.Errorf("a listing that goes round: %v", err)
	}
}
