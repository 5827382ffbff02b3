package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

func newAuditCommand(a *app) *cobra.Command {
	var b batch
	var listFiles bool
	cmd := &cobra.Command{
		Use:     "audit TABLE...",
		GroupID: groupCheck,
		Short:   "Check tables and report; store and send nothing",
		Long: `Reads each table and reports its health. It needs only list and get, and stores
and sends nothing. With no TABLE it audits every table of the config. More than
ten tables are shown as a list, worst first, unless --verbose is given.

Exit codes:
  0  no verdict reached --fail-on
  1  a verdict reached it
  2  wrong usage or settings
  3  a table is UNKNOWN, whatever --fail-on says`,
		Example: `  hudi-sentinel audit s3://lake/warehouse/orders
  hudi-sentinel audit ./orders ./customers --format json --fail-on warning
  hudi-sentinel audit s3://lake/orders --endpoint-url http://127.0.0.1:9000
  hudi-sentinel audit ./orders --list-files`,
		Annotations: withPrometheus,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := b.check(); err != nil {
				return err
			}
			cfg, err := a.loadConfig(cmd)
			if err != nil {
				return err
			}
			tables, complete, err := a.batchTables(cmd, cfg, args)
			if err != nil {
				return err
			}
			if listFiles {
				return a.listFiles(ctx, &b, tables)
			}
			return failedUnless(complete, a.auditAll(ctx, &b, cfg, tables, len(args) > 0))
		},
	}
	b.addFlags(cmd)
	cmd.Flags().BoolVar(&listFiles, "list-files", false, "print each data file and its class as JSON, instead of the report")
	a.addAsOfFlag(cmd)
	addSettingFlags(cmd, config.GroupAccess, config.GroupThresholds, config.GroupWriter)
	return cmd
}

// auditAll audits tables and prints their reports. A location that was typed gets
// a hint if it holds none.
func (a *app) auditAll(ctx context.Context, b *batch, cfg *config.Config, tables []config.Settings, typed bool) error {
	service := a.reader()
	service.MaxMemoryBytes = b.memoryPerAudit(len(tables))
	shown := a.startProgress(len(tables))
	return a.runBatch(ctx, b, tables, shown, func(i int) outcome {
		job := b.job(tables[i])
		job.Progress = shown.listed(i)
		r := service.Audit(ctx, job)
		if typed {
			a.suggestTables(ctx, cfg, tables[i].Location, &r)
		}
		return outcome{Standing: render.Standing{Report: r, Owner: tables[i].Owner, Flags: a.carried}}
	}, a.auditCommand)
}

func (a *app) auditCommand(_, location string) string {
	return "hudi-sentinel audit " + render.QuoteLocation(location) + a.carried
}

// listFiles prints a line for each data file. The exit code is the audit's, so a
// list that was cut short never passes for a whole one.
func (a *app) listFiles(ctx context.Context, b *batch, tables []config.Settings) error {
	if len(tables) != 1 || b.depth != report.DepthFull || a.format == formatPrometheus {
		return usagef("--list-files takes one TABLE at full depth, and prints JSON")
	}
	out := bufio.NewWriter(a.Stdout)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	var mu sync.Mutex
	service, job := a.reader(), b.job(tables[0])
	service.MaxMemoryBytes = b.memoryPerAudit(1)
	job.OnFile = func(file audit.File) {
		mu.Lock()
		defer mu.Unlock()
		_ = lines.Encode(file) // out keeps its first error for Flush
	}
	r := service.Audit(ctx, job)
	if err := cmp.Or(out.Flush(), ctx.Err()); err != nil {
		return err
	}
	if r.Failure != nil {
		a.notef("The list is incomplete: %s", r.Failure.Message)
		return exitFailed
	}
	if r.Status != report.StatusHealthy {
		a.notef("%s: %s", r.Status, render.Headline(r))
	}
	return b.exitCode(r)
}
