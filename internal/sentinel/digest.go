package sentinel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/render"
)

// digestWeek is how far the digests of one config and weekday have got.
type digestWeek struct {
	FormatVersion int       `json:"format_version"`
	Due           time.Time `json:"due"`
	Done          bool      `json:"done"`
	// Heard holds an outlet and a digest's id for each delivery, until all are done.
	Heard []string `json:"heard,omitempty"`
}

// A damaged item costs only a repeated digest.
var digestFormat = kv.Format[digestWeek]{Version: 1, Encoding: kv.Packed, Disposable: true, Stamp: func(w *digestWeek) *int { return &w.FormatVersion }}

// SendDigests sends each owner the weekly digest that is due for a round's tables, and
// leaves what fails to the next round. A quick round sends none, since it may run
// beside a full one.
func (s *Service) SendDigests(ctx context.Context, round Round, tables []config.Settings) (err error) {
	if round.Silent || round.Quick || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	now := s.now()
	for daysAgo := range 7 {
		due := now.UTC().Truncate(render.Day).AddDate(0, 0, -daysAgo)
		weekday := strings.ToLower(due.Weekday().String())
		wanting := slices.DeleteFunc(slices.Clone(tables), func(t config.Settings) bool { return t.WeeklyDigest != weekday })
		if len(wanting) > 0 {
			err = errors.Join(err, s.sendWeek(ctx, round, strings.TrimSuffix("digest#"+weekday+"#"+round.Config, "#"), due, wanting))
		}
	}
	if err != nil {
		return fmt.Errorf("send the weekly digest: %w", err)
	}
	return nil
}

// sendWeek publishes before it stores, so a crash repeats one digest and loses none.
func (s *Service) sendWeek(ctx context.Context, round Round, key string, due time.Time, tables []config.Settings) error {
	week, _, err := digestFormat.Load(ctx, s.Items, key)
	if err != nil || week.Due.Equal(due) && week.Done {
		return err
	}
	if !week.Due.Equal(due) {
		week = digestWeek{Due: due}
	}
	save := func() error {
		ctx, cancel := bookkeeping(ctx)
		defer cancel()
		_, err := digestFormat.Update(ctx, s.Items, key, s.now(), func(stored *digestWeek, _ *kv.Write) error {
			*stored = week
			return nil
		})
		return err
	}
	owned, err := s.reviewByOwner(ctx, tables, due)
	if err != nil {
		return err
	}
	courier, failed := s.courier(config.Settings{}), map[string]error{}
	for _, owner := range slices.Sorted(maps.Keys(owned)) {
		digest := alert.Digest{Series: key + courier.Flags.Store + render.Time(due), Owner: owner, Tables: owned[owner]}
		for _, outlet := range courier.Outlets() {
			delivery := outlet.Name + " " + digest.ID()
			if outlet.Name == alert.Pager || failed[outlet.Name] != nil || slices.Contains(week.Heard, delivery) {
				continue
			}
			if failed[outlet.Name] = outlet.Send(ctx, digest.Message(courier.Flags, round.RequestID, s.now())); failed[outlet.Name] == nil {
				week.Heard = append(week.Heard, delivery)
				if err := save(); err != nil {
					return err
				}
			}
		}
	}
	if err := errors.Join(slices.Collect(maps.Values(failed))...); err != nil {
		return err
	}
	week.Done, week.Heard = true, nil
	return save()
}

// reviewByOwner leaves out the owners whose tables all came under watch after the digest was due.
func (s *Service) reviewByOwner(ctx context.Context, tables []config.Settings, due time.Time) (map[string][]render.Reviewed, error) {
	now := s.now()
	reviews, watched, errs := make([]*render.Reviewed, len(tables)), make([]bool, len(tables)), make([]error, len(tables))
	eachOf(tables, func(i int) {
		var state health.State
		if state, errs[i] = s.Store.LoadAt(ctx, tables[i].Location, tables[i].EndpointURL); errs[i] != nil || !state.Exists() || state.Retired != nil {
			return
		}
		reviews[i], watched[i] = &render.Reviewed{Standing: state.Record().Standing(now)}, state.FirstAudit.Before(due)
		reviews[i].History, errs[i] = s.Store.Moments(ctx, state.Location, now.Add(-render.ReviewedHistory), now)
	})
	owned, established := map[string][]render.Reviewed{}, map[string]bool{}
	for i, review := range reviews {
		if errs[i] != nil {
			return nil, errs[i]
		}
		if review != nil {
			owned[review.Owner], established[review.Owner] = append(owned[review.Owner], *review), established[review.Owner] || watched[i]
		}
	}
	maps.DeleteFunc(owned, func(owner string, _ []render.Reviewed) bool { return !established[owner] })
	return owned, nil
}
