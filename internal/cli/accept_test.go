package cli

import (
	"errors"
	"testing"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

func TestAcceptFindsTheRecordOfTheServerThatItNames(t *testing.T) {
	const location = "s3://lake/orders"
	store, now := health.NewStore(kvtest.NewMemory()), time.Now()
	on := func(endpoint string) (string, error) {
		cmd := newAcceptCommand(&app{})
		cmd.SetContext(t.Context())
		if err := cmd.Flags().Set("endpoint-url", endpoint); err != nil {
			t.Fatal(err)
		}
		return onServer(cmd, store, location)
	}
	for _, endpoint := range []string{"http://127.0.0.1:1", "http://127.0.0.1:2"} {
		if _, err := on(endpoint); !errors.Is(err, health.ErrNoRecord) {
			t.Errorf("before any audit on %s: %v", endpoint, err)
		}
		r := report.New("orders", location, report.DepthFull, now)
		r.TableType = new("COPY_ON_WRITE")
		state, _, err := store.Save(t.Context(), health.Audit{Report: r, EndpointURL: endpoint}, health.Schedule{}, now, func(*health.State) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		if key, err := on(endpoint); err != nil || key != state.Location {
			t.Errorf("on %s the record is %q (%v), want %q", endpoint, key, err, state.Location)
		}
	}
}
