package cli

import (
	"context"
	"errors"
	"fmt"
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

func newGateCommand(a *app) *cobra.Command {
	var require []string
	var wait usage.Span
	var auditedAfter usage.Moment
	cmd := &cobra.Command{
		Use:     "gate NAME",
		GroupID: groupWatch,
		Short:   "Exit with 0 only if a pipeline may use the table",
		Long: `Reads one table's stored record. The gate is open if the record is current and
neither critical nor unknown. With --require only those answers count, so a
dashboard need not wait on a dead write that readers ignore.

NAME is the table's name, its database.table, or its location.

Exit codes:
  0  open
  1  shut: critical, unknown, expired, missing, or a required answer is not yes
  3  the store cannot be reached`,
		Example: `  hudi-sentinel gate orders --stack hudi-sentinel && dbt run
  hudi-sentinel gate orders --require readable,fresh
  hudi-sentinel gate orders --audited-after now --wait 20m`,
		Args:              usage.OneArg("a table's NAME"),
		ValidArgsFunction: a.CompleteTableName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if wait.Duration > 0 && !a.AsOf.IsZero() {
				return usage.Errorf("--wait needs a clock that moves, so it does not go with --as-of")
			}
			need := health.Requirements{AuditedAfter: auditedAfter.Time}
			for _, question := range require {
				need.Answers = append(need.Answers, health.Question(question))
			}
			store, err := a.HealthStore(cmd.Context())
			if err != nil {
				return err
			}
			verdict, err := a.awaitGate(cmd.Context(), store, args[0], need, wait.Duration)
			if err != nil {
				return err
			}
			if verdict.RecordJSON == nil && !a.WantsJSON() {
				verdict.Reason += usage.DidYouMean(args[0], session.StoredNames(cmd.Context(), store))
			}
			return a.printGate(verdict)
		},
	}
	usage.AddChoicesFlag(cmd, &require, "require", "ask only for these answers: readable, writable, fresh",
		string(health.Readable), string(health.Writable), string(health.Fresh))
	cmd.Flags().Var(&wait, "wait", "keep looking for this long, such as 20m, until the gate opens")
	cmd.Flags().Var(&auditedAfter, "audited-after", "ask for an audit that started after this `TIME`, or \"now\"")
	a.AddAsOfFlag(cmd)
	return cmd
}

// gateVerdict is one look at the gate. Without a record it has only its own fields.
type gateVerdict struct {
	TableName string `json:"table_name"`
	Open      bool   `json:"open"`
	Reason    string `json:"reason"`
	*session.RecordJSON
}

func (a *app) lookAtGate(ctx context.Context, store *health.Store, name string, need health.Requirements) (gateVerdict, error) {
	record, err := session.CurrentRecord(ctx, store, name)
	if errors.Is(err, health.ErrNoRecord) || errors.Is(err, health.ErrAmbiguous) {
		return gateVerdict{TableName: name, Reason: fmt.Sprintf("%v in %s", err, a.StoreName())}, nil
	}
	if err != nil {
		return gateVerdict{}, err
	}
	now := a.Now()
	verdict := gateVerdict{TableName: record.TableName, RecordJSON: a.RecordJSON(record, now)}
	if shut := health.Gate(record, need, now); shut != nil {
		verdict.Reason = shut.Error()
	} else {
		verdict.Open = true
		verdict.Reason = fmt.Sprintf("%s, audited %s", record.Status, render.Ago(record.AuditTimestamp, now))
		for _, question := range need.Answers {
			verdict.Reason += ", " + string(question)
		}
	}
	return verdict, nil
}

// awaitGate returns the first look that finds the gate open, or the one at the
// deadline. A store that fails in between gets another chance.
func (a *app) awaitGate(ctx context.Context, store *health.Store, name string, need health.Requirements, wait time.Duration) (gateVerdict, error) {
	deadline := time.Now().Add(wait)
	told := ""
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		verdict, err := a.lookAtGate(ctx, store, name, need)
		left := time.Until(deadline)
		if verdict.Open || left <= 0 || ctx.Err() != nil {
			return verdict, err
		}
		if err != nil {
			verdict.Reason = err.Error()
		}
		if verdict.Reason != told {
			told = verdict.Reason
			a.Notef("Waiting until %s: %s", render.Time(deadline), told)
		}
		select {
		case <-ctx.Done():
			return gateVerdict{}, ctx.Err()
		case <-time.After(min(pause, left)):
		}
	}
}

func (a *app) printGate(verdict gateVerdict) error {
	label, code := a.Style().Severity(report.SeverityCritical, "SHUT"), error(usage.ExitVerdict)
	if verdict.Open {
		label, code = a.Style().Severity(report.SeverityOK, "OPEN"), nil
	}
	var err error
	if a.WantsJSON() {
		err = a.PrintJSON(verdict)
	} else {
		_, err = fmt.Fprintf(a.Stdout, "%s  %s\n", label, render.Plain(verdict.TableName+": "+verdict.Reason))
	}
	if err != nil {
		return err
	}
	return code
}
