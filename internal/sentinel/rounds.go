package sentinel

import (
	"context"
	"fmt"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

const roundsKey = "fleet#rounds"

// rounds is what a stack remembers of its last round. Until there has been one, the item is absent.
type rounds struct {
	FormatVersion int `json:"format_version"`
	// Searched says that its config had places to search.
	Searched bool `json:"searched"`
}

var roundsFormat = kv.Format[rounds]{Version: 1, Disposable: true, Stamp: func(r *rounds) *int { return &r.FormatVersion }}

// noteRound alerts, once, when a config that only lists tables takes the place of one that searched.
func (s *Service) noteRound(ctx context.Context, cfg *config.Config, round Round) error {
	if !s.Deployed {
		return nil
	}
	_, err := roundsFormat.Update(ctx, s.Items, roundsKey, s.now(), func(last *rounds, w *kv.Write) error {
		searches := len(cfg.Discovery) > 0
		if w.Replaces > 0 && last.Searched == searches {
			return kv.ErrUnchanged
		}
		if unsearched := cfg.Unsearched(s.Deployment.Scope); last.Searched && unsearched != "" {
			notice := alert.Notice{
				Event: "discovery-ended", Severity: report.SeverityWarning, RequestID: round.RequestID, At: s.now(),
				Title: "hudi-sentinel has stopped looking for new tables", Lines: []string{unsearched}, NextStep: config.SearchAgain,
			}
			if err := s.Publisher.Publish(ctx, notice.Message()); err != nil {
				return fmt.Errorf("publish %s: %w", notice.Event, err)
			}
		}
		last.Searched = searches
		return nil
	})
	return err
}
