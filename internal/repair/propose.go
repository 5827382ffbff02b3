package repair

import (
	"slices"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Due returns the repairs that an audit may start by itself, the most urgent first.
func Due(r report.Report, s config.Settings) (plans []Plan) {
	r = verdict.AsFound(r)
	for _, k := range kinds {
		if _, on := k.optIn(s); on && ownedByHudi(r) && k.due(r, s) {
			plans = append(plans, propose(r, s, k.operation()))
		}
	}
	return plans
}

func propose(r report.Report, s config.Settings, op Operation) Plan {
	plan := Plan{
		SchemaVersion:       SchemaVersion,
		Operation:           op,
		TableName:           r.TableName,
		Location:            s.Location.String(),
		TablePrefix:         s.Location.Path,
		TargetInstants:      []string{},
		NamedInstants:       []string{},
		UncleanedFilesCount: r.UncleanedFilesCount,
		Attempt:             1,
		Routing:             RoutingOf(s),
	}
	if s.Location.IsS3() {
		plan.StorageBucket = s.Location.Bucket
	}
	if server := health.Server(s.EndpointURL); s.Location.IsS3() && server != health.Server("") {
		plan.Server = server
	}
	op.kind().propose(&plan, r, s)
	return plan
}

// Routing is what sends a table's announcements to its team.
type Routing struct {
	Owner  string            `json:"owner,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

// RoutingOf returns a table's routing.
func RoutingOf(s config.Settings) Routing { return Routing{Owner: s.Owner, Labels: s.Labels} }

func summarize(r report.Report, fallback string, codes ...string) string {
	for _, f := range r.Findings {
		if slices.Contains(codes, f.Code) {
			return f.Summary
		}
	}
	return fallback
}

func ownedByHudi(r report.Report) bool { return r.Identity != nil && r.Identity.Owner == "hudi" }

// Without returns the values that are not in drop, never nil.
func Without(values, drop []string) []string {
	dropped := map[string]bool{}
	for _, v := range drop {
		dropped[v] = true
	}
	return slices.DeleteFunc(append([]string{}, values...), func(v string) bool { return dropped[v] })
}
