package sentinel

import (
	"context"
	"errors"
	"fmt"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/report"
)

// settle does whatever the stored state still owes. It runs after a skipped job
// too, which may be the second delivery of one that died halfway. One step's
// failure does not hold up the others.
func (p *Pipeline) settle(ctx context.Context, job Job, state health.State, result *Result) error {
	return errors.Join(
		p.announce(ctx, job, state, result),
		p.queueFull(ctx, job, state, result),
		p.startRepair(ctx, job, state, result),
	)
}

func (p *Pipeline) announce(ctx context.Context, job Job, state health.State, result *Result) error {
	courier := p.courier(job.Settings)
	var tableErr error
	if courier.Owes(state) {
		var sent []alert.Message
		sent, tableErr = courier.Deliver(ctx, state.Location)
		result.Alerts = append(result.Alerts, sent...)
	}
	waiting, fleetErr := p.fleet().Review(ctx, p.policy(job))
	if waiting && fleetErr == nil {
		var sent []alert.Message
		sent, fleetErr = p.courier(config.Settings{}).DeliverOutages(ctx)
		result.Alerts = append(result.Alerts, sent...)
	}
	if err := errors.Join(tableErr, fleetErr); err != nil {
		return fmt.Errorf("an alert is stored and not yet published: %w", err)
	}
	return nil
}

func (p *Pipeline) queueFull(ctx context.Context, job Job, state health.State, result *Result) error {
	asked := state.FollowUp.Asked
	if p.Enqueue == nil || asked.IsZero() || state.FollowUp.Queued || answered(state) {
		return nil
	}
	if err := p.Enqueue(ctx, Job{Settings: job.Settings, Depth: report.DepthFull, EventTime: asked}); err != nil {
		return fmt.Errorf("queue a full audit: %w", err)
	}
	result.FullQueued = true
	_, err := p.Store.Update(ctx, state.Location, p.now(), func(s *health.State) (bool, error) {
		same := s.FollowUp.Asked.Equal(asked) && !s.FollowUp.Queued
		s.FollowUp.Queued = true
		return same, nil
	})
	return err
}

// startRepair asks for the repair that the stored verdict calls for. Every run
// asks again, so a crash loses none; the Starter knows what it has started.
func (p *Pipeline) startRepair(ctx context.Context, job Job, state health.State, result *Result) error {
	if p.Starter == nil || job.Settings.LastGood || state.Retired != nil || state.Merged.Status == report.StatusDamaged {
		return nil
	}
	// One that rests, or is left to a person, must not hold up the next.
	for _, plan := range repair.Due(state.Verdict(), job.Settings) {
		started, err := p.Starter.Start(ctx, plan.Of(state.Location))
		if result.Execution = started.Execution; err != nil {
			return fmt.Errorf("start a repair (%s): %w", plan.Operation, err)
		}
		if started.Execution != "" {
			break
		}
	}
	return nil
}
