package verdict

import (
	"cmp"
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// RuleNeedsWriter refuses a plan that only the writer's own code or settings can run.
const RuleNeedsWriter = "needs-writer"

// AgainstService holds the rules for a compaction or a clustering, whoever runs it.
func AgainstService(r report.Report) *Obstacle {
	lost := slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return f.Loss || f.Code == report.CodeCorruptFile || f.Code == report.CodeArchivedFile
	})
	if lost || r.Status == report.StatusDamaged {
		return obstacle(RuleDamaged, "The table is damaged, and rewriting its files could leave rows out for good. Settle the audit's other findings first.")
	}
	return AgainstRollback(r)
}

// mergeStrategies are Hudi's own: by event time, by commit time, and by the payload class.
var mergeStrategies = []string{"eeb8d96f-b1e4-49fd-bbf8-28ac514178e5", "ce9acb64-bde0-424c-9b91-f6ebba25356d", "00000000-0000-0000-0000-000000000000"}

// AgainstRewriting says why the project's job cannot write a table's rows as its writer would.
// property reads hoodie.properties. The job checks the same, and more, for itself.
func AgainstRewriting(property func(string) string, flink bool) *Obstacle {
	payload := cmp.Or(property("hoodie.compaction.payload.class"), property("hoodie.table.legacy.payload.class"))
	strategy := cmp.Or(property("hoodie.record.merge.strategy.id"), property("hoodie.compaction.record.merger.strategy"), mergeStrategies[0])
	custom := payload != "" && !strings.HasPrefix(payload, "org.apache.hudi.common.model.") || !slices.Contains(mergeStrategies, strategy)
	var what string
	switch {
	case flink:
		what = "is written by Flink, which takes up its plans without a lock"
	case custom && property("hoodie.table.type") == "MERGE_ON_READ":
		what = "merges records by its own code"
	case cmp.Or(property("hoodie.table.base.file.format"), "PARQUET") != "PARQUET", property("hoodie.table.multiple.base.file.formats.enable") == "true":
		what = "is not stored as Parquet alone"
	case property("hoodie.populate.meta.fields") == "false":
		what = "does not store its keys"
	case property("hoodie.datasource.write.drop.partition.columns") == "true":
		what = "drops its partition columns"
	case property("hoodie.bootstrap.base.path") != "":
		what = "was bootstrapped"
	default:
		return nil
	}
	return obstacle(RuleNeedsWriter, "The table %s, so only its writer can run a compaction or a clustering.", what)
}
