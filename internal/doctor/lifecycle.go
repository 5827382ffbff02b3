package doctor

import (
	"context"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

// bucketRules checks what a bucket's configuration does to its tables' files, and to their way back.
func bucketRules(ctx context.Context, bucket *s3store.Store, name string, tables []storage.Location) []Check {
	lifecycle, versions := Check{Name: "lifecycle", Subject: "s3://" + name}, Check{Name: "versions", Subject: "s3://" + name}
	rules, rulesErr := bucket.Rules(ctx)
	checks := judgeRules(lifecycle, rules, tables)
	if rulesErr != nil {
		checks = []Check{lifecycle.unchecked("s3:GetLifecycleConfiguration", rulesErr)}
	}
	checks = append(checks, archiveTiers(ctx, bucket, name, tables))
	switch versioning, err := bucket.Versioning(ctx); {
	case err != nil: // only a warning, so that credentials which sufficed for the other checks still do
		return append(checks, versions.is(Warn, "Allow s3:GetBucketVersioning.", "Whether deleted files could be brought back is not known: %v.", err))
	case versioning == storage.VersioningOn && rulesErr != nil:
		return append(checks, versions.is(Warn, "Allow s3:GetLifecycleConfiguration.", "The bucket keeps versions, but for how long is not known."))
	default:
		return append(checks, judgeVersions(versions, versioning, rules, tables))
	}
}

// judgeRules looks for rules that would take files away from under Hudi. A live
// file can be years old, so no age is safe.
func judgeRules(check Check, rules []storage.Rule, tables []storage.Location) []Check {
	var checks []Check
	for _, rule := range rules {
		switch hit := tablesThat(rule.Covers, tables); {
		case rule.Harm == "":
		case len(tables) == 0:
			return []Check{check.untilAudited().is(Unchecked, "Run doctor again once its tables have been audited, or name them.",
				"Rules expire or archive objects, and no table in the bucket is known yet.")}
		case len(hit) == 0:
		case rule.Tagged:
			checks = append(checks, check.is(Warn, "Make sure that nothing gives the tables' files the rule's tags.",
				"The rule %s %s if they are tagged. It covers %s.", rule.Name, rule.Harm, some(hit)))
		default:
			checks = append(checks, check.is(Fail, "Narrow the rule's prefix or disable it: only Hudi's cleaner knows which files are obsolete. Then audit those tables for missing files.",
				"The rule %s %s. It covers %s.", rule.Name, rule.Harm, some(hit)))
		}
	}
	switch {
	case len(rules) == 0:
		return []Check{check.pass("The bucket has no lifecycle rules.")}
	case len(checks) == 0:
		return []Check{check.pass("No lifecycle rule expires or archives the files of its %s.", render.Count(len(tables), "table"))}
	default:
		return checks
	}
}

func tablesThat(match func(storage.Location) bool, tables []storage.Location) (names []string) {
	for _, table := range tables {
		if match(table) {
			names = append(names, table.String())
		}
	}
	return names
}
