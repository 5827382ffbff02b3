package alert_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

const orders = "s3://lake/orders"

var minute = healthtest.Minute

// findings are the words with which a story tells what an audit found.
var findings = map[string]report.Finding{
	"dead":      healthtest.Finding(report.CodeAbandonedWrite, report.SeverityCritical, "1"),
	"dead2":     healthtest.Finding(report.CodeAbandonedWrite, report.SeverityCritical, "2"),
	"missing":   healthtest.Finding(report.CodeMissingFile, report.SeverityCritical),
	"bloat":     healthtest.Finding(report.CodeStorageBloat, report.SeverityWarning),
	"stale":     healthtest.Finding(report.CodeStaleTable, report.SeverityWarning),
	"info":      healthtest.Finding(report.CodeSmallFiles, report.SeverityInfo),
	"missing3":  counting(3, healthtest.Finding(report.CodeMissingFile, report.SeverityCritical)),
	"missing5":  counting(5, healthtest.Finding(report.CodeMissingFile, report.SeverityCritical)),
	"missing80": counting(80, healthtest.Finding(report.CodeMissingFile, report.SeverityCritical)),
	"bloat80":   counting(80, healthtest.Finding(report.CodeStorageBloat, report.SeverityWarning)),
	"blocked":   causedBy(report.CodeAbandonedWrite, healthtest.Finding(report.CodeArchivalStalled, report.SeverityWarning)),
	"exposed":   causedBy(report.CodeStorageBloat, healthtest.Finding(report.CodeOrphanFiles, report.SeverityCritical)),
}

func counting(n int, f report.Finding) report.Finding {
	f.Count = n
	return f
}

func causedBy(code string, f report.Finding) report.Finding {
	f.CausedBy = code
	return f
}

// tell plays hourly audits, each "what it found > the alert that it must give".
// Reminders are due after four hours. A snooze ends before the third audit from it.
// A story that sets page:SEVERITY also gives each audit's event for the pager, after " ! ".
func tell(t *testing.T, story ...string) health.State {
	t.Helper()
	store := health.NewStore(kvtest.NewMemory())
	var state health.State
	var pageOn report.Severity
	for hour, line := range story {
		line, wantPage, _ := strings.Cut(line, " ! ")
		found, want, _ := strings.Cut(line, " > ")
		now := minute(60 * hour)
		policy := alert.Policy{Anomalies: true, Reminder: 4 * time.Hour, Now: now}
		var (
			all     []report.Finding
			snoozes []health.Snooze
		)
		words := strings.Fields(found)
		for _, word := range words {
			if f, ok := findings[word]; ok {
				all = append(all, f)
			} else if code, ok := strings.CutPrefix(word, "snooze:"); ok {
				snoozes = append(snoozes, health.Snooze{Code: findings[code].Code, Until: now.Add(150 * time.Minute), Reason: "known"})
			} else if severity, ok := strings.CutPrefix(word, "page:"); ok {
				pageOn = report.Severity(severity)
			}
		}
		a := healthtest.Finished(orders, report.DepthFull, now, all...)
		policy.PageOn, policy.Dormant, policy.FirstLook = pageOn, 30*24*time.Hour, hour == 0
		if slices.Contains(words, "dormant") {
			a.Report.LastWrite = new(now.Add(-policy.Dormant))
		} else if !slices.Contains(words, "fail") {
			a.Report.LastWrite = new(now.Add(time.Hour - policy.Dormant))
		}
		if slices.Contains(words, "@sales") {
			a.Owner = "sales"
		}
		if slices.Contains(words, "raise") {
			a.Report.SeverityOverrides = map[string]report.Severity{report.CodeStaleTable: report.SeverityCritical}
			verdict.Conclude(&a.Report)
		}
		if slices.Contains(words, "fail") {
			a.Report.Failure = &report.Failure{Kind: report.FailureUnreadable}
			verdict.Conclude(&a.Report)
			policy.AuditFailed = true
		}
		if slices.Contains(words, "restore") {
			a.Report.Failure.Kind = report.FailureRestoring
		}
		policy.Anomalies, policy.InOutage = !slices.Contains(words, "off"), slices.Contains(words, "outage")
		if slices.Contains(words, "unconfirmed") {
			policy.Unconfirmed = []string{"1"}
		}
		var err error
		state, _, err = store.Save(t.Context(), a, health.Schedule{}, now, func(s *health.State) error {
			s.Outbox, s.Snoozes = nil, append(s.Snoozes, snoozes...)
			if slices.Contains(words, "upgrade") {
				s.Announced.Sizes, s.Pager = nil, health.Pager{}
			}
			s.Pager.Due, s.Pager.FormerOwners = nil, nil
			alert.Decide(s, policy)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, transition := range state.Outbox {
			got += transition.Kind + " " + string(transition.Report.Severity)
		}
		var page string
		if due := state.Pager.Due; due != nil {
			page = due.Kind + strings.Repeat(" elsewhere", len(state.Pager.FormerOwners))
		}
		if page != wantPage {
			t.Fatalf("audit %d (%s) gave the pager %q, want %q", hour+1, found, page, wantPage)
		}
		if got != want {
			t.Fatalf("audit %d (%s) gave %s, want %s", hour+1, found, cmp.Or(got, "no alert"), cmp.Or(want, "none"))
		}
	}
	return state
}

func TestTransitions(t *testing.T) {
	for name, story := range map[string][]string{
		"a sound table is silent":     {"", "info", "", "", "", ""},
		"once, not once per audit":    {"dead > opened critical", "dead", "dead blocked", " > resolved ok", ""},
		"up and down":                 {"stale > opened warning", "bloat > worsened warning", "dead > worsened critical", "dead missing > worsened critical", "bloat > improved warning", "info > resolved ok"},
		"a second dead write":         {"dead > opened critical", "dead dead2 > worsened critical", "dead2", "dead dead2"},
		"one fault replaces another":  {"missing > opened critical", "dead > worsened critical", "dead", "missing > worsened critical"},
		"the same fault again":        {"dead > opened critical", " > resolved ok", "dead > opened critical"},
		"reminders at their interval": {"bloat > opened warning", "bloat", "bloat", "bloat", "bloat > reminder warning", "bloat", "bloat", "bloat", "bloat > reminder warning"},

		"a new warning beside another":  {"bloat > opened warning", "bloat stale > worsened warning", "bloat stale", "bloat", "bloat stale > worsened warning"},
		"or beside damage":              {"missing > opened critical", "missing stale > worsened critical", "missing stale"},
		"a failure forgets no warning":  {"bloat stale > opened warning", "fail", "bloat stale"},
		"an upgrade is no news":         {"bloat stale missing80 > opened critical", "fail upgrade", "bloat stale missing80", "bloat stale missing80"},
		"damage that grows":             {"missing > opened critical", "missing80 > worsened critical", "missing3", "missing80"},
		"damage that creeps":            {"missing3 > opened critical", "missing5", "missing80 > worsened critical"},
		"damage that grows in a snooze": {"missing > opened critical", "missing80 snooze:missing", "missing80", "missing80", "missing80 > worsened critical"},
		"bloat that grows is no news":   {"bloat > opened warning", "bloat80"},
		"a dormant table never reminds": {"bloat dormant > opened warning", "bloat dormant", "bloat dormant", "fail", "bloat dormant", "bloat dormant", "bloat > reminder warning"},

		"one failure is a hiccup":         {"", "fail", "", "fail", ""},
		"two failures alert":              {"fail", "fail > opened unknown", "fail", "fail", "fail", "fail > reminder unknown", " > resolved ok"},
		"a running restore alerts nobody": {"fail restore", "fail restore", "fail restore", ""},
		"and resolves nothing":            {"missing > opened critical", "fail restore", "fail restore", " > resolved ok"},
		"a failure resolves nothing":      {"dead > opened critical", "fail", "dead"},
		"nor do two":                      {"dead > opened critical", "fail", "fail > worsened unknown", "dead > improved critical", " > resolved ok"},
		"damage found before a failure":   {"missing fail > opened critical", "missing fail > worsened critical", "missing fail"},
		"a recovery that finds damage":    {"fail", "fail > opened unknown", "dead > worsened critical", " > resolved ok"},
		"an outage speaks for the table":  {"fail", "fail outage", "fail outage", ""},
		"until the outage is over":        {"fail", "fail outage", "fail > opened unknown", " > resolved ok"},
		"an outage hides no later damage": {"fail", "fail outage", "dead > opened critical"},

		"anomalies off":                 {"dead off", "missing off", "off"},
		"anomalies off, failures not":   {"missing fail off", "missing fail off > opened unknown", "missing off > resolved critical", "off"},
		"anomalies on again":            {"dead off", "dead > opened critical"},
		"a live writer pages nobody":    {"dead blocked unconfirmed", ""},
		"a dead one pages when certain": {"dead blocked unconfirmed", "dead blocked > opened critical"},
		"a suspicion resolves nothing":  {"bloat > opened warning", "dead unconfirmed", " > resolved ok"},
		"a suspicion hides no damage":   {"dead missing unconfirmed > opened critical", "dead missing > worsened critical"},

		"a snooze ends":                    {"dead > opened critical", "dead snooze:", "dead", "dead", "dead > reminder critical", "dead"},
		"it ends before a reminder is due": {"dead > opened critical", "dead snooze:dead", "dead dead2", "dead dead2", "dead dead2 > worsened critical"},
		"what came meanwhile is announced": {"snooze:", "missing", "missing", "missing > opened critical"},
		"what came and went is not":        {"snooze:", "missing", "", ""},
		"an open alert still resolves":     {"dead > opened critical", "bloat snooze:", " > resolved ok", "dead"},
		"a snooze covers failures":         {"fail snooze:", "fail", "fail", "fail > opened unknown"},
		"a snoozed code does not":          {"fail snooze:dead", "fail > opened unknown"},
		"a snoozed code is no recovery":    {"dead > opened critical", "dead snooze:dead", "dead blocked"},
		"nor does it raise another's tone": {"dead snooze:dead", "dead stale > opened warning", "dead stale", "dead stale > worsened critical"},
		"an effect that turns critical":    {"bloat snooze:bloat", "bloat exposed > opened critical"},
		"a hiccup as the snooze ends":      {"bloat stale snooze:stale > opened warning", "bloat stale", "bloat stale", "fail", "bloat stale > reminder warning"},
	} {
		t.Run(name, func(t *testing.T) { tell(t, story...) })
	}
}

func TestTheEndOfASnoozeIsExplained(t *testing.T) {
	state := tell(t, "bloat stale snooze:stale > opened warning", "bloat stale", "bloat stale", "bloat stale > reminder warning")
	if remarks := state.Outbox[0].Remarks; len(remarks) != 1 || !strings.HasSuffix(remarks[0], "Its reason was: known") || len(state.Snoozes) != 0 {
		t.Errorf("remarks %q, snoozes %v", remarks, state.Snoozes)
	}
}

func TestAnAlertSaysWhatItLeavesOut(t *testing.T) {
	r := tell(t, "dead stale snooze:dead > opened warning").Outbox[0].Report
	if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "CRITICAL_INFLIGHT_CORRUPTION") || !strings.Contains(r.Notes[0], "abandoned-write") {
		t.Errorf("notes: %q", r.Notes)
	}
}

func TestWhatPages(t *testing.T) {
	for name, story := range map[string][]string{
		"critical, until it is not":        {"page:critical bloat > opened warning", "dead > worsened critical ! opened", "dead", "bloat > improved warning ! resolved", " > resolved ok"},
		"what was raised":                  {"page:critical stale > opened warning", "stale raise > worsened critical ! opened", "stale > improved warning ! resolved"},
		"a reminder renews the incident":   {"page:critical dead > opened critical ! opened", "dead", "dead", "dead", "dead > reminder critical ! opened"},
		"a new warning does not":           {"page:critical dead > opened critical ! opened", "dead stale > worsened critical", "dead stale missing > worsened critical ! opened"},
		"unless warnings page":             {"page:warning dead > opened critical ! opened", "dead stale > worsened critical ! opened"},
		"failed audits do not":             {"page:critical fail", "fail > opened unknown", " > resolved ok"},
		"unless that is set":               {"page:unknown fail", "fail > opened unknown ! opened", "fail", "bloat > worsened warning ! resolved"},
		"nor do they end an incident":      {"page:critical dead > opened critical ! opened", "fail", "fail > worsened unknown", " > resolved ok ! resolved"},
		"warnings, if that is set":         {"page:warning bloat > opened warning ! opened", "bloat page:never ! resolved", "dead > worsened critical"},
		"a suspicion does not":             {"page:critical dead unconfirmed", "dead > opened critical ! opened"},
		"a snooze stands people down":      {"page:critical dead > opened critical ! opened", "dead snooze: ! resolved", "dead", "dead", "dead > reminder critical ! opened"},
		"but not one of another code":      {"page:critical dead stale > opened critical ! opened", "dead stale snooze:stale", "dead snooze:dead ! resolved"},
		"a new owner takes it over":        {"page:critical dead > opened critical ! opened", "dead @sales ! opened elsewhere", "dead @sales", " > resolved ok ! resolved elsewhere"},
		"what an earlier release opened":   {"dead > opened critical", "page:critical dead upgrade ! opened"},
		"old damage of a dormant table":    {"page:critical missing dormant > opened critical", "missing dormant", "missing ! opened"},
		"its new damage":                   {"page:critical missing dormant > opened critical", "missing80 dormant > worsened critical ! opened", "dormant > resolved ok ! resolved"},
		"and again after a snooze":         {"page:critical dormant", "missing dormant > opened critical ! opened", "missing dormant snooze: ! resolved", "missing dormant", "missing dormant", "missing dormant > reminder critical ! opened"},
		"being stale is no new damage":     {"page:critical dormant", "stale raise dormant > opened critical"},
		"falling dormant ends no incident": {"page:critical stale raise > opened critical ! opened", "stale raise dormant"},
	} {
		t.Run(name, func(t *testing.T) { tell(t, story...) })
	}
}
