package sentinel

import (
	"context"
	"errors"
	"fmt"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
)

// AnnounceRetired publishes what retired tables still owe: their stored alerts,
// and the end of any that is open. No job would, since none is scheduled for them.
func (p *Pipeline) AnnounceRetired(ctx context.Context, requestID string) error {
	ctx, cancel := bookkeeping(ctx)
	defer cancel()
	states, err := p.Store.Unsettled(ctx)
	errs, courier := []error{err}, p.courier(config.Settings{})
	for _, state := range states {
		_, err := p.Store.Update(ctx, state.Location, p.now(), func(s *health.State) (bool, error) {
			return courier.CloseRetired(s, requestID), nil
		})
		if err == nil {
			_, err = courier.Deliver(ctx, state.Location)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("close the alert of the retired table %s: %w", state.Location, err))
		}
	}
	return errors.Join(errs...)
}
