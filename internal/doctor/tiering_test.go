package doctor

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
)

func TestIntelligentTieringsArchiveTiers(t *testing.T) {
	archiving := func(status, filter string) string {
		return "<IntelligentTieringConfiguration><Id>cold</Id>" + filter + "<Status>" + status + "</Status>" +
			"<Tiering><AccessTier>ARCHIVE_ACCESS</AccessTier><Days>90</Days></Tiering></IntelligentTieringConfiguration>"
	}
	under := func(prefix string) string { return "<Filter><Prefix>" + prefix + "</Prefix></Filter>" }
	tagged := func(prefix string) string {
		return "<Filter><And><Prefix>" + prefix + "</Prefix><Tag><Key>a</Key><Value>b</Value></Tag></And></Filter>"
	}
	const (
		more    = "<IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken>"
		covered = "configuration cold can archive"
		sound   = "archives no table's files"
	)
	orders := []storage.Location{{Scheme: storage.S3, Bucket: "lake", Path: "dw/orders"}}
	for name, c := range map[string]struct {
		first, next string
		refusal     int
		tables      []storage.Location
		want        Result
		says        string
	}{
		"none":                     {tables: orders, want: Pass, says: sound},
		"the whole bucket":         {first: archiving("Enabled", ""), tables: orders, want: Warn, says: covered},
		"one partition":            {first: archiving("Enabled", under("dw/orders/2020/")), tables: orders, want: Warn, says: covered},
		"tagged files":             {first: archiving("Enabled", tagged("dw/")), tables: orders, want: Warn, says: covered},
		"on the second page":       {first: archiving("Enabled", under("logs/")) + more, next: archiving("Enabled", ""), tables: orders, want: Warn, says: covered},
		"a sibling":                {first: archiving("Enabled", under("dw/orders_v2/")), tables: orders, want: Pass, says: sound},
		"tagged files elsewhere":   {first: archiving("Enabled", tagged("logs/")), tables: orders, want: Pass, says: sound},
		"disabled":                 {first: archiving("Disabled", ""), tables: orders, want: Pass, says: sound},
		"no known table":           {first: archiving("Enabled", under("logs/")), want: Warn, says: "no table in the bucket is known"},
		"a server without tiers":   {refusal: http.StatusNotImplemented, tables: orders, want: Pass, says: sound},
		"a server that only lists": {first: more, next: more, tables: orders, want: Pass, says: sound},
		"denied":                   {refusal: http.StatusForbidden, tables: orders, want: Warn, says: "is not known"},
	} {
		t.Run(name, func(t *testing.T) {
			server := s3test.Start(t, "lake")
			server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				if c.refusal != 0 {
					return s3test.Refuse(w, c.refusal, "Refused", "")
				}
				page := map[string]string{"": c.first, "next": c.next}[r.URL.Query().Get("continuation-token")]
				_, _ = io.WriteString(w, "<ListBucketIntelligentTieringConfigurationsOutput>"+page+"</ListBucketIntelligentTieringConfigurationsOutput>")
				return true
			})
			if got := archiveTiers(t.Context(), server.Store("lake", ""), "lake", c.tables); got.Result != c.want || !strings.Contains(got.Detail, c.says) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
