package verdict

import (
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/report"
)

// Obstacle is what a report says against a repair. The guard refuses for it, and a finding withholds the command.
type Obstacle struct{ Rule, Reason string }

// The rules that a report is enough to decide.
const (
	RuleBusy     = "busy"
	RuleNotHudis = "files-not-hudis"
	RuleVersion  = "table-version"
	RuleRestore  = "pending-restore"
	RuleDamaged  = "table-damaged"
)

// OldestRepairable is the oldest table version that a Hudi release which the job can drive writes without upgrading it.
const OldestRepairable = 6

func obstacle(rule, format string, args ...any) *Obstacle {
	return &Obstacle{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

// AgainstAnyRepair looks at the report of an audit that read the timeline.
func AgainstAnyRepair(r report.Report) *Obstacle {
	restore := slices.IndexFunc(r.Pending, func(p report.Pending) bool { return p.Action == "restore" })
	switch {
	case r.Identity.Owner != report.OwnerHudi:
		return obstacle(RuleNotHudis, "The table's files belong to another table format (XTable, UniForm or a format plug-in), so it is never repaired.")
	case restore >= 0:
		return obstacle(RuleRestore, "Restore %s is pending. Stop the writers and repeat that restore first.", r.Pending[restore].Instant)
	default:
		return nil
	}
}

// AgainstTheJob holds the rules for the project's own Spark job, which a person's job need not meet.
// The job must not write the metadata table beside a live writer that no lock keeps out.
func AgainstTheJob(r report.Report, hoodieProperties map[string]string) *Obstacle {
	if *r.TableVersion < OldestRepairable {
		return obstacle(RuleVersion, "The job would upgrade this table of version %d, so repair it with its writer's own Hudi release.", *r.TableVersion)
	}
	lock := hoodieProperties["hoodie.write.lock.provider"]
	if len(r.Identity.MetadataIndexes) == 0 || lock != "" && !strings.Contains(lock, "InProcess") {
		return nil
	}
	for _, p := range r.Pending {
		if p.Verdict == report.VerdictActive {
			return obstacle(RuleBusy, "The %s at %s may be running, and without a shared lock it and the repair could both change the metadata table. "+
				"Wait for it, or give the writers' lock provider in hoodie_properties.", p.Action, p.Instant)
		}
	}
	return nil
}

// Running returns a pending instant of the action that shows signs of life, or nil.
func Running(r report.Report, action string) *report.Pending {
	for i, p := range r.Pending {
		if p.Action == action && p.Verdict != report.VerdictStalled {
			return &r.Pending[i]
		}
	}
	return nil
}

// AgainstRollback holds the rules for every rollback, whatever its target.
func AgainstRollback(r report.Report) *Obstacle {
	if other := Running(r, "rollback"); other != nil {
		return obstacle(RuleBusy, "Rollback %s may still be running, and a second one would race with it.", other.Instant)
	}
	return nil
}

// AgainstClean holds the rules for a clean.
func AgainstClean(r report.Report) *Obstacle {
	switch other := Running(r, "clean"); {
	case r.Status == report.StatusDamaged:
		return obstacle(RuleDamaged, "The table is damaged, and a clean could delete the old versions that would mend it.")
	case other != nil:
		return obstacle(RuleBusy, "Clean %s may still be running.", other.Instant)
	default:
		return nil
	}
}

// AgainstRebuild holds the rules for a new metadata table.
func AgainstRebuild(r report.Report) *Obstacle {
	if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Loss && f.Code == report.CodeMissingFile }) {
		return obstacle(RuleDamaged, "The table has lost files, and a rebuild would hide that from its writers. Put them back first, or accept the loss with `hudi-sentinel accept`.")
	}
	if slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return f.Code == report.CodeOrphanFiles && f.Severity != report.SeverityInfo
	}) {
		return obstacle(RuleDamaged, "The table has orphan files, and a rebuild lists storage, so readers could come to see them. Deal with them first, as the audit's orphan-files says.")
	}
	for _, p := range r.Pending {
		// Before version 8, Hudi builds no metadata table beside even a waiting plan.
		if p.Verdict != report.VerdictScheduled || *r.TableVersion < 8 {
			return obstacle(RuleBusy, "The %s at %s is pending. It must finish or be rolled back first.", p.Action, p.Instant)
		}
	}
	return nil
}
