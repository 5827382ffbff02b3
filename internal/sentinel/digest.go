package sentinel

import (
	"cmp"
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
	// Heard holds an outlet and a digest's id for each delivery.
	Heard []string `json:"heard,omitempty"`
	// Done is only read. An earlier release set it in place of Heard once all were sent.
	Done bool `json:"done,omitempty"`
}

// deadAfterFailures in a row, an outlet is left until the next round. Fewer may be one owner's channel.
const deadAfterFailures = 3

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
// It reads no table of an owner whose digest has gone everywhere.
func (s *Service) sendWeek(ctx context.Context, round Round, key string, due time.Time, tables []config.Settings) error {
	week, _, err := digestFormat.Load(ctx, s.Items, key)
	if err != nil || week.Due.Equal(due) && week.Done {
		return err
	}
	owned := map[string][]config.Settings{}
	for _, table := range tables {
		owned[table.Owner] = append(owned[table.Owner], table)
	}
	courier, failuresInARow := s.courier(config.Settings{}), map[string]int{}
	var errs []error
	for _, owner := range slices.Sorted(maps.Keys(owned)) {
		digest := alert.Digest{Series: key + courier.Flags.Store + render.Time(due), Owner: owner}
		delivery := func(to alert.Outlet) string { return to.Name + " " + digest.ID() }
		owed := slices.DeleteFunc(courier.Outlets(), func(to alert.Outlet) bool {
			return to.Name == alert.Pager || failuresInARow[to.Name] == deadAfterFailures || slices.Contains(week.Heard, delivery(to))
		})
		if len(owed) == 0 {
			continue
		}
		established, err := s.review(ctx, &digest, owned[owner], due)
		// A table that cannot be read is waited for on the day itself, and then left out.
		if errs = append(errs, err); !established || err != nil && s.now().Sub(due) < render.Day {
			continue
		}
		message := digest.Message(courier.Flags, round.RequestID, s.now())
		for _, to := range owed {
			if err := to.Send(ctx, message); err != nil {
				errs = append(errs, err)
				failuresInARow[to.Name]++
				continue
			}
			failuresInARow[to.Name] = 0
			if week, err = s.noteDigest(ctx, key, due, delivery(to)); err != nil {
				return errors.Join(append(errs, err)...)
			}
		}
	}
	return errors.Join(errs...)
}

func (s *Service) noteDigest(ctx context.Context, key string, due time.Time, delivery string) (digestWeek, error) {
	ctx, cancel := bookkeeping(ctx)
	defer cancel()
	return digestFormat.Update(ctx, s.Items, key, s.now(), func(week *digestWeek, _ *kv.Write) error {
		if !week.Due.Equal(due) {
			*week = digestWeek{Due: due}
		}
		week.Heard = append(week.Heard, delivery)
		return nil
	})
}

// review adds one owner's tables to a digest, and reports whether any was watched before it was due.
func (s *Service) review(ctx context.Context, digest *alert.Digest, tables []config.Settings, due time.Time) (established bool, err error) {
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
	for i, review := range reviews {
		if errs[i] != nil {
			digest.Unread++
		} else if review != nil {
			digest.Tables, established = append(digest.Tables, *review), established || watched[i]
		}
	}
	return established, cmp.Or(errs...)
}
