package s3store_test

import (
	"net/http"
	"slices"
	"testing"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
)

func asksForRestores(r *http.Request) bool {
	return r.Header.Get("X-Amz-Optional-Object-Attributes") == "RestoreStatus"
}

func TestAListingGivesEachObjectsTier(t *testing.T) {
	const (
		restored  = "<RestoreStatus><IsRestoreInProgress>false</IsRestoreInProgress><RestoreExpiryDate>2030-01-01T00:00:00.000Z</RestoreExpiryDate></RestoreStatus>"
		restoring = "<RestoreStatus><IsRestoreInProgress>true</IsRestoreInProgress></RestoreStatus>"
	)
	for name, c := range map[string]struct {
		refusal int
		want    storage.Tier
	}{
		"S3": {0, storage.TierRestored}, "400": {400, storage.TierArchived}, "403": {403, storage.TierArchived}, "501": {501, storage.TierArchived},
	} {
		t.Run(name, func(t *testing.T) {
			server, store := table(t)
			server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				if asksForRestores(r) && c.refusal != 0 {
					return s3test.Refuse(w, c.refusal, "Refused", "")
				}
				page := "<ListBucketResult><IsTruncated>false</IsTruncated>"
				for _, object := range [][3]string{
					{"a", "STANDARD"}, {"b", "COLD"}, {"c", "GLACIER_IR"}, {"d", "INTELLIGENT_TIERING"},
					{"e", "DEEP_ARCHIVE"}, {"f", "GLACIER", restoring}, {"g", "GLACIER", restored},
				} {
					if !asksForRestores(r) {
						object[2] = ""
					}
					page += "<Contents><Key>t/" + object[0] + "</Key><StorageClass>" + object[1] + "</StorageClass>" + object[2] + "</Contents>"
				}
				return answer(page+"</ListBucketResult>")(w, r)
			})
			want := []storage.Tier{storage.TierStandard, storage.TierStandard, storage.TierCostly, storage.TierCostly, storage.TierArchived, storage.TierArchived, c.want}
			for _, wantLists := range []int{2, 3} {
				listing, err := store.ListDir(t.Context(), "")
				var got []storage.Tier
				for _, object := range listing.Objects {
					got = append(got, object.Tier)
				}
				if err != nil || !slices.Equal(got, want) || server.Lists() != wantLists {
					t.Errorf("got %v, %v after %d requests", got, err, server.Lists())
				}
			}
		})
	}
}

func TestAStoreWithNothingArchivedIsNeverAskedAboutRestores(t *testing.T) {
	server, store := table(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return asksForRestores(r) && s3test.Refuse(w, 501, "NotImplemented", "")
	})
	if _, err := store.ListDir(t.Context(), ""); err != nil || server.Lists() != 1 {
		t.Errorf("got %v in %d requests", err, server.Lists())
	}
}

func TestAProxysPageInPlaceOfAListingIsAskedForAgain(t *testing.T) {
	server, store := table(t)
	server.Intercept(first(1, answer("<html>Sign in</html>")))
	if listing, err := store.ListDir(t.Context(), ""); err != nil || len(listing.Objects) != 1 {
		t.Errorf("got %v, %v", listing, err)
	}
}
