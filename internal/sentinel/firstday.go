package sentinel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
)

// admit reports whether a round brings new tables under watch. If they are many,
// what is already wrong with them reaches people as one summary.
func (s *Service) admit(ctx context.Context, round Round, tables []storage.Location, stored directory) (bool, error) {
	newcomers := slices.DeleteFunc(slices.Clone(tables), func(table storage.Location) bool { return stored[table].Location != "" })
	if round.Silent || len(newcomers) < alert.IntakeTables {
		return len(newcomers) > 0, nil
	}
	return true, s.fleet().OpenIntake(ctx, s.now())
}

// reviewIntake sends the summary of an earlier round, once every table has had a
// full audit. Only the stack needs that, since it does not wait for its audits.
func (s *Service) reviewIntake(ctx context.Context, round Round, arrivals bool) error {
	if !s.Deployed {
		return nil
	}
	return s.summarise(ctx, round, func(state health.State) bool { return state.Full.Report != nil && !arrivals })
}

// FinishRound sends the summary of a round whose audits have all been run, if it has one.
func (s *Service) FinishRound(ctx context.Context, round Round) error {
	if round.Silent || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return s.summarise(ctx, round, func(health.State) bool { return true })
}

func (s *Service) summarise(ctx context.Context, round Round, done func(health.State) bool) error {
	closed, err := s.fleet().CloseIntake(ctx, done, round.RequestID, s.now())
	if closed {
		_, deliverErr := s.courier(config.Settings{}).DeliverOutages(ctx)
		err = errors.Join(err, deliverErr)
	}
	if err != nil {
		return fmt.Errorf("sum up what is wrong with the new tables: %w", err)
	}
	return nil
}
