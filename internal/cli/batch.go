package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
)

const (
	defaultMemoryMB = 4096
	leastMemoryMB   = 16
	// fullReports is how many tables are shown in full before they become a list.
	fullReports = 10
	failNever   = report.Severity("never")
)

// batch is what audit and run share: how to go through many tables, print their
// reports and choose the exit code.
type batch struct {
	depth    report.Depth
	failOn   report.Severity
	parallel int
	memoryMB int64
	timeout  span
	verbose  bool
	brief    bool
}

func (b *batch) addFlags(cmd *cobra.Command) {
	addChoiceFlag(cmd, &b.depth, "depth", "full, or timeline to read only .hoodie", report.DepthFull, report.DepthTimeline)
	addChoiceFlag(cmd, &b.failOn, "fail-on", "exit with 1 from this verdict on: critical, warning or never",
		report.SeverityCritical, report.SeverityWarning, failNever)
	cmd.Flags().IntVar(&b.parallel, "parallel", 4, "audit `N` tables at a time")
	cmd.Flags().Int64Var(&b.memoryMB, "max-memory-mb", defaultMemoryMB, "stay within `N` MiB; a table that needs more is UNKNOWN")
	cmd.Flags().Var(&b.timeout, "timeout", "give each audit this long, such as 10m; past it the table is UNKNOWN")
	cmd.Flags().BoolVar(&b.brief, "brief", false, "show one line for each table, worst first")
	addVerboseFlag(cmd, &b.verbose)
	cmd.MarkFlagsMutuallyExclusive("brief", "verbose")
}

func (b *batch) check() error {
	switch {
	case b.parallel < 1 || b.parallel > 256:
		return usagef("--parallel is from 1 to 256")
	case b.memoryMB < leastMemoryMB || b.memoryMB > 1<<30:
		return usagef("--max-memory-mb is from %d to %d", leastMemoryMB, 1<<30)
	}
	return nil
}

func (b *batch) memoryPerAudit(tables int) int64 {
	return sentinel.LimitMemory(b.memoryMB, min(b.parallel, tables))
}

// limitRemedies name the flags behind the limits. The audit's own speak of the Lambda.
var limitRemedies = map[report.FailureKind]string{
	report.FailureMemoryLimit: "Audit it again with a higher --max-memory-mb, or by itself: tables audited together share that limit.",
	report.FailureTimeLimit:   "Audit it again at full depth with a longer --timeout, or a higher --max-requests-per-second.",
}

// job is the audit of one table, whose --timeout starts now.
func (b *batch) job(table config.Settings) sentinel.Job {
	job := sentinel.Job{Settings: table, Depth: b.depth}
	if b.timeout.Duration > 0 {
		job.Deadline = time.Now().Add(b.timeout.Duration)
	}
	return job
}

// outcome is one table's part in a batch. err is a failure beside the audit's own.
type outcome struct {
	render.Standing
	err error
}

// eachTable starts work on each table and returns its outcomes in the tables'
// order. Those that an interrupt kept from starting are nil.
func (b *batch) eachTable(ctx context.Context, tables []config.Settings, work func(table int) outcome) []chan *outcome {
	outcomes := make([]chan *outcome, len(tables))
	for i := range outcomes {
		outcomes[i] = make(chan *outcome, 1)
	}
	go func() {
		var workers errgroup.Group
		workers.SetLimit(b.parallel)
		for i := range tables {
			workers.Go(func() error {
				defer close(outcomes[i])
				if ctx.Err() == nil {
					outcomes[i] <- new(work(i))
				}
				return nil
			})
		}
	}()
	return outcomes
}

// runBatch does the work for every table, prints the reports as they come, and
// returns the exit code.
func (a *app) runBatch(ctx context.Context, b *batch, tables []config.Settings, shown *progress,
	work func(table int) outcome, command showCommand,
) error {
	asList := a.format == formatText && (b.brief || len(tables) > fullReports && !b.verbose)
	var done []render.Standing
	var printErr error
	code := exitDone
	for _, next := range b.eachTable(ctx, tables, func(table int) outcome {
		defer shown.finishOne()
		return work(table)
	}) {
		result := <-next
		if result == nil {
			continue
		}
		if failure := result.Report.Failure; failure != nil && limitRemedies[failure.Kind] != "" {
			result.Report.Failure = &report.Failure{Kind: failure.Kind, Message: failure.Message, Remedy: limitRemedies[failure.Kind]}
		}
		code = max(code, b.exitCode(result.Report))
		shown.aside(func() {
			if !asList {
				printErr = cmp.Or(printErr, a.printReport(result.Standing, len(done) > 0, b.verbose))
			}
			if result.err != nil && ctx.Err() == nil {
				a.notef("hudi-sentinel: %s: %v", result.Report.TableName, result.err)
				code = exitFailed
			}
		})
		done = append(done, result.Standing)
	}
	shown.stop()
	if err := cmp.Or(printErr, a.printBatchEnd(done, asList, command), ctx.Err()); err != nil {
		return err
	}
	return code
}

// exitCode is 3 for an audit that did not finish, unless it had found the table
// critical by then and that is to fail the command.
func (b *batch) exitCode(r report.Report) exitCode {
	switch {
	case r.Status == report.StatusUnknown:
		return exitFailed
	case b.failOn != failNever && r.Severity.Rank() >= b.failOn.Rank():
		return exitVerdict
	case r.Failure != nil:
		return exitFailed
	default:
		return exitDone
	}
}

func (a *app) printReport(table render.Standing, follows, verbose bool) error {
	switch a.format {
	case formatJSON:
		return a.printJSON(table.Report)
	case formatPrometheus:
		return nil // a gauge's samples go together, so they wait for the end
	}
	if follows {
		fmt.Fprint(a.Stdout, "\n----\n\n")
	}
	return table.Text(a.Stdout, render.TextOptions{Style: a.style(), Verbose: verbose})
}

func (a *app) printBatchEnd(tables []render.Standing, asList bool, command showCommand) error {
	switch {
	case a.format == formatPrometheus:
		return render.Prometheus(a.Stdout, tables)
	case asList && len(tables) > 0:
		return a.printOverview(slices.SortedFunc(slices.Values(tables), render.WorstFirst), a.now(), false, command)
	case a.format == formatText && len(tables) > 1:
		a.notef("")
		a.notef("%s", tallyLine(render.Style{}, tables))
	}
	return nil
}
