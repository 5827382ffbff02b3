//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

func TestTheScheduleMailsAnOwnersWeeklyDigest(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	orders := s.UploadFixture("crashed-writer", "lake/orders", longDead)
	s.Put("conf/sentinel.yaml", []byte("tables: [{location: "+orders+", owner: sales}]"))
	s.Deploy(harness.Parameters{"ConfigUri": s.Location("conf/sentinel.yaml"), "MailTo": "on-call@example.com", "WeeklyDigest": "monday"})
	mail := s.Reading("MailTopicArn")
	_, err := s.Invoke(map[string]string{"location": orders})
	must(t, err)
	_, err = health.NewStore(dynamo.New(s.Config, s.Outputs["HealthTableName"])).Update(t.Context(), orders, time.Now(), func(state *health.State) (bool, error) {
		state.FirstAudit = state.FirstAudit.AddDate(0, 0, -8)
		return true, nil
	})
	must(t, err)

	s.RunSchedule(report.DepthFull)
	s.RunSchedule(report.DepthFull)
	isDigest := func(a harness.Alert) bool { return a.Attributes["transition"].Value == alert.WeeklyDigest }
	digest := mail.AwaitAlert("the digest", isDigest)
	if digest.Attributes["owner"].Value != "sales" || !strings.Contains(digest.Message, crashedName+": critical (abandoned-write), open for") {
		t.Errorf("got %+v", digest)
	}
	if sent := slices.DeleteFunc(s.Alerts(), func(a harness.Alert) bool { return !isDigest(a) }); len(sent) != 1 {
		t.Errorf("two rounds sent %d digests", len(sent))
	}
	expectExit(t, onCall{Stack: s, t: t}.paste("report", strings.Replace(digest.Message, "week.html", "-", 1)), 0, "1 of 1 table is critical")
}
