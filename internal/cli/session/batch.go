package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/memory"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
)

const (
	DefaultMemoryMB = 4096
	leastMemoryMB   = 16
	// fullReports is how many tables are shown in full before they become a list.
	fullReports = 10
	failNever   = report.Severity("never")
)

// Batch is what audit and run share: how to go through many tables, print their
// reports and choose the exit code.
type Batch struct {
	Depth report.Depth
	// Verify is set if contents are to be read too.
	Verify   *audit.Verify
	failOn   report.Severity
	parallel int
	memoryMB int64
	timeout  usage.Span
	verbose  bool
	brief    bool
}

func (b *Batch) AddFlags(cmd *cobra.Command) {
	usage.AddChoiceFlag(cmd, &b.Depth, "depth", "full, or timeline to read only .hoodie", report.DepthFull, report.DepthTimeline)
	usage.AddChoiceFlag(cmd, &b.failOn, "fail-on", "exit with 1 from this verdict on: critical, warning or never",
		report.SeverityCritical, report.SeverityWarning, failNever)
	cmd.Flags().IntVar(&b.parallel, "parallel", 4, "audit `N` tables at a time")
	cmd.Flags().Int64Var(&b.memoryMB, "max-memory-mb", DefaultMemoryMB, "stay within `N` MiB; a table that needs more is UNKNOWN")
	cmd.Flags().Var(&b.timeout, "timeout", "give each audit this long, such as 10m; past it the table is UNKNOWN")
	cmd.Flags().BoolVar(&b.brief, "brief", false, "show one line for each table, worst first")
	usage.AddVerboseFlag(cmd, &b.verbose)
	cmd.MarkFlagsMutuallyExclusive("brief", "verbose")
}

func (b *Batch) Check() error {
	switch {
	case b.parallel < 1 || b.parallel > 256:
		return usage.Errorf("--parallel is from 1 to 256")
	case b.memoryMB < leastMemoryMB || b.memoryMB > 1<<30:
		return usage.Errorf("--max-memory-mb is from %d to %d", leastMemoryMB, 1<<30)
	}
	return nil
}

// LimitMemory applies --max-memory-mb, and returns what one listing may take.
func (b *Batch) LimitMemory() int64 { return memory.Limit(b.memoryMB) }

// limitRemedies name the flags behind the limits. The audit's own speak of the Lambda.
var limitRemedies = map[report.FailureKind]string{
	report.FailureMemoryLimit: "Audit it again with a higher --max-memory-mb.",
	report.FailureTimeLimit:   "Audit it again at full depth with a longer --timeout, or a higher --max-requests-per-second.",
}

// Job is the audit of one table, whose --timeout starts now.
func (b *Batch) Job(table config.Settings) sentinel.Job {
	job := sentinel.Job{Settings: table, Depth: b.Depth}
	if b.timeout.Duration > 0 {
		job.Deadline = time.Now().Add(b.timeout.Duration)
	}
	return job
}

// Outcome is one table's part in a batch. Err is a failure beside the audit's own.
type Outcome struct {
	render.Standing
	Err error
}

// eachTable starts work on each table and returns its outcomes in the tables'
// order. Those that an interrupt kept from starting are nil.
func (b *Batch) eachTable(ctx context.Context, tables []config.Settings, work func(table int) Outcome) []chan *Outcome {
	outcomes := make([]chan *Outcome, len(tables))
	for i := range outcomes {
		outcomes[i] = make(chan *Outcome, 1)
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

// RunBatch does the work for every table, prints the reports as they come, and
// returns the exit code.
func (s *Session) RunBatch(ctx context.Context, b *Batch, tables []config.Settings, shown *screen.Progress,
	work func(table int) Outcome, command screen.ShowCommand,
) error {
	asList := s.Format == screen.FormatText && (b.brief || len(tables) > fullReports && !b.verbose)
	var done []render.Standing
	var printErr error
	code := usage.ExitDone
	for _, next := range b.eachTable(ctx, tables, func(table int) Outcome {
		defer shown.FinishOne()
		return work(table)
	}) {
		result := <-next
		if result == nil {
			continue
		}
		if failure := result.Report.Failure; failure != nil && limitRemedies[failure.Kind] != "" {
			result.Report.Failure = &report.Failure{Kind: failure.Kind, Message: failure.Message, Remedy: limitRemedies[failure.Kind]}
		}
		code = max(code, b.ExitCode(result.Report))
		shown.Aside(func() {
			if !asList {
				printErr = cmp.Or(printErr, s.printReport(result.Standing, len(done) > 0, b.verbose))
			}
			if result.Err != nil && ctx.Err() == nil {
				s.Notef("hudi-sentinel: %s: %v", result.Report.TableName, result.Err)
				code = usage.ExitFailed
			}
		})
		done = append(done, result.Standing)
	}
	shown.Stop()
	if err := cmp.Or(printErr, s.printBatchEnd(done, asList, command), ctx.Err()); err != nil {
		return err
	}
	return code
}

// ExitCode is 3 for an audit that did not finish, unless it had found the table
// critical by then and that is to fail the command.
func (b *Batch) ExitCode(r report.Report) usage.ExitCode {
	switch {
	case r.Status == report.StatusUnknown:
		return usage.ExitFailed
	case b.failOn != failNever && r.Severity.Rank() >= b.failOn.Rank():
		return usage.ExitVerdict
	case r.Failure != nil:
		return usage.ExitFailed
	default:
		return usage.ExitDone
	}
}

func (s *Session) printReport(table render.Standing, follows, verbose bool) error {
	switch s.Format {
	case screen.FormatJSON:
		return s.PrintJSON(table.Report)
	case screen.FormatPrometheus:
		return nil // a gauge's samples go together, so they wait for the end
	}
	if follows {
		fmt.Fprint(s.Stdout, "\n----\n\n")
	}
	return table.Text(s.Stdout, render.TextOptions{Style: s.Style(), Verbose: verbose})
}

func (s *Session) printBatchEnd(tables []render.Standing, asList bool, command screen.ShowCommand) error {
	switch {
	case s.Format == screen.FormatPrometheus:
		return render.Prometheus(s.Stdout, tables)
	case asList && len(tables) > 0:
		return s.PrintOverview(slices.SortedFunc(slices.Values(tables), render.WorstFirst), s.Now(), false, command)
	case s.Format == screen.FormatText && len(tables) > 1:
		s.Notef("")
		s.Notef("%s", screen.TallyLine(render.Style{}, tables))
	}
	return nil
}

// AuditAll audits tables and prints their reports. A location that was typed gets
// a hint if it holds none.
func (s *Session) AuditAll(ctx context.Context, b *Batch, cfg *config.Config, tables []config.Settings, typed bool) error {
	service := s.Reader()
	service.MaxMemoryBytes = b.LimitMemory()
	shown := s.StartProgress(len(tables))
	return s.RunBatch(ctx, b, tables, shown, func(i int) Outcome {
		job := b.Job(tables[i])
		job.Progress = shown.Listed(i)
		if b.Verify != nil {
			job.Verify = &audit.Verify{Part: b.Verify.Part, Parts: b.Verify.Parts, Progress: shown.Verified(i)}
		}
		r := service.Audit(ctx, job)
		if typed {
			s.SuggestTables(ctx, cfg, tables[i].Location, &r)
		}
		return Outcome{Standing: render.Standing{Report: r, Owner: tables[i].Owner, Flags: s.Carried}}
	}, s.auditCommand)
}
