package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

func newAuditCommand(a *app) *cobra.Command {
	var b session.Batch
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
		Annotations: screen.WithPrometheus,
		RunE:        func(cmd *cobra.Command, args []string) error { return a.audit(cmd, &b, args, listFiles) },
	}
	b.AddFlags(cmd)
	cmd.Flags().BoolVar(&listFiles, "list-files", false, "print each data file and its class as JSON, instead of the report")
	a.AddAsOfFlag(cmd)
	usage.AddSettingFlags(cmd, config.GroupAccess, config.GroupThresholds, config.GroupWriter)
	return cmd
}

func (a *app) audit(cmd *cobra.Command, b *session.Batch, args []string, listFiles bool) error {
	ctx := cmd.Context()
	if err := b.Check(); err != nil {
		return err
	}
	cfg, err := a.ConfigToRead(cmd)
	if err != nil {
		return err
	}
	tables, complete, err := a.BatchTables(cmd, cfg, args)
	if err != nil {
		return err
	}
	if listFiles {
		return a.listFiles(ctx, b, tables)
	}
	return usage.FailedUnless(complete, a.AuditAll(ctx, b, cfg, tables, len(args) > 0))
}

// listFiles prints a line for each data file. The exit code is the audit's, so a
// list that was cut short never passes for a whole one.
func (a *app) listFiles(ctx context.Context, b *session.Batch, tables []config.Settings) error {
	if len(tables) != 1 || b.Depth != report.DepthFull || a.Format == screen.FormatPrometheus {
		return usage.Errorf("--list-files takes one TABLE at full depth, and prints JSON")
	}
	out := bufio.NewWriter(a.Stdout)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	var mu sync.Mutex
	service, job := a.Reader(), b.Job(tables[0])
	service.MaxMemoryBytes = b.LimitMemory()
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
		a.Notef("The list is incomplete: %s", r.Failure.Message)
		return usage.ExitFailed
	}
	if r.Status != report.StatusHealthy {
		a.Notef("%s: %s", r.Status, render.Headline(r))
	}
	return b.ExitCode(r)
}
