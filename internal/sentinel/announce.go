package sentinel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

const (
	faultsKey   = "fleet#faults"
	remindAfter = 24 * time.Hour
	// maxCauses bounds the item. Beyond it, new causes wait for the reminder.
	maxCauses = 1000
)

// told is the stored item: the faults that people have heard of, by outlet and topic.
type told struct {
	FormatVersion int                  `json:"format_version"`
	Open          map[string]toldFault `json:"open"`
}

// A damaged item costs only a repeated alert.
var toldFormat = kv.Format[told]{Version: 1, Encoding: kv.Packed, Disposable: true, Stamp: func(t *told) *int { return &t.FormatVersion }}

type toldFault struct {
	At     time.Time `json:"at"`
	Causes []string  `json:"causes"`            // digests
	OwnKey bool      `json:"own_key,omitempty"` // as in health.Pager
}

// announceFaults alerts when a fault opens, gains a cause, is due a reminder or ends. It
// publishes before it stores, so a crash repeats an alert and never loses one. Only
// a critical fault pages.
func (s *Service) announceFaults(ctx context.Context, round Round, faults ...fault) error {
	now := s.now()
	// If the item cannot be read, open faults are announced all the same.
	state, _, loadErr := toldFormat.Load(ctx, s.Items, faultsKey)
	errs, heard := []error{loadErr}, map[string]toldFault{}
	courier := s.courier(config.Settings{})
	for _, f := range faults {
		topic := strings.TrimSpace(f.topic + " " + round.Config)
		f.opened.NextStep = strings.ReplaceAll(f.opened.NextStep, checkCommand, "`hudi-sentinel discover"+courier.Flags.Lake+courier.Flags.Store+"`")
		for _, outlet := range courier.Outlets() {
			key, f := topic, f
			if outlet.Name != alert.Topic {
				key = outlet.Name + ": " + topic
			}
			if outlet.Name == alert.Pager && f.opened.Severity != report.SeverityCritical {
				f.causes = nil
			}
			notice, after := state.Open[key].next(f, now)
			if notice == nil {
				continue
			}
			notice.RequestID, notice.At, notice.Incident = round.RequestID, now, topic+courier.Flags.Store
			m := notice.Message()
			m.OwnKey = state.Open[key].OwnKey || state.Open[key].Causes == nil
			after.OwnKey = m.OwnKey
			if m.Page = alert.Trigger; after.Causes == nil {
				m.Page = alert.Resolve
			}
			if err := outlet.Send(ctx, m); err != nil {
				errs = append(errs, fmt.Errorf("publish %s: %w", notice.Event, err))
				continue
			}
			heard[key] = after
		}
	}
	if len(heard) > 0 && loadErr == nil {
		_, err := toldFormat.Update(ctx, s.Items, faultsKey, now, func(stored *told, _ *kv.Write) error {
			stored.add(heard)
			return nil
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// add records what people have just heard. A fault without causes has ended.
func (t *told) add(heard map[string]toldFault) {
	if t.Open == nil {
		t.Open = map[string]toldFault{}
	}
	maps.Copy(t.Open, heard)
	maps.DeleteFunc(t.Open, func(_ string, f toldFault) bool { return f.Causes == nil })
}

// next returns the notice that is due, if any, and what people know after it.
func (before toldFault) next(f fault, now time.Time) (*alert.Notice, toldFault) {
	if len(f.causes) == 0 {
		if f.complete && before.Causes != nil {
			return &f.resolved, toldFault{}
		}
		return nil, before
	}
	due, after := now.Sub(before.At) >= cmp.Or(f.remindAfter, remindAfter), toldFault{At: now, Causes: slices.Clone(before.Causes)}
	if due && f.complete {
		after.Causes = nil
	}
	for _, cause := range f.causes {
		digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(cause)))
		if len(after.Causes) < maxCauses && !slices.Contains(after.Causes, digest) {
			due, after.Causes = true, append(after.Causes, digest)
		}
	}
	if !due {
		return nil, before
	}
	return &f.opened, after
}
