package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
)

// ErrAnswered means that a request no longer waits: it was answered, or its
// execution has ended.
var ErrAnswered = errors.New("it was answered already, or its execution has ended")

// Request is a repair that waits for a person.
type Request struct {
	stamp
	Execution string    `json:"execution"`
	Operation Operation `json:"operation"`
	TableName string    `json:"table_name"`
	Location  string    `json:"location"`
	Instants  []string  `json:"instants"`
	// Named are the instants that the approver must name.
	Named    []string  `json:"named_instants"`
	Why      string    `json:"why"`
	Evidence []string  `json:"evidence"`
	Asked    time.Time `json:"asked"`
	Expires  time.Time `json:"expires"`
	Routing
	// Token resumes the execution. It is stored and never announced.
	Token string `json:"token,omitempty"`
}

func requestKey(execution string) string { return "repair#approval#" + execution }

// Decision is a person's answer, as the workflow receives it.
type Decision struct {
	Approved bool   `json:"approved"`
	By       string `json:"by"`
	Reason   string `json:"reason"`
	// Instants are the ones that the person saw; Named those that they named.
	Instants []string `json:"instants"`
	Named    []string `json:"named_instants"`
}

// Resumer hands a decision to the execution that waits on a token.
type Resumer interface {
	// Resume gives ErrAnswered if nothing waits on the token.
	Resume(ctx context.Context, token string, decision Decision) error
}

// Answer approves or rejects an execution's request, and returns that request.
func Answer(ctx context.Context, items kv.Backend, resumer Resumer, execution string, decision Decision, now time.Time) (Request, error) {
	request, revision, err := requestFormat.Load(ctx, items, requestKey(execution))
	if err != nil {
		return Request{}, err
	}
	token := request.Token
	request.Token = ""
	unnamed, strays := without(request.Named, decision.Named), without(decision.Named, request.Instants)
	switch {
	case revision == 0:
		return Request{}, fmt.Errorf("no execution named %q has asked for approval in this stack", execution)
	case !now.Before(request.Expires):
		return Request{}, fmt.Errorf("the request expired at %s: `hudi-sentinel repair --apply` starts a new one", request.Expires.Format(time.RFC3339))
	case decision.Approved && len(strays) > 0:
		return Request{}, fmt.Errorf("the request is not about %s", strings.Join(strays, ", "))
	case decision.Approved && len(unnamed) > 0:
		return Request{}, fmt.Errorf("storage cannot show that this rollback is safe: to vouch for it, add --instant %s", strings.Join(unnamed, " --instant "))
	}
	decision.Instants = request.Instants
	if err := resumer.Resume(ctx, token, decision); err != nil {
		return Request{}, fmt.Errorf("answer %s: %w", execution, err)
	}
	return request, nil
}

// whyApprove says why a cleared repair needs a person, or "" if it does not.
func whyApprove(cleared Clearance, s config.Settings) string {
	switch {
	case cleared.Operation == RebuildMetadata:
		return "Rebuilding a metadata table always needs approval."
	case len(cleared.Named) > 0:
		return "Storage cannot show that this rollback is safe, so it needs a person's word."
	case !optedIn(cleared.Operation, s):
		return "The table has not opted in to automatic repairs of this kind."
	case s.RollbackApproval == config.ApprovalAlways:
		return "The table's rollback_approval is always."
	case cleared.Operation == Clean, s.RollbackApproval == config.ApprovalNever, cleared.ProvenDead:
		return ""
	default:
		return "No expired heartbeat shows that the writer died. Make sure that it is not still running."
	}
}

func optedIn(op Operation, s config.Settings) bool {
	return op == Rollback && s.TriggerRollbackFlow || op == Clean && s.TriggerCleanFlow
}

// approved narrows a plan to what the approver saw and named.
func (p Plan) approved(d Decision) Plan {
	p.TargetInstants = without(p.TargetInstants, without(p.TargetInstants, d.Instants))
	p.NamedInstants = without(p.NamedInstants, without(p.NamedInstants, d.Named))
	return p
}

func (d Decision) rejection() string {
	text := fmt.Sprintf("Rejected by %.200s.", cmp.Or(d.By, "a person"))
	if d.Reason != "" {
		text += fmt.Sprintf(" Reason: %.500s", d.Reason)
	}
	return text
}
