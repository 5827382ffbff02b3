package sentinel_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage/storagetest"
)

func (r *rig) accept(table string) {
	r.t.Helper()
	r.now = r.now.Add(time.Second)
	if _, err := r.Store.Accept(r.t.Context(), table, "", health.Acceptance{At: r.now, By: "on-call", Reason: "reloaded"}, r.Schedule, alert.DecideAccepted); err != nil {
		r.t.Fatal(err)
	}
}

func TestALossIsNotResolvedByLosingItsEvidence(t *testing.T) {
	r := newRig(t)
	orders := r.table("orders")
	r.run(orders.Settings, full)
	dropping := orders.DropRow(r.now)
	r.run(orders.Settings, timeline)
	r.expect("[opened] orders is CRITICAL_TABLE_DAMAGED (rows-lost)")
	if audits := r.drain(); audits != 1 {
		t.Errorf("%d full audits were queued to find the way back, want 1", audits)
	}

	orders.Commit(orders.Begin(r.now), r.now)
	orders.Prune(dropping)
	r.run(orders.Settings, full)
	if r.tick(orders.Settings); r.gate("orders") == nil {
		t.Fatal("the gate opened when the commit was pruned")
	}
	r.expect()

	r.accept("orders")
	if err := r.gate("orders"); err != nil {
		t.Fatal(err)
	}
	result := r.run(orders.Settings, timeline)
	r.expect("[resolved] orders is HEALTHY")
	if text := strings.Join(result.Alerts[0].Text, "\n"); !strings.Contains(text, "on-call accepted rows-lost: reloaded") {
		t.Errorf("the alert passes an accepted loss off as a recovery:\n%s", text)
	}
	orders.DropRow(r.now)
	r.run(orders.Settings, timeline)
	r.expect("[opened] orders is CRITICAL_TABLE_DAMAGED (rows-lost)")
}

func TestAnAuditThatOverlapsAnAcceptanceDoesNotUndoIt(t *testing.T) {
	r := newRig(t)
	orders := r.table("orders")
	orders.Damage()
	r.run(orders.Settings, full)
	accepted := false
	r.stores[orders.Settings.Location] = storagetest.Intercept(orders, func(call storagetest.Call) error {
		if call.Key == ".hoodie/hoodie.properties" && !accepted {
			accepted = true
			r.accept("orders")
		}
		return nil
	})
	if result := r.run(orders.Settings, full); result.Audit.Status != report.StatusDamaged || result.Report.Status != report.StatusHealthy {
		t.Errorf("the audit says %s and the record %s", result.Audit.Status, result.Report.Status)
	}
}

func TestAnOpenLossOutlastsAuditsThatFail(t *testing.T) {
	r := newRig(t)
	orders := r.table("orders")
	orders.Damage()
	r.run(orders.Settings, full)
	r.stores[orders.Settings.Location] = storagetest.Intercept(orders, func(storagetest.Call) error { return context.DeadlineExceeded })
	for _, depth := range []report.Depth{full, timeline} {
		if got := r.run(orders.Settings, depth).Report; got.Status != report.StatusDamaged || got.Failure == nil {
			t.Errorf("after a failed %s audit the record is %s", depth, got.Status)
		}
	}
}

func TestTheMemoIsOnlyACache(t *testing.T) {
	r := newRig(t)
	orders := r.table("orders")
	r.run(orders.Settings, full)
	items, key := r.Store.Backend(), "memo#"+orders.Location()
	for _, body := range []string{`not JSON`, `{"format_version":99,"start":"9"}`, `{"format_version":1,"start":"9","settled":"2999-01-01T00:00:00Z"}`} {
		item, err := items.Get(t.Context(), key)
		if err != nil || item.Revision == 0 {
			t.Fatalf("no memo is stored (%v)", err)
		}
		if err := items.Commit(t.Context(), r.now, kv.Item{Key: key, Revision: item.Revision, Encoding: kv.Packed, Body: []byte(body)}); err != nil {
			t.Fatal(err)
		}
		orders.DropRow(r.now)
		if got := r.run(orders.Settings, full).Report.Status; got != report.StatusDamaged {
			t.Errorf("with the memo %s the table is %s", body, got)
		}
		r.accept("orders")
	}
}

func TestAnAlertsCommandNamesTheStackThatHoldsTheLoss(t *testing.T) {
	r := newRig(t)
	r.Stack = "prod"
	orders := r.table("orders")
	orders.Damage()
	want := "`hudi-sentinel accept " + orders.Location() + " --reason 'why' --stack prod`"
	if text := strings.Join(r.run(orders.Settings, full).Alerts[0].Text, "\n"); !strings.Contains(text, want) {
		t.Errorf("the alert does not say %s:\n%s", want, text)
	}
}

func TestAnAcceptanceQueuesAFullAuditOnlyForRemediesThatTheLossWithheld(t *testing.T) {
	for strays, want := range []int{0, 1} {
		r := newRig(t)
		orders := r.table("orders")
		orders.Damage()
		if strays > 0 {
			orders.Put("stray-0_0-1-1_"+r.now.Add(-time.Second).Format("20060102150405")+"000.parquet", []byte("rows of no write"), r.now)
		}
		r.run(orders.Settings, full)
		r.accept("orders")
		for _, want := range []int{want, 0} {
			r.run(orders.Settings, timeline)
			if audits := r.drain(); audits != want {
				t.Errorf("with %d stray files, %d full audits were queued, want %d", strays, audits, want)
			}
		}
	}
}
