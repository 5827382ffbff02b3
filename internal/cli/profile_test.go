package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

func TestAProfileOutranksTheEnvironmentsCredentials(t *testing.T) {
	server := s3test.Start(t, "lake")
	server.Upload(folder.New(fixturetest.Table(t, "crashed-writer", time.Now().Add(-100*time.Hour))), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"})
	server.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
		return !strings.Contains(r.Header.Get("Authorization"), "Credential=reader/") && s3test.Refuse(out, http.StatusForbidden, "AccessDenied", "Access Denied")
	})
	awstest.IsolateAt(t, server.URL)
	file := filepath.Join(t.TempDir(), "credentials")
	if err := os.WriteFile(file, []byte("[lake]\naws_access_key_id = reader\naws_secret_access_key = testing\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)

	audit := []string{"audit", "s3://lake/orders", "--endpoint-url", server.URL}
	runHere(t.Context(), audit...).expect(t, 3, "access-denied")
	runHere(t.Context(), append(audit, "--profile", "lake")...).expect(t, 1, "abandoned-write", "--profile lake")
	runHere(t.Context(), append(audit, "--profile", "laek")...).expect(t, 3, "laek")
	runHere(t.Context(), "status", "--health-table", "health", "--profile", "laek").expect(t, 3, "laek")
}
