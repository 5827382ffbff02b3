// Package workflow is the function behind the repair state machine.
package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/repair/spark"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
)

const (
	leasePoll = time.Minute
	// maxLeaseWaits outlasts a lease that was never released.
	maxLeaseWaits = 360
)

// Workflow carries out the steps of statemachine/repair.asl.json.
type Workflow struct {
	dispatch.Records
	// Settings resolves a table from the deployment's own configuration. It
	// returns false for one that is outside the scope.
	Settings func(context.Context, storage.Location) (config.Settings, bool, error)
	Open     func(context.Context, config.Settings) (storage.Store, error)
	// Ask announces a request for approval.
	Ask func(context.Context, dispatch.Request) error
	// Refresh queues a full audit, which updates the table's record.
	Refresh func(context.Context, storage.Location) error

	// Engine is config.EngineEMRServerless, config.EngineGlue, or anything else for none.
	Engine string
	// Hudi is the engine's release, where the stack knows it.
	Hudi            spark.Release
	ScriptURI       string
	MaxConcurrent   int
	ApprovalTimeout time.Duration
	MaxMemoryBytes  int64
	Now             func() time.Time
	Log             *slog.Logger
}

// Call is the state machine's call to its function.
type Call struct {
	Step      string `json:"step"`
	Execution string `json:"execution"`
	Token     string `json:"token"`
	State     state  `json:"state"`
}

// state is the execution's data. Only Plan comes from whoever started it.
type state struct {
	Plan       json.RawMessage    `json:"plan"`
	Guard      guarded            `json:"guard"`
	Decision   *dispatch.Decision `json:"decision"`
	Unanswered *taskError         `json:"unanswered"`
	JobError   *taskError         `json:"job_error"`
	Error      *taskError         `json:"error"`
}

// guarded is the guard step's answer.
type guarded struct {
	// Next is one of the constants below, or an engine.
	Next    string `json:"next"`
	Seconds int    `json:"seconds,omitempty"` // to wait for a lease or a person
	Waits   int    `json:"waits,omitempty"`

	Outcome       *repair.Outcome   `json:"outcome,omitempty"`
	Request       *dispatch.Request `json:"request,omitempty"`
	Cleared       *repair.Clearance `json:"cleared,omitempty"`
	EMR           *spark.EMRRun     `json:"emr,omitempty"`
	GlueArguments spark.Arguments   `json:"glue_arguments,omitempty"`
}

const (
	nextWait    = "wait"
	nextApprove = "approve"
	nextFinish  = "finish"
)

// Handle runs one step. Each can be repeated; an error asks for just that.
func (w *Workflow) Handle(ctx context.Context, call Call) (any, error) {
	if call.Execution == "" {
		return nil, fmt.Errorf("the call names no execution: start the state machine, which calls this function")
	}
	switch call.Step {
	case "guard":
		next, err := w.guard(ctx, call)
		w.Log.InfoContext(ctx, "repair guard", "execution", call.Execution, "next", next.Next, "decision", call.State.Decision, "error", err)
		return next, err
	case "ask":
		return nil, w.ask(ctx, call)
	case "finish":
		outcome, err := w.finish(ctx, call)
		w.Log.InfoContext(ctx, "repair outcome", "execution", call.Execution, "repair", outcome, "error", err)
		return outcome, err
	}
	return nil, fmt.Errorf("unknown step %q", call.Step)
}

// resolve reads the execution's input and finds the table's real settings.
func (w *Workflow) resolve(ctx context.Context, call Call) (repair.Plan, config.Settings, *repair.Refusal, error) {
	var plan repair.Plan
	var location storage.Location
	err := json.Unmarshal(call.State.Plan, &plan)
	if err == nil {
		location, err = plan.Normalize()
	}
	if err != nil {
		return repair.Plan{}, config.Settings{}, repair.Refuse(repair.RuleBadPlan, "The input is not a plan: %.300s.", err.Error()), nil
	}
	settings, inScope, err := w.Settings(ctx, location)
	if err == nil && !inScope {
		return plan, settings, repair.Refuse(repair.RuleOutOfScope, "%s is outside this stack's scope, or excluded from it.", location), nil
	}
	return plan, settings, nil, err
}

func (w *Workflow) table(ctx context.Context, settings config.Settings) (repair.Table, error) {
	store, err := w.Open(ctx, settings)
	if err != nil {
		return repair.Table{}, fmt.Errorf("open %s: %w", settings.Location, err)
	}
	state, err := health.NewStore(w.Items).LoadAt(ctx, settings.Location, settings.EndpointURL)
	if err != nil {
		return repair.Table{}, fmt.Errorf("read the losses of %s: %w", settings.Location, err)
	}
	if state.Exists() {
		settings.TableName = state.Verdict().TableName // its own may be another table's
	}
	return repair.Table{Store: store, Settings: settings, Losses: state.Losses, Stored: state.Merged.Findings, MaxMemoryBytes: w.MaxMemoryBytes, Now: w.Now}, nil
}

func (w *Workflow) ask(ctx context.Context, call Call) error {
	request := call.State.Guard.Request
	if request == nil || call.Token == "" {
		return fmt.Errorf("execution %s has no request or no task token", call.Execution)
	}
	if err := request.Store(ctx, w.Items, call.Token); err != nil {
		return err
	}
	return w.Ask(ctx, *request)
}
