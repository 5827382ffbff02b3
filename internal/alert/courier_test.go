package alert_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

type publishFunc func(alert.Message) error

func (f publishFunc) Publish(_ context.Context, m alert.Message) error { return f(m) }

// office is a store whose audits alert, and an inbox for what is delivered.
type office struct {
	t     *testing.T
	store *health.Store
	now   time.Time
	inbox []alert.Message
	slept time.Duration
	flags alert.Flags
	// pageOn holds the tables that page for more than critical findings.
	pageOn map[string]report.Severity
	others []alert.Outlet
	// owner, if set, owns every table of a fleet.
	owner string
}

func newOffice(t *testing.T) *office {
	return &office{t: t, store: health.NewStore(kvtest.NewMemory()), now: minute(0), flags: alert.Flags{Store: " --stack prod", Lake: " --writer spark"}}
}

func (o *office) policy() alert.Policy {
	return alert.Policy{Anomalies: true, PageOn: report.SeverityCritical, Reminder: 24 * time.Hour, Now: o.now, RequestID: "request"}
}

func (o *office) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *office) save(a health.Audit) {
	o.t.Helper()
	_, _, err := o.store.Save(o.t.Context(), a, health.Schedule{}, o.now, func(s *health.State) (err error) {
		policy := o.policy()
		policy.AuditFailed, policy.PageOn = a.Report.Failure != nil, cmp.Or(o.pageOn[a.Report.TableName], policy.PageOn)
		err = alert.Fleet{Store: o.store}.Consult(o.t.Context(), *s, &policy)
		alert.Decide(s, policy)
		return err
	})
	o.must(err)
}

// flap stores that many changes between a dead write and none.
func (o *office) flap(changes int) {
	for i := range changes {
		o.now = o.now.Add(time.Minute)
		o.save(healthtest.Finished(orders, report.DepthFull, o.now, []report.Finding{findings["dead"]}[:1-i%2]...))
	}
}

func (o *office) courier(publish publishFunc) alert.Courier {
	if publish == nil {
		publish = func(m alert.Message) error { o.inbox = append(o.inbox, m); return nil }
	}
	return alert.Courier{
		Store: o.store, Publisher: publish, Others: o.others, Flags: o.flags, Now: func() time.Time { return o.now },
		Sleep: func(_ context.Context, d time.Duration) error { o.slept += d; return nil },
	}
}

// addPager returns what the pager is told from now on.
func (o *office) addPager() *[]string {
	var pages []string
	o.others = []alert.Outlet{{Name: alert.Pager, Publisher: publishFunc(func(m alert.Message) error {
		if m.Page != "" {
			pages = append(pages, string(m.Page)+" "+m.Kind)
		}
		return nil
	})}}
	return &pages
}

func (o *office) deliver() {
	o.t.Helper()
	_, err := o.courier(nil).Deliver(o.t.Context(), orders)
	o.must(err)
}

// expect checks and empties the inbox.
func (o *office) expect(want ...string) {
	o.t.Helper()
	var got []string
	for _, m := range o.inbox {
		got = append(got, strings.TrimSpace(fmt.Sprint(m.Transition, " ", m.Kind, " ", m.TableName)))
	}
	if !slices.Equal(got, want) {
		o.t.Fatalf("alerts: %q, want %q", got, want)
	}
	o.inbox = nil
}

func TestAFailedPublishIsRepeatedWithTheSameID(t *testing.T) {
	o := newOffice(t)
	o.flap(2)
	var lost alert.Message
	down := errors.New("down")
	if _, err := o.courier(func(m alert.Message) error { lost = m; return down }).Deliver(t.Context(), orders); !errors.Is(err, down) {
		t.Fatalf("got %v", err)
	}
	o.deliver()
	if o.inbox[0].AlertID != lost.AlertID || o.inbox[1].AlertID == lost.AlertID || o.slept != 0 {
		t.Errorf("ids %s, %s, %s after waiting %v", lost.AlertID, o.inbox[0].AlertID, o.inbox[1].AlertID, o.slept)
	}
	o.deliver()
	o.expect("opened table orders", "resolved table orders")
}

func TestASecondCourierWaitsAndRepeatsNothing(t *testing.T) {
	o := newOffice(t)
	o.flap(1)
	second, waiting := o.courier(nil), errors.New("waiting")
	second.Sleep = func(context.Context, time.Duration) error { return waiting }
	_, err := o.courier(func(alert.Message) error {
		if _, err := second.Deliver(t.Context(), orders); !errors.Is(err, waiting) {
			t.Errorf("the second courier: %v", err)
		}
		return nil
	}).Deliver(t.Context(), orders)
	o.must(err)
	o.deliver()
	o.expect()
}

func TestADeadCouriersLeaseIsTakenOver(t *testing.T) {
	o := newOffice(t)
	o.flap(1)
	_, err := o.store.Update(t.Context(), orders, o.now, func(s *health.State) (bool, error) {
		s.Lease = health.Lease{Holder: "dead", Until: o.now.AddDate(1, 0, 0)}
		return true, nil
	})
	o.must(err)
	o.deliver()
	o.expect("opened table orders")
	if o.slept != 10*time.Second {
		t.Errorf("waited %v", o.slept)
	}
}

func TestADeadOutletNeitherBlocksNorRepeatsAnother(t *testing.T) {
	o, down := newOffice(t), errors.New("down")
	var posts, pages []string
	failure := down
	courier := o.courier(nil)
	courier.Others = []alert.Outlet{
		{Name: alert.Slack, Publisher: publishFunc(func(m alert.Message) error {
			if failure == nil {
				posts = append(posts, m.Transition)
			}
			return failure
		})},
		{Name: alert.Pager, Publisher: publishFunc(func(m alert.Message) error { pages = append(pages, string(m.Page)); return nil })},
	}
	for range 2 { // the second is a reminder
		o.save(healthtest.Finished(orders, report.DepthFull, o.now, findings["dead"]))
		for range 2 {
			if _, err := courier.Deliver(t.Context(), orders); !errors.Is(err, down) {
				t.Fatalf("got %v", err)
			}
		}
		o.now = o.now.Add(24 * time.Hour)
	}
	failure = nil
	_, err := courier.Deliver(t.Context(), orders)
	o.must(err)
	o.expect("opened table orders", "reminder table orders")
	state, err := o.store.Load(t.Context(), orders)
	if got := fmt.Sprint(posts, pages); got != "[opened reminder] [trigger trigger]" || err != nil || courier.Owes(state) {
		t.Errorf("Slack and the pager got %s, and %d alerts wait (%v)", got, len(state.Outbox), err)
	}
}

func TestAFullOutboxKeepsTheNewestAndSaysSo(t *testing.T) {
	o := newOffice(t)
	o.flap(21)
	o.deliver()
	if len(o.inbox) != 16 || o.inbox[15].Transition != alert.Opened || !strings.Contains(strings.Join(o.inbox[0].Text, "\n"), "5 earlier alerts") {
		t.Errorf("%d alerts, the first: %q", len(o.inbox), o.inbox[0].Text)
	}
}

func TestOnlyAPagerEndsARetiredTablesIncident(t *testing.T) {
	for _, paged := range []bool{true, false} {
		o := newOffice(t)
		pages, pager := o.addPager(), o.others
		if !paged {
			o.others = nil
		}
		o.flap(1)
		o.deliver()
		_, err := o.store.Retire(t.Context(), orders, "gone", o.now)
		o.must(err)
		// Someone runs the command line without the key, before the run that has it.
		for _, o.others = range [][]alert.Outlet{nil, pager} {
			_, err = o.store.Update(t.Context(), orders, o.now, func(s *health.State) (bool, error) { return o.courier(nil).CloseRetired(s, ""), nil })
			o.must(err)
			o.deliver()
		}
		if got, want := strings.Join(*pages, ", "), map[bool]string{true: "trigger table, resolve table"}[paged]; got != want {
			t.Errorf("the pager got %q, want %q", got, want)
		}
	}
}
