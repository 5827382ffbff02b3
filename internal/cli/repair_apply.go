package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/cloud"
	"hudi-sentinel/internal/storage"
)

// repairInStack starts the workflow. It guards first, since a table's own state
// machine may not.
func (a *app) repairInStack(ctx context.Context, table repair.Table, o repairOptions) error {
	deployment, err := a.Deployment(ctx)
	if err != nil {
		return err
	}
	own := o.operation == repair.Rollback && table.Settings.RollbackStateMachineARN != ""
	switch {
	case !own && deployment.RepairStateMachineARN == "":
		return usage.Errorf("--apply needs somewhere to run: --stack NAME starts its workflow, and --spark-submit PATH runs the job here")
	case !own && !table.Settings.Location.IsS3():
		return usage.Errorf("a stack cannot reach a local folder or another cloud: repair the table with --spark-submit PATH")
	}
	preview, err := repair.Prepare(ctx, table, o.operation, o.instants, o.only...)
	if err != nil {
		return err
	}
	if preview.Refusal != nil {
		return a.printOutcome(preview.Plan.Refused(preview.Refusal, a.Now()))
	}
	cfg, err := a.AWSConfig(ctx)
	if err != nil {
		return err
	}
	items, err := a.Items(ctx)
	if err != nil {
		return err
	}
	state, err := health.NewStore(items).LoadAt(ctx, table.Settings.Location, table.Settings.EndpointURL)
	if err != nil {
		return err
	}
	started, err := cloud.NewDispatcher(cfg, deployment, items, nil).Request(ctx, preview.Plan.Of(state.Location), session.UserName())
	if err != nil {
		return err
	}
	if !started.New {
		return fmt.Errorf("execution %s is still open for this table: approve, reject or stop it first", started.Execution)
	}
	if a.WantsJSON() {
		return a.PrintJSON(map[string]any{"schema_version": repair.SchemaVersion, "outcome": "started", "execution": started.Execution})
	}
	return a.PrintLines(append(preview.Held,
		"Started execution "+started.Execution+". Nothing is repaired yet.",
		"The stack announces the outcome, and any request for approval, on its topic. `repair --history` lists outcomes."))
}

func (a *app) repairHere(ctx context.Context, table repair.Table, o repairOptions) error {
	local := o.local
	local.Log = a.Stderr
	if _, err := exec.LookPath(local.SparkSubmit); err != nil {
		return usage.Errorf("--spark-submit: %w", err)
	}
	for jar := range strings.SplitSeq(local.HudiBundle, ",") {
		if _, err := os.Stat(jar); err != nil && jar != "" && !strings.Contains(jar, ":/") {
			return usage.Errorf("--hudi-bundle: %w", err)
		}
	}
	if err := local.CheckCredentials(table.Settings); err != nil {
		return usage.Error{Err: err}
	}
	if table.Settings.Location.IsS3() {
		var err error
		local.Profile = a.Drivers.S3.Profile
		if local.S3Endpoint, local.S3Region, err = a.Drivers.S3.Endpoint(ctx, table.Settings); err != nil {
			return err
		}
	}
	if cmp.Or(a.Target.Stack, a.Target.HealthTable) != "" {
		var err error
		if local.Leases, err = a.RepairItems(ctx); err != nil {
			return err
		}
	}
	unlock, err := lockTable(table.Settings.Location)
	if err != nil {
		return err
	}
	defer unlock()
	outcome, err := local.Run(ctx, table, o.operation, o.instants, o.only...)
	if err != nil {
		return err
	}
	return a.printOutcome(outcome)
}

// lockTable keeps this user's repairs of one table apart. It borrows bbolt's
// file lock, which works on every system and ends with the process.
func lockTable(location storage.Location) (unlock func(), err error) {
	name := fmt.Sprintf("hudi-sentinel-%d-%.8x.lock", os.Getuid(), sha256.Sum256([]byte(location.String())))
	lock, err := bbolt.Open(filepath.Join(os.TempDir(), name), 0o600, &bbolt.Options{Timeout: 200 * time.Millisecond})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another repair of %s is running on this machine", location)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", location, err)
	}
	return func() { _ = lock.Close() }, nil
}
