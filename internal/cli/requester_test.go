package cli

import (
	"net/http"
	"testing"

	"hudi-sentinel/internal/storage/s3test"
)

func TestARequesterPaysBucket(t *testing.T) {
	lakeOnS3(t).Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("X-Amz-Request-Payer") == "" && s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "")
	})
	runHere(t.Context(), "audit", "s3://lake/orders").expect(t, 3, "UNKNOWN", "requester_pays")
	runHere(t.Context(), "audit", "s3://lake/orders", "--requester-pays").expect(t, 0, "HEALTHY")
}
