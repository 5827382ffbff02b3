package dispatch

import (
	"context"
	"fmt"
	"time"

	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/kv"
)

// Records stores outcomes and announces them. An outcome is stored first and
// marked once it is published, so a crash repeats an announcement but never
// loses one.
type Records struct {
	Items kv.Backend
	// Announce publishes an outcome. Nil leaves it for the next caller that can.
	Announce func(context.Context, repair.Outcome) error
	// MaxAttempts is how often a repair may fail; 0 means DefaultMaxAttempts.
	MaxAttempts int
}

// Outcomes returns a table's newest outcomes, oldest first, given the key of its record.
func (r Records) Outcomes(ctx context.Context, table string) ([]repair.Outcome, error) {
	l, err := r.ledger(ctx, table)
	if err != nil {
		return nil, err
	}
	outcomes := make([]repair.Outcome, len(l.Outcomes))
	for i, e := range l.Outcomes {
		outcomes[i] = e.Outcome
	}
	return outcomes, nil
}

// Conclude stores an execution's outcome, unless it has one, and announces what is stored.
// If only the announcement fails, it returns the outcome beside the error.
func (r Records) Conclude(ctx context.Context, table, execution string, conclude func() repair.Outcome) (*repair.Outcome, error) {
	l, err := r.ledger(ctx, table)
	if err == nil && l.outcomeOf(execution) == nil {
		l, err = r.settle(ctx, conclude(), true)
	}
	if err != nil {
		return nil, err
	}
	return &l.outcomeOf(execution).Outcome, r.flush(ctx, l)
}

func (r Records) ledger(ctx context.Context, table string) (*ledger, error) {
	l, _, err := ledgerFormat.Load(ctx, r.Items, ledgerKey(table))
	return &l, err
}

func (r Records) change(ctx context.Context, table string, change func(*ledger) bool) (*ledger, error) {
	return update(ctx, ledgerFormat, r.Items, ledgerKey(table), time.Time{}, change)
}

func (r Records) settle(ctx context.Context, o repair.Outcome, announce bool) (*ledger, error) {
	limit := r.MaxAttempts
	if limit <= 0 {
		limit = DefaultMaxAttempts
	}
	return r.change(ctx, o.Key(), func(l *ledger) bool { return l.settle(o, limit, announce) })
}

// flush announces what is waiting in a ledger's outbox.
func (r Records) flush(ctx context.Context, l *ledger) error {
	for _, e := range l.Outcomes {
		if !e.Unannounced || r.Announce == nil {
			continue
		}
		if err := r.Announce(ctx, e.Outcome); err != nil {
			return fmt.Errorf("announce the outcome of %s: %w", e.Outcome.Execution, err)
		}
		_, err := r.change(ctx, e.Outcome.Key(), func(l *ledger) bool {
			stored := l.outcomeOf(e.Outcome.Execution)
			if stored != nil {
				stored.Unannounced = false
			}
			return stored != nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
