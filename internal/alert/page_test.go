package alert_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/alerttest"
	"hudi-sentinel/internal/alert/pagerduty"
	"hudi-sentinel/internal/alert/webhook"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/report"
)

// pageAs gives the office a PagerDuty outlet with the one key that all of them share.
func (o *office) pageAs(identity string, account *alerttest.PagerDuty) *office {
	client := webhook.New(func(context.Context) (string, error) { return alerttest.Key("all"), nil }, slog.New(slog.DiscardHandler))
	o.others = []alert.Outlet{{Name: alert.Pager, Publisher: pagerduty.Publisher{Client: client, URL: account.URL, Stack: "hudi-sentinel", Identity: identity}}}
	return o
}

func (o *office) find(found ...report.Finding) {
	o.now = o.now.Add(time.Minute)
	o.save(healthtest.Finished(orders, report.DepthFull, o.now, found...))
	o.deliver()
}

func TestTwoStacksOfOneNameShareNoIncident(t *testing.T) {
	account := alerttest.NewPagerDuty(t)
	east, west := newOffice(t).pageAs("east", account), newOffice(t).pageAs("west", account)
	east.find(findings["dead"])
	west.find(findings["dead"])
	west.find()
	if story := account.Story(); story != "all: orders, open; all: orders, resolved" {
		t.Errorf("PagerDuty has %s", story)
	}
}

func TestAnIncidentThatIsOpenDuringAnUpgradeKeepsItsKey(t *testing.T) {
	account := alerttest.NewPagerDuty(t)
	o := newOffice(t).pageAs("", account)
	o.find(findings["dead"])
	_, err := o.store.Update(t.Context(), orders, o.now, func(s *health.State) (bool, error) {
		s.Pager.OwnKey = false // as the earlier release stored it
		return true, nil
	})
	o.must(err)

	o.pageAs("east", account)
	o.now = o.now.Add(25 * time.Hour)
	o.find(findings["dead"]) // a reminder
	o.find()
	o.find(findings["dead"])
	if story := account.Story(); story != "all: orders, resolved; all: orders, open" {
		t.Fatalf("PagerDuty has %s", story)
	}
	if all, shared := account.Incidents(), o.inbox[0].IncidentKey; all[0].DedupKey != shared || all[1].DedupKey == shared {
		t.Errorf("the keys are %s and %s, and the alerts' is %s", all[0].DedupKey, all[1].DedupKey, shared)
	}
}
