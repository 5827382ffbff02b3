package pagerduty_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/alert/alerttest"
	"hudi-sentinel/internal/alert/pagerduty"
	"hudi-sentinel/internal/alert/webhook"
)

const mistyped = "mistyped_key"

type account struct {
	*alerttest.PagerDuty
	publisher pagerduty.Publisher
	log       bytes.Buffer
}

func newAccount(t *testing.T) *account {
	a := &account{PagerDuty: alerttest.NewPagerDuty(t)}
	a.use(fmt.Sprintf(`{"default": %q, "owners": {"sales": %q, "ads": %q}}`, alerttest.Key("all"), alerttest.Key("sales")+"\n", mistyped))
	return a
}

func (a *account) use(secret string) {
	client := webhook.New(func(context.Context) (string, error) { return secret, nil }, slog.New(slog.NewTextHandler(&a.log, nil)))
	client.Sleep = func(context.Context, time.Duration) error { return nil }
	a.publisher = pagerduty.Publisher{Client: client, URL: a.URL}
}

func page(action alert.Page, owner string, former ...string) alert.Message {
	m := alert.Notice{Title: "orders is broken", Location: "s3://lake/orders", Owner: owner}.Message()
	m.Page, m.FormerOwners = action, former
	return m
}

func TestIncidents(t *testing.T) {
	const trigger, resolve = alert.Trigger, alert.Resolve
	alarm := func(state string) alert.Message {
		return alert.Read("", `{"AlarmName":"prod has stopped auditing","NewStateValue":"`+state+`"}`)
	}
	huge := page(trigger, "")
	huge.Subject = "long " + strings.Repeat("é", 2000)
	type all = []alert.Message
	for name, c := range map[string]struct {
		messages all
		want     string
	}{
		"one for a table":           {all{page(trigger, "sales"), page(trigger, "sales"), page(resolve, "sales")}, "sales: orders, resolved"},
		"none for other messages":   {all{page("", "sales")}, ""},
		"an owner without a key":    {all{page(trigger, "nobody")}, "all: orders, open"},
		"a key that is refused":     {all{page(trigger, "ads"), page(resolve, "ads")}, "all: orders, resolved"},
		"a new owner":               {all{page(trigger, "sales"), page(trigger, "", "sales")}, "sales: orders, resolved; all: orders, open"},
		"one with the same service": {all{page(trigger, "a"), page(trigger, "b", "a")}, "all: orders, open"},
		"an alarm":                  {all{alarm("OK"), alarm("ALARM"), alarm("OK"), alarm("ALARM")}, "all: [ALARM], resolved; all: [ALARM], open"},
		"a test":                    {all{alert.TestNotice("", time.Now()).Message()}, "all: Test, resolved"},
		"a long name":               {all{huge}, "all: long, open"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			for _, m := range c.messages {
				if err := a.publisher.Publish(t.Context(), m); err != nil {
					t.Fatal(err)
				}
			}
			if a.Story() != c.want || strings.Contains(a.log.String(), mistyped) {
				t.Errorf("got %q, and the log %s", a.Story(), &a.log)
			}
		})
	}
}

func TestNoErrorHoldsAKey(t *testing.T) {
	for want, prepare := range map[string]func(*account){
		"HTTP 503":                  func(a *account) { a.SetDown(true) },
		"HTTP 400":                  func(a *account) { a.use(mistyped) },
		"must be an integration":    func(a *account) { a.use(`{"default": ` + mistyped) },
		"is not an integration key": func(a *account) { a.use(a.URL + "/" + mistyped) },
	} {
		for _, action := range []alert.Page{alert.Trigger, alert.Resolve} {
			a := newAccount(t)
			prepare(a)
			err := a.publisher.Publish(t.Context(), page(action, "sales"))
			said := fmt.Sprint(err, &a.log)
			if !strings.Contains(said, want) || strings.Contains(said, mistyped) || strings.Contains(said, "00000") || strings.Contains(said, "127.0.0.1") {
				t.Errorf("%s: want %q, got %s", action, want, said)
			}
		}
	}
}
