package page

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func table(name string, status report.Status, severity report.Severity) Table {
	r := report.New(name, "s3://lake/"+name, report.DepthFull, noon)
	r.Status, r.Severity, r.Readable = status, severity, report.AnswerYes
	return Table{Reviewed: render.Reviewed{Standing: render.Standing{Report: r}}}
}

func html(t *testing.T, tables ...Table) string {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, Fleet{Source: "a test", Now: noon, PricePerGBMonth: 0.023, Tables: tables}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// column returns one field of every table, as the script gets it.
func column(t *testing.T, page, field string) string {
	t.Helper()
	packed := regexp.MustCompile(`<template id="data">(.*)</template>`).FindStringSubmatch(page)[1]
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		t.Fatal(err)
	}
	var d struct{ Columns map[string]json.RawMessage }
	if err := json.NewDecoder(unzipped).Decode(&d); err != nil {
		t.Fatal(err)
	}
	return string(d.Columns[field])
}

func TestTablesComeWorstFirstAndExpiredIsNotHealthy(t *testing.T) {
	expired := table("b", report.StatusHealthy, report.SeverityOK)
	expired.Expired, expired.ValidUntil = true, noon
	out := html(t, table("a", report.StatusHealthy, report.SeverityOK), expired,
		table("c", report.StatusDamaged, report.SeverityCritical), table("c", report.StatusDegraded, report.SeverityWarning))
	if got := column(t, out, "severity") + column(t, out, "name"); got != `["critical","unknown","warning","ok"]["c","b","c","a"]` {
		t.Errorf("got %s", got)
	}
	if !strings.Contains(out, "<h1>1 of 4 tables is critical</h1>") {
		t.Error("the heading does not lead with the critical table")
	}
	if out := html(t, expired); strings.Contains(column(t, out, "answers"), "yes") || !strings.Contains(out, "1 of 1 table is in an unknown state") {
		t.Error("an expired record still vouches for its table")
	}
	if out := html(t); !strings.Contains(out, `<header class="unknown">`) {
		t.Error("an empty store looks like good news")
	}
}

func TestAnUnreadStackIsNeverGoodNews(t *testing.T) {
	fleet := Fleet{Unread: []string{"The stack eu could not be read."}, Tables: []Table{table("a", report.StatusHealthy, report.SeverityOK)}}
	if heading, severity := title(fleet); heading != "1 stack could not be read" || severity != report.SeverityUnknown {
		t.Errorf("got %s: %s", severity, heading)
	}
}

func TestUsersTextIsEscapedEverywhere(t *testing.T) {
	const evil = `"><img src=x onerror=alert(1)></title></script>`
	hostile := table(evil, evil, evil)
	hostile.Owner, hostile.Labels, hostile.Snoozes = evil, map[string]string{evil: evil}, []string{evil}
	hostile.History = []render.Moment{{At: noon.Add(-time.Hour), Status: evil + "!", Severity: evil}}
	r := &hostile.Report
	finding := report.Finding{
		Code: evil, Severity: evil, Summary: evil, Remedy: "`" + evil + "`", Threshold: evil, DoNotDelete: evil,
		Instants: []string{evil}, Paths: []string{evil}, Evidence: []string{evil},
	}
	effect := finding
	effect.Code, effect.CausedBy = "effect", evil
	r.Findings, r.Notes, r.Fresh = []report.Finding{finding, effect}, []string{evil}, evil
	r.Failure = &report.Failure{Kind: evil, Message: evil, Remedy: evil}
	r.Pending = []report.Pending{{Instant: evil, Action: evil, Verdict: evil, Reason: evil}}
	r.Storage = &report.Storage{HeaviestPartitions: []report.PartitionUsage{{Partition: evil}}}
	out := html(t, hostile)
	if strings.Contains(out, "<img") || strings.Count(out, "</script>") != 1 || !strings.Contains(out, "&lt;img") {
		t.Errorf("got\n%s", out[strings.Index(out, "<body>"):])
	}
}

func TestAnOldPendingInstantIsStillDrawn(t *testing.T) {
	r := report.Report{
		Timeline: []report.Instant{{Instant: "5", Action: "commit"}, {Instant: "6", Action: "clean"}, {Instant: "7", Action: "commit"}},
		Pending:  []report.Pending{{Instant: "1", Action: "commit", Verdict: report.VerdictAbandoned}, {Instant: "7", Action: "commit", Verdict: report.VerdictActive}},
	}
	for i := range r.Timeline {
		r.Timeline[i].State = "completed"
	}
	if got := fmt.Sprint(newTimelineData(r, noon).Marks); got != "[[commit abandoned critical] [commit] [clean] [commit active info]]" {
		t.Errorf("got %s", got)
	}
}

func TestHistoryShowsSilenceAsAGap(t *testing.T) {
	sound := table("a", report.StatusHealthy, report.SeverityOK)
	at := func(hoursAgo int, status string, severity report.Severity) render.Moment {
		return render.Moment{At: noon.Add(-time.Duration(hoursAgo) * time.Hour), Status: status, Severity: severity}
	}
	for _, hoursAgo := range []int{104, 100, 8, 4} {
		sound.History = append(sound.History, at(hoursAgo, "HEALTHY", report.SeverityOK))
	}
	sound.Coverage = 12 * time.Hour
	want := []render.Moment{at(104, "HEALTHY", report.SeverityOK), at(88, statusNoData, severityNoData), at(8, "HEALTHY", report.SeverityOK)}
	if got := changes(sound); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATableThatIsNewlyWatchedIsNoGrowth(t *testing.T) {
	old, young := table("old", report.StatusHealthy, report.SeverityOK), table("young", report.StatusHealthy, report.SeverityOK)
	old.Report.Storage = &report.Storage{Total: report.Usage{Bytes: 1000}}
	young.Report.Storage = old.Report.Storage
	for days, size := range []int64{700, 800, 1100, 900, 1000} {
		old.History = append(old.History, render.Moment{At: noon.Add(time.Duration(days-4) * render.Day), Bytes: &size})
	}
	young.History = old.History[3:]
	if got := column(t, html(t, old, young), "sizes"); got != "[[100,-200,300,100],[100,0,0,0]]" {
		t.Errorf("got %s", got)
	}
}
