package alert_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/report"
)

// faults tells how table i fails; empty means that it does not.
type faults func(i int) report.FailureKind

func between(from, to int, kind report.FailureKind) faults {
	return func(i int) report.FailureKind {
		if i < from || i >= to {
			return ""
		}
		return kind
	}
}

func (o *office) audit(i int, kind report.FailureKind) {
	o.t.Helper()
	o.now = o.now.Add(time.Second)
	location := fmt.Sprint("s3://lake/t", i)
	a := healthtest.Finished(location, report.DepthTimeline, o.now)
	if kind != "" {
		a = healthtest.Failed(location, report.DepthTimeline, o.now, kind)
	}
	a.Owner = cmp.Or(o.owner, fmt.Sprint("team", i%2))
	o.save(a)
	_, err := o.courier(nil).Deliver(o.t.Context(), location)
	o.must(err)
	waiting, err := alert.Fleet{Store: o.store}.Review(o.t.Context(), o.policy())
	if waiting {
		_, err = o.courier(nil).DeliverOutages(o.t.Context())
	}
	o.must(err)
}

// sweep audits a fleet that many times, as the schedule does.
func (o *office) sweep(times, tables int, fail faults) {
	o.t.Helper()
	for range times {
		start := o.now
		for i := range tables {
			o.audit(i, fail(i))
		}
		o.now = start.Add(15 * time.Minute)
	}
}

var sound = between(0, 0, "")

func TestARevokedPermissionSendsOneAlertAndOneRecovery(t *testing.T) {
	const tables = 500
	o, denied := newOffice(t), between(0, tables, report.FailureAccessDenied)
	o.sweep(1, tables, denied)
	o.expect()
	o.sweep(1, tables, denied)
	m := o.inbox[0]
	if m.Subject != "[opened] 500 tables cannot be audited (access-denied)" || len(m.Owners) != 2 || m.Text[len(m.Text)-1] != "Next step: Mend the cause." {
		t.Errorf("%q to %q:\n%s", m.Subject, m.Owners, strings.Join(m.Text, "\n"))
	}
	o.expect("opened fleet")
	o.sweep(1, tables, sound)
	if !slices.Equal(o.inbox[0].Owners, m.Owners) {
		t.Errorf("the recovery goes to %q", o.inbox[0].Owners)
	}
	o.expect("resolved fleet")
}

func TestLoneFailuresAreAnnounced(t *testing.T) {
	o := newOffice(t)
	o.sweep(3, 10, between(0, 2, report.FailureAccessDenied))
	o.expect("opened table t0", "opened table t1")
	o.sweep(3, 10, between(0, 3, report.FailureAccessDenied))
	o.expect("opened table t2")
}

func TestAnOutageHidesNoOtherFault(t *testing.T) {
	o := newOffice(t)
	o.sweep(5, 10, func(i int) report.FailureKind {
		if i == 9 {
			return report.FailureUnsupported
		}
		return between(0, 3, report.FailureNoTable)(i)
	})
	o.expect("opened fleet", "opened table t9")

	o.sweep(2, 9, between(0, 4, report.FailureNoTable))
	o.expect("opened table t3")
	o.sweep(3, 9, between(0, 4, report.FailureNoTable))
	o.sweep(2, 9, between(0, 9, report.FailureNoTable))
	o.expect("opened fleet")
	o.sweep(1, 9, between(0, 4, report.FailureNoTable))
	o.expect("resolved fleet")
}

func TestATableThatOutlastsTheOutageGetsItsOwnAlert(t *testing.T) {
	o := newOffice(t)
	o.sweep(2, 10, between(0, 10, report.FailureAccessDenied))
	o.now = o.now.Add(24 * time.Hour)
	o.sweep(2, 10, between(0, 10, report.FailureAccessDenied))
	o.sweep(2, 10, between(4, 5, report.FailureAccessDenied))
	o.sweep(1, 10, sound)
	o.expect("opened fleet", "reminder fleet", "resolved fleet", "opened table t4", "resolved table t4")
}

func TestBusyTablesThatFailFirstAddTwoAlertsAtMost(t *testing.T) {
	o := newOffice(t)
	for i := range 40 {
		o.audit(i/2, report.FailureAccessDenied)
	}
	o.expect("opened table t0", "opened table t1", "opened fleet")
}

func TestAnOutagePagesIfAnyOfItsTablesWould(t *testing.T) {
	for table, want := range map[string]string{"t0": "trigger fleet, resolve fleet", "t4": "trigger fleet, resolve fleet", "t5": ""} {
		o := newOffice(t)
		pages := o.addPager()
		o.pageOn = map[string]report.Severity{table: report.SeverityUnknown}
		o.sweep(4, 6, between(0, 5, report.FailureAccessDenied))
		o.sweep(1, 6, sound)
		o.expect("opened fleet", "resolved fleet")
		if got := strings.Join(*pages, ", "); got != want {
			t.Errorf("if %s pages for failed audits, the pager gets %q, want %q", table, got, want)
		}
	}
}

func TestPeopleHearOnceOfTwoDeniedTables(t *testing.T) {
	denied := between(0, 2, report.FailureAccessDenied)
	const both = "opened t0, opened t1, resolved t0, resolved t1"
	for name, c := range map[string]struct {
		owner        string
		fail         faults
		pageOn       []string
		meanwhile    func(*office)
		people       string
		topic, pages int
	}{
		"of one owner":          {"sales", denied, []string{"t0", "t1"}, nil, "opened t0, resolved t0", 4, 2},
		"of two owners":         {"", denied, []string{"t0", "t1"}, nil, both, 4, 4},
		"that are gone":         {"sales", between(0, 2, report.FailureNoTable), nil, nil, both, 4, 0},
		"only the second pages": {"sales", denied, []string{"t1"}, nil, both, 4, 2},
		"the second stays denied": {"sales", denied, []string{"t0", "t1"}, func(o *office) { o.sweep(2, 3, between(1, 2, report.FailureAccessDenied)) },
			"opened t0, resolved t0, reminder t1, resolved t1", 5, 4},
		"the first is retired": {"sales", denied, nil, func(o *office) {
			_, err := o.store.Retire(t.Context(), "s3://lake/t0", "gone", o.now)
			o.must(err)
			o.audit(1, report.FailureAccessDenied)
		}, "opened t0, reminder t1", 3, 0},
	} {
		o := newOffice(t)
		pages := o.addPager()
		o.owner, o.pageOn = c.owner, map[string]report.Severity{}
		for _, table := range c.pageOn {
			o.pageOn[table] = report.SeverityUnknown
		}
		if o.sweep(4, 3, c.fail); c.meanwhile != nil {
			c.meanwhile(o)
		}
		if name != "the first is retired" {
			o.sweep(1, 3, sound)
		}
		var heard []string
		for _, m := range o.inbox {
			if m.ForPeople() {
				heard = append(heard, m.Transition+" "+m.TableName)
			}
		}
		if got := strings.Join(heard, ", "); got != c.people || len(o.inbox) != c.topic || len(*pages) != c.pages {
			t.Errorf("%s: people hear %q, of %d alerts on the topic, with the pages %q", name, got, len(o.inbox), *pages)
		}
		if text := strings.Join(o.inbox[0].Text, " "); o.inbox[1].InSummary && !strings.Contains(text, "Access to t1 is denied too") {
			t.Errorf("%s: the first alert says %s", name, text)
		}
	}
}
