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
	round := sentinel.Round{RequestID: "cli-" + rand.Text(), Config: a.configIdentity(), Silent: a.target.stack != ""}
	cfg, configErr := a.loadConfig(cmd)
	service, err := a.runService(ctx, opts)
	if configErr != nil && err == nil && !namesTables(cmd, args) {
		a.noteError(service.AnnounceBrokenConfig(ctx, round, configErr))
	}
	if err := cmp.Or(configErr, err); err != nil {
		return err
	}
	if err := a.checkStateFile(ctx, service.Store); err != nil {
		tables, _, tablesErr := a.batchTables(cmd, cfg, args)
		if tablesErr != nil {
			return tablesErr
		}
		a.notef("hudi-sentinel: %v. The tables are audited, but nothing is stored and no alert is sent.", err)
		return failedUnless(false, a.auditAll(ctx, &opts.batch, cfg, tables, len(args) > 0))
	}
	due, err := a.dueTables(cmd, service, cfg, args, round)
	if err != nil {
		return err
	}
	if err := a.checkScope(service.Deployment, due.tables); err != nil {
		return err
	}

	shown := a.startProgress(len(due.tables))
	service.MaxMemoryBytes = opts.memoryPerAudit(len(due.tables))
	if err := a.connectOutlets(ctx, service, due.tables, shown); err != nil {
		shown.stop()
		return err
	}
	work := func(i int) outcome {
		job := opts.job(due.tables[i])
		job.RequestID, job.Progress, job.CatalogEntry = round.RequestID, shown.listed(i), due.entries[job.Settings.Location]
		result, err := a.runJob(ctx, service, cfg, job, len(args) > 0)
		a.tellSideEffects(shown, job, result, service.Deployment)
		return outcome{render.Standing{Report: result.Report, Owner: job.Settings.Owner, Flags: a.carried}, err}
	}
	return failedUnless(due.complete, a.runBatch(ctx, &opts.batch, due.tables, shown, work, a.statusCommand))
}

func (a *app) runJob(ctx context.Context, service *sentinel.Service, cfg *config.Config, job sentinel.Job, typed bool) (sentinel.Result, error) {
	if !typed {
		return service.Run(ctx, job)
	}
	result, err := service.RunTyped(ctx, cfg, job)
	a.suggestTables(ctx, cfg, job.Settings.Location, &result.Report)
	if result.Slip {
		err = errors.New("no table is there, so nothing was stored")
	}
	return result, err
}

// dueTables are the tables of one run. It is complete if nothing has failed so far.
type dueTables struct {
	tables   []config.Settings
	entries  map[storage.Location]string
	complete bool
}

// dueTables returns the tables that are named, or else the roster of a round.
func (a *app) dueTables(cmd *cobra.Command, service *sentinel.Service, cfg *config.Config, args []string, round sentinel.Round) (due dueTables, err error) {
	ctx, named := cmd.Context(), namesTables(cmd, args)
	searches := !named && len(cfg.Discovery) > 0
	if !searches {
		if due.tables, due.complete, err = a.batchTables(cmd, cfg, args); err != nil {
			return due, err
		}
	}
	if named || round.Silent && !searches {
		if !round.Silent && a.noteError(service.AnnounceRetired(ctx, round.RequestID)) {
			due.complete = false
		}
		return due, nil
	}
	if service.Catalog, err = a.catalog(ctx, cfg); err != nil {
		return due, err
	}
	roster, rosterErr := service.Roster(ctx, cfg, round)
	if searches {
		due.entries = roster.Entries
		due.tables, due.complete, err = a.foundTables(cfg, roster)
	}
	due.complete = !a.noteError(rosterErr) && due.complete
	return due, err
}

// noteError prints an error that does not stop the run, and reports whether there was one.
func (a *app) noteError(err error) bool {
	if err != nil {
		a.notef("hudi-sentinel: %v", err)
	}
	return err != nil
}

// configIdentity tells this run's config from others that share the store.
func (a *app) configIdentity() string {
	if file, err := storage.ParseLocation(a.configName()); err == nil {
		return file.String()
	}
	return "variables " + a.variable("DISCOVER")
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

// runService is the service with somewhere to send alerts.
func (a *app) runService(ctx context.Context, opts *runOptions) (*sentinel.Service, error) {
	deployment, err := a.runDeployment(ctx, opts)
	if err != nil {
		return nil, err
	}
	service, err := a.service(ctx, deployment)
	if err != nil {
		return nil, err
	}
	return service, a.connectOutlets(ctx, service, nil, a.Stderr)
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

// connectOutlets says where alerts go, and repairs if any of the tables has a state machine.
func (a *app) connectOutlets(ctx context.Context, service *sentinel.Service, tables []config.Settings, stderr io.Writer) error {
	deployment, printer := service.Deployment, alert.NewPrinter(stderr)
	printer.Brief = a.format == formatText // the report or the error says the rest
	service.Publisher = printer
	repairs := slices.ContainsFunc(tables, func(s config.Settings) bool { return hasWorkflow(deployment, s) })
	if deployment.TopicARN == "" && !repairs {
		return nil
	}
	aws, err := a.awsConfig(ctx)
	if err != nil {
		return err
	}
	if deployment.TopicARN != "" {
		service.Publisher = sns.New(aws, deployment.TopicARN)
	}
	if repairs {
		service.Starter = cloud.NewDispatcher(aws, deployment, service.Items, service.Publisher)
	}
	return nil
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
