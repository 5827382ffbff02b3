package doctor

import (
	"context"

	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

// archiveTiers looks for what no audit can see: a listing shows a file in one of Intelligent-Tiering's
// archive tiers as readable. It only warns, because the tables' files may be in another storage class.
func archiveTiers(ctx context.Context, bucket *s3store.Store, name string, tables []storage.Location) Check {
	check := Check{Name: "tiering", Subject: "s3://" + name}
	rules, err := bucket.ArchiveTierRules(ctx)
	if err != nil {
		return check.is(Warn, "Allow s3:GetIntelligentTieringConfiguration.", "Whether Intelligent-Tiering archives files is not known: %v.", err)
	}
	if len(rules) > 0 && len(tables) == 0 {
		return check.is(Warn, "Run doctor again once its tables have been audited, or name them.",
			"Intelligent-Tiering archives objects, and no table in the bucket is known yet.")
	}
	for _, rule := range rules {
		if hit := tablesThat(rule.Covers, tables); len(hit) > 0 {
			return check.is(Warn, "Narrow that configuration's prefix or disable it. Then run `hudi-sentinel verify` on those tables, which reads every live file.",
				"The Intelligent-Tiering configuration %s can archive files that nobody has read for months. Queries then fail on them, and only verify notices. It covers %s.", rule.Name, some(hit))
		}
	}
	return check.pass("Intelligent-Tiering archives no table's files.")
}
