package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// A waiting gate looks again soon at first, then at this pace.
const (
	firstPoll   = 100 * time.Millisecond
	slowestPoll = 5 * time.Second
)

// gateFlags are the conditions of a gate.
type gateFlags struct {
	require      []string
	depth        report.Depth
	auditedAfter usage.ScheduledMoment

	writtenAfter, eventTimeAfter usage.ScheduledMoment
	partitions                   []string
	columns                      []string
}

func (g *gateFlags) add(cmd *cobra.Command) {
	usage.AddChoicesFlag(cmd, &g.require, "require", "ask only for these answers: readable, writable, fresh",
		string(health.Readable), string(health.Writable), string(health.Fresh))
	usage.AddChoiceFlag(cmd, &g.depth, "depth", "the least depth of audit that counts: timeline or full", report.DepthTimeline, report.DepthFull)
	cmd.Flags().Var(&g.auditedAfter, "audited-after", "ask for an audit that started after this `TIME`, or \"now\"")
	cmd.Flags().Var(&g.writtenAfter, "written-after", "ask for rows from a commit that completed after this `TIME`")
	cmd.Flags().StringArrayVar(&g.partitions, "partition", nil, "with --written-after, ask that of the partition at this `PATH`; repeatable")
	cmd.Flags().Var(&g.eventTimeAfter, "event-time-after", "ask for a committed row whose event time is after this `TIME`")
	cmd.Flags().StringArrayVar(&g.columns, "columns", nil, "ask for the columns in `LIST`, such as id,amount:long,address.city:string")
}

func (g *gateFlags) requirements() (health.Requirements, error) {
	need := health.Requirements{AuditedAfter: g.auditedAfter.Time, Full: g.depth == report.DepthFull}
	for _, question := range g.require {
		need.Answers = append(need.Answers, health.Question(question))
	}
	for _, partition := range g.partitions {
		switch partition = strings.Trim(partition, "/"); {
		case g.writtenAfter.IsZero():
			return need, usage.Errorf("--partition needs --written-after")
		case usage.Trim(partition) == "" || strings.Contains(partition, "://"):
			return need, usage.Errorf("--partition needs a folder inside the table, such as dt=2030-01-31")
		}
		need.Data = append(need.Data, health.PartitionWrittenAfter(partition, g.writtenAfter.Time))
	}
	if !g.writtenAfter.IsZero() && len(g.partitions) == 0 {
		need.Data = append(need.Data, health.WrittenAfter(g.writtenAfter.Time))
	}
	if !g.eventTimeAfter.IsZero() {
		need.Data = append(need.Data, health.EventTimeAfter(g.eventTimeAfter.Time))
	}
	if g.columns != nil {
		hasColumns, err := health.HasColumns(strings.Join(g.columns, ","))
		if err != nil {
			return need, usage.Errorf("--columns: %v", err)
		}
		need.Data = append(need.Data, hasColumns)
	}
	return need, nil
}

func newGateCommand(a *app) *cobra.Command {
	var conditions gateFlags
	var wait usage.Span
	cmd := &cobra.Command{
		Use:     "gate NAME...",
		GroupID: groupWatch,
		Short:   "Exit with 0 only if a pipeline may use the tables",
		Long: `Reads each table's stored record. The gate is open if every record is current,
is neither critical nor unknown, and meets the conditions that you give. What a
record does not know shuts the gate. With --require only those answers count in
place of the status, so a dashboard need not wait on a dead write that readers
ignore.

NAME is the table's name, its database.table, or its location. A TIME without a
zone is in UTC.

Exit codes:
  0  open
  1  shut: critical, unknown, expired, missing, or a condition is not met
  3  the store cannot be reached`,
		Example: `  hudi-sentinel gate orders --stack hudi-sentinel && dbt run
  hudi-sentinel gate orders customers --require readable,fresh
  hudi-sentinel gate orders --audited-after now --wait 20m
  hudi-sentinel gate orders --partition dt=2030-01-31 --written-after 2030-02-01 --wait 2h`,
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, names []string) error {
			need, err := conditions.requirements()
			switch {
			case len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return usage.Trim(name) == "" }):
				return usage.Errorf("gate needs a table's NAME")
			case wait.Duration > 0 && !a.AsOf.IsZero():
				return usage.Errorf("--wait needs a clock that moves, so it does not go with --as-of")
			case err != nil:
				return err
			}
			store, err := a.HealthStore(cmd.Context())
			if err != nil {
				return err
			}
			verdicts, err := a.awaitGates(cmd.Context(), store, names, need, wait.Duration)
			for i := 0; i < len(verdicts) && err == nil; i++ {
				if verdicts[i].RecordJSON == nil && !a.WantsJSON() {
					verdicts[i].Reason += usage.DidYouMean(names[i], session.StoredNames(cmd.Context(), store))
				}
				err = a.printGate(verdicts[i])
			}
			if err == nil && whyShut(verdicts) != "" {
				return usage.ExitVerdict
			}
			return err
		},
	}
	conditions.add(cmd)
	cmd.Flags().Var(&wait, "wait", "keep looking for this long, such as 20m, until the gate opens")
	a.AddAsOfFlag(cmd)
	return cmd
}

// gateVerdict is one look at one table. Without a record it has only its own fields.
type gateVerdict struct {
	TableName  string          `json:"table_name"`
	Open       bool            `json:"open"`
	Reason     string          `json:"reason"`
	Conditions health.Outcomes `json:"conditions"`
	*session.RecordJSON
}

func (a *app) lookAtGates(ctx context.Context, store *health.Store, names []string, need health.Requirements) ([]gateVerdict, error) {
	var verdicts []gateVerdict
	for _, name := range names {
		verdict := gateVerdict{TableName: name}
		switch record, err := session.CurrentRecord(ctx, store, name); {
		case errors.Is(err, health.ErrNoRecord) || errors.Is(err, health.ErrAmbiguous):
			verdict.Conditions = health.Outcomes{{Condition: "health", Found: fmt.Sprintf("%v in %s", err, a.StoreName())}}
		case err != nil:
			return nil, err
		default:
			now := a.Now()
			verdict = gateVerdict{TableName: record.TableName, Conditions: health.Judge(record, need, now), RecordJSON: a.RecordJSON(record, now)}
		}
		verdict.Open, verdict.Reason = verdict.Conditions.Open(), verdict.Conditions.String()
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

// whyShut gives the reason of the first table that is shut, or "".
func whyShut(verdicts []gateVerdict) string {
	switch at := slices.IndexFunc(verdicts, func(v gateVerdict) bool { return !v.Open }); {
	case at < 0:
		return ""
	case len(verdicts) == 1:
		return verdicts[at].Reason
	default:
		return verdicts[at].TableName + ": " + verdicts[at].Reason
	}
}

// awaitGates returns the first look that finds all tables open together, or the
// one at the deadline. A store that fails in between gets another chance.
func (a *app) awaitGates(ctx context.Context, store *health.Store, names []string, need health.Requirements, wait time.Duration) ([]gateVerdict, error) {
	var deadline time.Time
	told := ""
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		verdicts, err := a.lookAtGates(ctx, store, names, need)
		now := time.Now()
		if deadline.IsZero() { // a slow first look must not use up the wait
			deadline = now.Add(wait)
		}
		reason, left := whyShut(verdicts), deadline.Sub(now)
		if err != nil {
			reason = err.Error()
		}
		if reason == "" || left <= 0 || ctx.Err() != nil {
			return verdicts, err
		}
		if reason != told {
			told = reason
			a.Notef("Waiting until %s: %s", render.Time(deadline), told)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(min(pause, left)):
		}
	}
}

func (a *app) printGate(verdict gateVerdict) error {
	if a.WantsJSON() {
		return a.PrintJSON(verdict)
	}
	label := a.Style().Severity(report.SeverityCritical, "SHUT")
	if verdict.Open {
		label = a.Style().Severity(report.SeverityOK, "OPEN")
	}
	_, err := fmt.Fprintf(a.Stdout, "%s  %s\n", label, render.Plain(verdict.TableName+": "+verdict.Reason))
	return err
}
