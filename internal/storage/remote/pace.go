package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"hudi-sentinel/internal/storage"
)

const (
	// unlimitedRate stands in for "no limit" once the server has asked for less.
	unlimitedRate = 2000
	// paceInterval spaces changes of rate: the requests in flight all report the same SlowDown.
	paceInterval = 500 * time.Millisecond
)

const (
	maxAttempts = 6 // over at least 1.5 seconds, which outlasts a burst of errors
	// MaxSlowDownAttempts is the most tries that any request gets.
	MaxSlowDownAttempts = 10
)

// Backoff returns the pause after a failed attempt, or err if that was the last.
// It is patient with a busy server and gives up soon on a broken one.
func Backoff(attempt int, err error, slowDown bool) (time.Duration, error) {
	if attempt >= MaxSlowDownAttempts || attempt >= maxAttempts && !slowDown || attempt > 1 && errors.Is(err, storage.ErrStalled) {
		return 0, err
	}
	ceiling := min(50*time.Millisecond<<attempt, 10*time.Second)
	return ceiling/2 + rand.N(ceiling/2), nil //nolint:gosec // jitter
}

// Pacer limits a rate of requests. Each request to slow down halves the rate, which then recovers gradually.
type Pacer struct {
	limiter    *rate.Limiter
	ceiling    rate.Limit
	isSlowDown func(error) bool

	mu              sync.Mutex
	slowed, changed time.Time
}

// NewPacer allows perSecond requests a second, in bursts of a tenth of that. Zero means no limit.
func NewPacer(perSecond float64, isSlowDown func(error) bool) *Pacer {
	ceiling := rate.Inf
	if perSecond > 0 && perSecond < 1e9 {
		ceiling = rate.Limit(perSecond)
	}
	return &Pacer{isSlowDown: isSlowDown, limiter: rate.NewLimiter(ceiling, burst(ceiling)), ceiling: ceiling}
}

func burst(limit rate.Limit) int { return int(max(1, min(limit, unlimitedRate)/10)) }

// Attempt sends one request when its turn has come.
func (p *Pacer) Attempt(ctx context.Context, send func(context.Context) error) error {
	// Not Limiter.Wait, which fails ahead of a deadline with an error that is not the context's.
	reservation := p.limiter.Reserve()
	if delay := reservation.Delay(); delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			reservation.Cancel()
			return ctx.Err()
		}
	}
	err := send(ctx)
	p.adjust(time.Now(), err)
	return err
}

func (p *Pacer) adjust(now time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	limit := p.limiter.Limit()
	switch {
	case p.isSlowDown(err) && now.Sub(p.slowed) >= paceInterval:
		limit, p.slowed = max(min(limit, unlimitedRate)/2, min(p.ceiling, 1)), now
	case err == nil && limit < p.ceiling && now.Sub(p.changed) >= paceInterval:
		limit = min(limit*1.1+1, p.ceiling)
	default:
		return
	}
	p.changed = now
	p.limiter.SetLimitAt(now, limit)
	p.limiter.SetBurstAt(now, burst(limit))
}
