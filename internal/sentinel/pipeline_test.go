package sentinel_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

const deadOrders = "[opened] orders is CRITICAL_INFLIGHT_CORRUPTION (abandoned-write)"

// fixture adds a table that Hudi wrote, last touched five hours ago.
func (r *rig) fixture(name string) (config.Settings, *storagetest.Memory) {
	s := config.Defaults()
	s.Location, s.TableName = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: name}, "orders"
	memory := storagetest.Copy(r.t, folder.New(fixturetest.Table(r.t, name, r.ago(5))))
	r.stores[s.Location] = memory
	return s, memory
}

func TestACrashedWriterIsStoredAnnouncedAndRepaired(t *testing.T) {
	r := newRig(t)
	s, _ := r.fixture("crashed-writer")
	s.TriggerRollbackFlow = true
	if !r.run(s, timeline).FullQueued || len(r.plans) > 0 || r.gate("orders") == nil {
		t.Errorf("after the timeline audit: queue %d, plans %d, gate %v", len(r.queue), len(r.plans), r.gate("orders"))
	}
	r.expect()
	r.drain()
	result := r.run(s, timeline)
	r.expect(deadOrders)
	if len(r.plans) == 0 || !slices.Equal(r.plans[0].TargetInstants, result.Report.AbandonedInstants) || result.Execution == "" || len(r.queue) > 0 {
		t.Errorf("plans %+v, result %+v", r.plans, result)
	}
}

func TestNoRepairStartsUnaskedOrOnADamagedTable(t *testing.T) {
	for _, damaged := range []bool{false, true} {
		r := newRig(t)
		table := r.table("orders")
		table.Begin(r.ago(5))
		if table.Settings.TriggerRollbackFlow = damaged; damaged {
			table.Damage()
		}
		if result := r.run(table.Settings, full); result.Report.Severity != report.SeverityCritical || len(r.plans) > 0 {
			t.Errorf("%s started %+v", result.Report.Status, r.plans)
		}
	}
}

func TestAnEventIsSkippedOnlyIfAnAuditHasSeenIt(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	r.run(table.Settings, timeline)
	skipped := func(depth report.Depth, event time.Time) bool {
		counter := storagetest.Count(r.stores[table.Settings.Location])
		r.stores[table.Settings.Location] = counter
		result := r.do(sentinel.Job{Settings: table.Settings, Depth: depth, EventTime: event})
		if result.Skipped != (len(counter.Calls()) == 0) || result.Report.TableName != "orders" {
			t.Errorf("skipped: %v, with %d requests", result.Skipped, len(counter.Calls()))
		}
		return result.Skipped
	}
	first := r.now
	if skipped(timeline, first) || skipped(timeline, time.Time{}) || skipped(full, first) {
		t.Error("skipped an event of the same moment, a job without one, or a deeper job")
	}
	if !skipped(timeline, r.now.Add(-time.Millisecond)) || !skipped(full, first) {
		t.Error("audited again what a full audit had seen")
	}
	event := r.now
	r.stores[table.Settings.Location] = storagetest.Failing(table, "", storage.ErrAccessDenied)
	r.run(table.Settings, timeline)
	if skipped(timeline, event) {
		t.Error("a failed audit passed for one that saw the event")
	}
}

func TestASkippedDeliveryDoesWhatTheFirstOneCouldNot(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	table.Begin(r.ago(5))
	table.Settings.TriggerRollbackFlow, r.down = true, errors.New("down")
	job := sentinel.Job{Settings: table.Settings, Depth: full, EventTime: r.ago(1)}
	if result, err := r.Run(t.Context(), job); !errors.Is(err, r.down) || !result.Stored || r.gate("orders") == nil {
		t.Fatalf("stored: %v, error: %v", result.Stored, err)
	}
	r.down = nil
	if !r.do(job).Skipped || len(r.plans) != 1 {
		t.Errorf("plans: %+v", r.plans)
	}
	r.expect(deadOrders)
}

func TestRunningOutOfTimeIsStored(t *testing.T) {
	past := time.Now().Add(-time.Minute)
	expired, cancel := context.WithDeadline(t.Context(), past)
	defer cancel()
	for ctx, deadline := range map[context.Context]time.Time{expired: {}, t.Context(): past} {
		r := newRig(t)
		table := r.table("orders")
		table.Rename("sales", r.ago(1))
		r.run(table.Settings, full)
		for range 2 {
			r.now = r.now.Add(time.Minute)
			if _, err := r.Run(ctx, sentinel.Job{Settings: table.Settings, Depth: full, Deadline: deadline}); err != nil || r.gate("sales") == nil {
				t.Fatalf("error %v, gate %v", err, r.gate("sales"))
			}
		}
		r.expect("[opened] sales is UNKNOWN (time-limit)")
	}
}

func TestAnInterruptedAuditStoresNothing(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	r.run(table.Settings, full)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Run(ctx, sentinel.Job{Settings: table.Settings, Depth: full}); !errors.Is(err, context.Canceled) || r.gate("orders") != nil {
		t.Errorf("error %v, gate %v", err, r.gate("orders"))
	}
}

func TestStorageThatCannotBeOpenedIsUnknown(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	table.Settings.AlertOnAnomalies = false
	r.Open = func(context.Context, config.Settings) (storage.Store, error) { return nil, storage.ErrAccessDenied }
	r.run(table.Settings, timeline)
	r.expect()
	r.run(table.Settings, timeline)
	r.expect("[opened] orders is UNKNOWN (access-denied)")
}

func TestAnOutageOfBothDepthsIsOneAlertAndOneRecovery(t *testing.T) {
	r := newRig(t)
	var fleet []config.Settings
	for i := range 8 {
		fleet = append(fleet, r.table(fmt.Sprint("t", i)).Settings)
	}
	sweep := func(depths ...report.Depth) {
		for _, depth := range depths {
			r.now = r.now.Add(15 * time.Minute)
			for _, s := range fleet {
				r.run(s, depth)
				r.drain()
			}
		}
	}
	sweep(full)
	open := r.Open
	r.Open = func(context.Context, config.Settings) (storage.Store, error) { return nil, storage.ErrAccessDenied }
	sweep(timeline, full, timeline, full)
	r.Open = open
	sweep(timeline)
	r.expect("[opened] 8 tables cannot be audited (access-denied)", "[resolved] audits across the fleet succeed again (access-denied)")
	if err := r.gate("t7"); err != nil {
		t.Errorf("the gate waits for the schedule's next full audit: %v", err)
	}
}

func TestACopyAlertsUnderANameOfItsOwnAndShutsNoGate(t *testing.T) {
	r := newRig(t)
	first, second := r.table("orders"), r.table("sandbox/copy")
	second.Rename("orders", r.ago(1))
	r.run(first.Settings, full)
	r.run(second.Settings, full)
	r.run(second.Settings, timeline)
	r.expect()
	second.Damage()
	r.run(second.Settings, full)
	if len(r.alerts) != 1 || !strings.Contains(r.alerts[0], " sandbox.orders ") {
		t.Errorf("alerts: %q", r.alerts)
	}
	if err := r.gate("orders"); err != nil || r.gate("sandbox.orders") == nil {
		t.Errorf("the original's gate: %v; the copy's: %v", err, r.gate("sandbox.orders"))
	}
}

func TestARetiredTableIsSilent(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	r.run(table.Settings, full)
	r.stores[table.Settings.Location] = storagetest.NewMemory()
	if _, err := r.Store.Retire(t.Context(), "orders", "dropped", r.now); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		if result := r.run(table.Settings, timeline); !result.Retired || result.Report.Status != report.StatusUnknown {
			t.Errorf("%+v", result)
		}
	}
	r.expect()
}

func TestWhatIsStillWrongIsAnnouncedWhenASnoozeEnds(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	r.run(table.Settings, full)
	if _, err := r.Store.Snooze(t.Context(), "orders", health.Snooze{Until: r.now.Add(20 * time.Minute), Reason: "migrating"}, r.now); err != nil {
		t.Fatal(err)
	}
	table.Begin(r.ago(5))
	r.tick(table.Settings)
	r.expect()
	r.tick(table.Settings)
	r.expect(deadOrders)
}

func TestEachAuditLogsOneLine(t *testing.T) {
	r := newRig(t)
	table := r.table("orders")
	instant := table.Begin(r.ago(5))
	table.Settings.TableName = "two\nlines"
	r.do(sentinel.Job{Settings: table.Settings, Depth: full, RequestID: "r-1"})
	var line struct {
		Msg, Status      string
		RequestID        string   `json:"request_id"`
		Instants         []string `json:"abandoned_instants"`
		Findings, Alerts []string
	}
	if err := json.Unmarshal(r.log.Bytes(), &line); err != nil || strings.Count(r.log.String(), "\n") != 1 {
		t.Fatalf("%v in %s", err, r.log.String())
	}
	if line.Msg != "audit" || line.Status != "CRITICAL_INFLIGHT_CORRUPTION" || line.RequestID != "r-1" ||
		!slices.Equal(line.Instants, []string{instant}) || line.Findings[0] != report.CodeAbandonedWrite || len(line.Alerts) != 1 {
		t.Errorf("logged %s", r.log.String())
	}
}
