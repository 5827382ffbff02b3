package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/sns"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/cloud"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
)

type runOptions struct {
	batch
	topicARN string
	every    span
}

func newRunCommand(a *app) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:     "run [TABLE...]",
		GroupID: groupCheck,
		Short:   "Audit, store the verdict, alert on change, start repairs",
		Long: `Runs the Lambda's whole pipeline once. With no TABLE it takes every table of the
config. Health goes to the embedded store and alerts to standard error, unless
--stack, or --health-table and --topic-arn, name AWS resources.

A record expires, and its gate shuts, after three missed runs: 45 minutes unless
--every says how often you run this.

The exit codes are audit's; 3 also means that storing, alerting or starting a
repair failed. Running again finishes what was left.`,
		Example: `  hudi-sentinel run ./orders
  hudi-sentinel run --config sentinel.yaml --every 1h
  hudi-sentinel run orders --stack hudi-sentinel`,
		Annotations: withPrometheus,
		RunE:        func(cmd *cobra.Command, args []string) error { return a.run(cmd, args, &opts) },
	}
	opts.addFlags(cmd)
	cmd.Flags().StringVar(&opts.topicARN, "topic-arn", "", "publish alerts to the SNS topic `ARN`")
	cmd.Flags().Var(&opts.every, "every", "how often you run this, which sets when records expire (default 15m)")
	addSettingFlags(cmd, settingGroups...)
	return cmd
}

func (a *app) run(cmd *cobra.Command, args []string, opts *runOptions) error {
	ctx := cmd.Context()
	if err := opts.check(); err != nil {
		return err
	}
	cfg, err := a.loadConfig(cmd)
	if err != nil {
		return err
	}
	deployment, err := a.runDeployment(ctx, opts)
	if err != nil {
		return err
	}
	store, err := a.healthStore(ctx)
	if err != nil {
		return err
	}
	tables, complete, err := a.batchTables(cmd, cfg, args)
	if err != nil {
		return err
	}
	if err := a.checkStateFile(ctx, store); err != nil {
		a.notef("hudi-sentinel: %v. The tables are audited, but nothing is stored and no alert is sent.", err)
		shown := a.startProgress(len(tables))
		work := a.auditWork(ctx, &opts.batch, cfg, tables, len(args) > 0, shown)
		return failedUnless(false, a.runBatch(ctx, &opts.batch, tables, shown, work, a.auditCommand))
	}
	if !namesTables(cmd, args) {
		if tables, err = withVanished(ctx, store, cfg, tables); err != nil {
			return err
		}
	}
	if err := a.checkScope(deployment, tables); err != nil {
		return err
	}

	shown := a.startProgress(len(tables))
	pipeline := &sentinel.Pipeline{
		Store: store, Open: a.drivers.read.Open, MaxMemoryBytes: opts.memoryPerAudit(len(tables)),
		Schedule: health.Schedule{TimelineInterval: deployment.TimelineInterval, FullInterval: deployment.FullInterval, KeepHistory: deployment.History},
	}
	if pipeline.Publisher, pipeline.Starter, err = a.outlets(ctx, deployment, tables, shown); err != nil {
		shown.stop()
		return err
	}
	requestID := "cli-" + rand.Text()
	auditOnly := a.auditWork(ctx, &opts.batch, cfg, tables, true, shown)
	work := func(i int) outcome {
		if len(args) > 0 && a.isSlip(ctx, store, cfg, tables[i].Location) {
			result := auditOnly(i)
			result.err = errors.New("no table is there, so nothing was stored")
			return result
		}
		job := sentinel.Job{Settings: tables[i], Depth: opts.depth, RequestID: requestID, Deadline: opts.deadline(), Progress: shown.listed(i)}
		result, err := pipeline.Run(ctx, job)
		if len(args) > 0 {
			a.suggestTables(ctx, cfg, job.Settings.Location, &result.Report)
		}
		a.tellSideEffects(shown, job, result, deployment)
		return outcome{render.Standing{Report: result.Report, Owner: job.Settings.Owner, Flags: a.carried}, err}
	}
	if a.target.stack == "" { // a stack's schedule does this
		if err := pipeline.AnnounceRetired(ctx, requestID); err != nil {
			fmt.Fprintln(shown, render.Plain("hudi-sentinel: "+err.Error()))
			complete = false
		}
	}
	return failedUnless(complete, a.runBatch(ctx, &opts.batch, tables, shown, work, a.statusCommand))
}

// checkStateFile fails once for a locked, damaged or foreign file, where each
// table would otherwise wait and fail by itself.
func (a *app) checkStateFile(ctx context.Context, store *health.Store) error {
	if a.target.remote() {
		return nil
	}
	_, err := store.Tables(ctx)
	return err
}

// runDeployment is the deployment as the flags amend it.
func (a *app) runDeployment(ctx context.Context, opts *runOptions) (config.Deployment, error) {
	if a.target.stack != "" && (opts.every.Duration > 0 || opts.topicARN != "") {
		return config.Deployment{}, usagef("a stack has its own schedule and topic, so --stack goes with neither --every nor --topic-arn")
	}
	deployment, err := a.deployment(ctx)
	deployment.TopicARN = cmp.Or(opts.topicARN, deployment.TopicARN)
	if deployment.HealthTable != "" && deployment.TopicARN == "" {
		a.notef("Without --topic-arn, alerts are printed here and count as delivered, also for a stack that shares the table.")
	}
	if every := opts.every.Duration; every > 0 {
		deployment.TimelineInterval, deployment.FullInterval = every, max(every, deployment.FullInterval)
	}
	return deployment, err
}

// withVanished adds the stored tables that discovery no longer finds, so that
// their loss is reported instead of their records quietly expiring.
func withVanished(ctx context.Context, store *health.Store, cfg *config.Config, tables []config.Settings) ([]config.Settings, error) {
	if len(cfg.Discovery) == 0 {
		return tables, nil
	}
	stored, err := store.Tables(ctx)
	if err != nil {
		return nil, err
	}
	found := map[storage.Location]bool{}
	for _, table := range tables {
		found[table.Location] = true
	}
	for _, table := range stored {
		location, err := health.LocationOf(table.Location)
		if err == nil && !found[location] && !cfg.Excluded(location) &&
			slices.ContainsFunc(cfg.Discovery, func(d config.Discovery) bool { return d.GlueDatabase == "" && d.Root.Contains(location) }) {
			found[location], tables = true, append(tables, cfg.For(location))
		}
	}
	return tables, nil
}

// checkScope keeps out of a stack's store the tables that it could never audit again.
func (a *app) checkScope(deployment config.Deployment, tables []config.Settings) error {
	if a.target.stack == "" {
		return nil
	}
	for _, table := range tables {
		if err := fleet.Scope(deployment.Scope).Check(table.Location); err != nil {
			return usageError{err}
		}
	}
	return nil
}

// outlets returns where alerts and repairs go. With no state machine, none starts.
func (a *app) outlets(ctx context.Context, deployment config.Deployment, tables []config.Settings, stderr io.Writer) (alert.Publisher, repair.Starter, error) {
	printer := alert.NewPrinter(stderr)
	printer.Brief = a.format == formatText // the report says the rest
	var publisher alert.Publisher = printer
	repairs := slices.ContainsFunc(tables, func(s config.Settings) bool { return hasWorkflow(deployment, s) })
	if deployment.TopicARN == "" && !repairs {
		return publisher, nil, nil
	}
	aws, err := a.awsConfig(ctx)
	if err != nil {
		return nil, nil, err
	}
	if deployment.TopicARN != "" {
		publisher = sns.New(aws, deployment.TopicARN)
	}
	if !repairs {
		return publisher, nil, nil
	}
	items, err := a.items(ctx)
	return publisher, cloud.NewDispatcher(aws, deployment, items, publisher), err
}

func hasWorkflow(deployment config.Deployment, settings config.Settings) bool {
	return deployment.RepairStateMachineARN != "" || settings.RollbackStateMachineARN != ""
}

// tellSideEffects says what a job did, or could not do, that its report does not show.
func (a *app) tellSideEffects(stderr io.Writer, job sentinel.Job, result sentinel.Result, deployment config.Deployment) {
	tell := func(format string, args ...any) {
		fmt.Fprintln(stderr, render.Plain(result.Report.TableName+": "+fmt.Sprintf(format, args...)))
	}
	if deployment.TopicARN != "" {
		for _, message := range result.Alerts {
			tell("published the alert %q", message.Subject)
		}
	}
	_, due := repair.PlanFor(result.Report, job.Settings)
	switch {
	case result.Retired:
		tell("it is retired, so nothing was stored")
	case result.Execution != "":
		tell("its repair is the execution %s", result.Execution)
	case due && !hasWorkflow(deployment, job.Settings):
		tell("a repair is due, and none can start without --stack or rollback_state_machine_arn; `hudi-sentinel repair %s%s` prints the plan",
			render.QuoteLocation(result.Report.Location), a.carried)
	}
}
