package handler

import (
	"testing"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

func TestTheOrderOfEventsDoesNotDecideWhoGetsAName(t *testing.T) {
	for name, c := range map[string]struct {
		config   string
		together bool
		batches  [][]string
	}{
		"one event after the other":      {"discover: s3://lake/dw", true, [][]string{{"bronze"}, {"gold"}}},
		"one batch, with nothing listed": {"tables: [s3://lake/dw/old]", true, [][]string{{"bronze", "gold"}}},
		"a copy that is made just after": {"discover: s3://lake/dw", false, [][]string{{"bronze"}, {"gold"}}},
	} {
		inWorld(t, func(w *world) {
			w.config = c.config
			w.upload("long-cow-v6", "dw/old")
			w.round("full")
			if w.upload("sound", "dw/bronze/orders"); c.together {
				w.upload("sound", "dw/gold/orders")
			}
			for i, layers := range c.batches {
				var events []string
				for _, layer := range layers {
					events = append(events, committed("dw/"+layer+"/orders"))
				}
				if i > 0 {
					w.upload("sound", "dw/gold/orders")
				}
				equal(w, name+": failed messages", w.deliver(events...), "")
				w.drain()
				record, err := health.NewStore(w.backend).Current(w.Context(), "orders")
				shared := record.Failure != nil && record.Failure.Kind == report.FailureNameConflict
				if err != nil || shared != c.together || !shared && record.Location != "s3://lake/dw/bronze/orders" {
					w.Errorf("%s: after %q the short name is %s, of %s (%v)", name, layers, record.Status, record.Location, err)
				}
			}
			equal(w, name+": the second's own verdict", w.status("dw/gold/orders"), report.StatusHealthy)
		})
	}
}
