package repair

import (
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// PlanFor returns the repair that an audit may start by itself, if any.
func PlanFor(r report.Report, s config.Settings) (Plan, bool) {
	if !ownedByHudi(r) {
		return Plan{}, false
	}
	switch {
	case s.TriggerRollbackFlow && r.Status == report.StatusAbandonedWrite:
		// Whoever is rolling back now would race with a second rollback.
		plan := propose(r, s, Rollback)
		return plan, len(plan.TargetInstants) > 0 && verdict.Running(r, "rollback") == nil
	case s.TriggerCleanFlow && r.Status == report.StatusCleanOverdue:
		return propose(r, s, Clean), retention(s) != "" && hasCleanable(r) && verdict.Running(r, "clean") == nil
	}
	return Plan{}, false
}

// propose returns the plan for an operation. A rollback targets every write
// that is safe to roll back.
func propose(r report.Report, s config.Settings, op Operation) Plan {
	plan := Plan{
		SchemaVersion:       SchemaVersion,
		Operation:           op,
		TableName:           r.TableName,
		Location:            s.Location.String(),
		StorageBucket:       s.Location.Bucket,
		TablePrefix:         s.Location.Path,
		TargetInstants:      []string{},
		NamedInstants:       []string{},
		UncleanedFilesCount: r.UncleanedFilesCount,
		Attempt:             1,
		Routing:             routing(s),
	}
	if server := health.Server(s.EndpointURL); s.Location.IsS3() && server != health.Server("") {
		plan.Server = server
	}
	switch op {
	case Rollback:
		plan.TargetInstants = safeInstants(r)
		plan.Reason = rollbackReason(plan)
		plan.StateMachine = s.RollbackStateMachineARN
	case Clean:
		plan.Reason = summarize(r, "A person asked for a clean.", report.CodeCleanOverdue, report.CodeStorageBloat)
		if r.LatestCleanInstant != nil && *r.LatestCleanInstant != "none" {
			plan.LatestCleanInstant = *r.LatestCleanInstant
		}
	case RebuildMetadata:
		plan.Reason = summarize(r, "A person asked for a new metadata table.", report.CodeMetadataDrift, report.CodeMetadataLag)
	}
	return plan
}

func routing(s config.Settings) Routing { return Routing{Owner: s.Owner, Labels: s.Labels} }

func safeInstants(r report.Report) []string {
	var safe []string
	for _, p := range r.Pending {
		if p.RollbackSafe && p.Verdict == report.VerdictAbandoned {
			safe = append(safe, p.Instant)
		}
	}
	return sortedSet(safe)
}

func rollbackReason(p Plan) string {
	switch {
	case len(p.TargetInstants) == 0:
		return "No write is safe to roll back."
	case len(p.NamedInstants) > 0:
		return "A person named these writes: " + strings.Join(p.TargetInstants, ", ") + "."
	default:
		return "These writes were abandoned: " + strings.Join(p.TargetInstants, ", ") + "."
	}
}

func summarize(r report.Report, fallback string, codes ...string) string {
	for _, f := range r.Findings {
		if slices.Contains(codes, f.Code) {
			return f.Summary
		}
	}
	return fallback
}

func ownedByHudi(r report.Report) bool { return r.Identity != nil && r.Identity.Owner == "hudi" }

func hasCleanable(r report.Report) bool { return r.Storage != nil && r.Storage.Cleanable.Files > 0 }

// without returns the values that are not in drop, never nil.
func without(values, drop []string) []string {
	return slices.DeleteFunc(append([]string{}, values...), func(v string) bool { return slices.Contains(drop, v) })
}
