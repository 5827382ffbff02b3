package health

import "testing"

func TestSpellingsOfOneServerAreEqual(t *testing.T) {
	for want, spellings := range map[string][]string{
		"default":          {"", "https://s3.eu-west-1.amazonaws.com", "https://bucket.vpce-1a2b.s3.us-east-1.vpce.amazonaws.com"},
		"minio":            {"http://minio", "http://minio:80/", "https://MinIO:443"},
		"minio:9000":       {"http://minio:9000", "https://minio:9000"},
		"gateway%2Ftenant": {"https://gateway/tenant/"},
	} {
		for _, spelling := range spellings {
			key := keyOn("s3://lake/a@b/orders", spelling)
			if location, err := LocationOf(key); key != "s3://lake@"+want+"/a@b/orders" || location.String() != "s3://lake/a@b/orders" {
				t.Errorf("%q has the key %q, of the table %q: %v", spelling, key, location, err)
			}
		}
	}
}
