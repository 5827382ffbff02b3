package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/kv"
)

// ErrAnswered means that a request no longer waits: it was answered, or its
// execution has ended.
var ErrAnswered = errors.New("it was answered already, or its execution has ended")

// Request is a repair that waits for a person.
type Request struct {
	SchemaVersion int              `json:"schema_version"`
	Execution     string           `json:"execution"`
	Operation     repair.Operation `json:"operation"`
	TableName     string           `json:"table_name"`
	Location      string           `json:"location"`
	Instants      []string         `json:"instants"`
	// Named are the instants that the approver must name.
	Named    []string  `json:"named_instants"`
	Why      string    `json:"why"`
	Evidence []string  `json:"evidence"`
	Asked    time.Time `json:"asked"`
	Expires  time.Time `json:"expires"`
	repair.Routing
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

// keptRequests lets a late approver learn that the request expired.
const keptRequests = 30 * 24 * time.Hour

// Store keeps the request with the token that resumes its execution.
func (r Request) Store(ctx context.Context, items kv.Backend, token string) error {
	r.Token = token
	_, err := update(ctx, requestFormat, items, requestKey(r.Execution), r.Expires.Add(keptRequests), func(stored *Request) bool {
		*stored = r
		return true
	})
	return err
}

// Answer approves or rejects an execution's request, and returns that request.
func Answer(ctx context.Context, items kv.Backend, resumer Resumer, execution string, decision Decision, now time.Time) (Request, error) {
	request, revision, err := requestFormat.Load(ctx, items, requestKey(execution))
	if err != nil {
		return Request{}, err
	}
	token := request.Token
	request.Token = ""
	unnamed, strays := repair.Without(request.Named, decision.Named), repair.Without(decision.Named, request.Instants)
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

// Narrow limits a plan to what the approver saw and named.
func (d Decision) Narrow(p repair.Plan) repair.Plan {
	p.TargetInstants = repair.Without(p.TargetInstants, repair.Without(p.TargetInstants, d.Instants))
	p.NamedInstants = repair.Without(p.NamedInstants, repair.Without(p.NamedInstants, d.Named))
	return p
}

// Rejection says who said no, and why.
func (d Decision) Rejection() string {
	text := fmt.Sprintf("Rejected by %.200s.", cmp.Or(d.By, "a person"))
	if d.Reason != "" {
		text += fmt.Sprintf(" Reason: %.500s", d.Reason)
	}
	return text
}
