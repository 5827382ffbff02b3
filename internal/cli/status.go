package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
)

func newStatusCommand(a *app) *cobra.Command {
	var only session.Filter
	var all, verbose bool
	cmd := &cobra.Command{
		Use:     "status [NAME | PATTERN...]",
		GroupID: groupWatch,
		Short:   "Show the stored tables, worst first",
		Long: `Lists the stored tables, worst first. With one NAME, shows that table's whole
report. A record that no audit has renewed reads EXPIRED, never healthy.

--stack may be repeated, each with its own region and profile. --format csv gives
one row a table, for a spreadsheet.

Exits with 0 whatever the tables' health: use gate to act on it. If one of several
stacks cannot be read, it shows the others and exits with 3.`,
		Example: `  hudi-sentinel status --stack hudi-sentinel
  hudi-sentinel status --severity critical,unknown --owner payments
  hudi-sentinel status 'orders_*' --code clean-overdue
  hudi-sentinel status --stack prod --stack prod,region=eu-west-1,profile=emea --format csv
  hudi-sentinel status orders`,
		Annotations:       map[string]string{screen.FormatPrometheus: "yes", screen.FormatCSV: "yes", session.SeveralStacks: "yes"},
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := only.Check(); err != nil {
				return err
			}
			ctx, one := cmd.Context(), len(args) == 1 && only.String() == ""
			if one && !a.HasSeveralStacks() {
				store, err := a.HealthStore(ctx)
				if err != nil {
					return err
				}
				// A name that only looks like a pattern comes first.
				err = a.showTable(ctx, store, args[0], verbose)
				if !errors.Is(err, health.ErrNoRecord) || !session.IsPattern(args[0]) {
					return a.ExplainLookup(ctx, store, args[0], err)
				}
			}
			only.Patterns = args
			tables, unread, err := a.findStored(ctx, &only)
			switch {
			case err != nil:
			case one && len(tables) == 1 && !session.IsPattern(args[0]):
				err = a.printTable(tables[0], verbose)
			default:
				err = a.printStored(tables, all)
			}
			return usage.FailedUnless(len(unread) == 0, err)
		},
	}
	only.AddFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "list every table on a terminal too, not only the worst 20")
	usage.AddVerboseFlag(cmd, &verbose)
	a.AddAsOfFlag(cmd)
	return cmd
}

// findStored returns the tables that pass a filter, and why any stack could not be read.
func (a *app) findStored(ctx context.Context, only *session.Filter) (tables []session.StoredTable, unread []string, err error) {
	sources, unread, err := a.Sources(ctx)
	if err == nil {
		tables, err = a.StoredTables(ctx, sources, only, a.Now())
	}
	return tables, unread, err
}

func (a *app) showTable(ctx context.Context, store *health.Store, name string, verbose bool) error {
	record, err := session.CurrentRecord(ctx, store, name)
	if err != nil {
		return err
	}
	if len(record.Claims) > 1 {
		a.Notef("%s", record.Failure.Message)
		tables, _, err := a.findStored(ctx, &session.Filter{Patterns: []string{name}})
		return cmp.Or(err, a.printStored(tables, true))
	}
	return a.printTable(session.StoredTable{Record: record, Standing: a.Standing(record, a.Now())}, verbose)
}

func (a *app) printTable(table session.StoredTable, verbose bool) error {
	if a.Format != screen.FormatText {
		return a.printStored([]session.StoredTable{table}, true)
	}
	return table.Text(a.Stdout, render.TextOptions{Style: a.Style(), Verbose: verbose})
}

// csvColumns are fields of the JSON. New ones go last, since spreadsheets refer to columns by place.
var csvColumns = strings.Fields(`schema_version table_name qualified_name location owner labels stack
	status severity remediation_action readable writable fresh expired stored_status dormant snoozes.until
	failure.kind failure.message findings.code findings.severity findings.summary
	audit_timestamp depth full_audited_at last_write table_type table_version metadata_table_status
	storage.total.bytes storage.total.files storage.partitions storage.live.bytes storage.retained.bytes storage.pinned.bytes
	storage.in_flight.bytes storage.cleanable.bytes storage.failed.bytes storage.foreign.bytes
	uncleaned_storage_mb uncleaned_files_count bloat_ratio_percent affected_partitions_count
	latest_clean_instant clean_age_hours commits_since_last_clean clean_sla_breached abandoned_inflights_count
	verified.bytes verified.unread_bytes
	performance.file_sizes.p10 performance.file_sizes.p50 performance.file_sizes.p90 performance.partition_skew
	performance.log_to_base_ratio performance.uncompacted_hours performance.write_amplification
	performance.commit_seconds performance.commit_trend performance.growth.bytes_per_day schema.column_count
	writes.row_count writes.next_due writes.rhythm.every_seconds writes.event_lag_seconds`)

func (a *app) printStored(tables []session.StoredTable, all bool) error {
	now := a.Now()
	var standings []render.Standing
	var records []any
	var err error
	for _, table := range tables {
		record := a.RecordJSON(table.Record, now)
		record.Stack = table.Stack
		standings, records = append(standings, table.Standing), append(records, record)
		if a.WantsJSON() && err == nil {
			err = a.PrintJSON(record)
		}
	}
	switch {
	case a.Format == screen.FormatCSV:
		return a.PrintCSV(csvColumns, records)
	case a.WantsJSON() || len(tables) == 0:
		return err
	case a.Format == screen.FormatPrometheus:
		return render.Prometheus(a.Stdout, standings)
	default:
		return a.PrintOverview(standings, now, all, tables[0].From.StatusCommand)
	}
}
