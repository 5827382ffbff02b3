package handler

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/trigger"
)

func TestADirectInvokeReturnsTheReport(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("crashed-writer", "dw/orders")
		w.upload("sound", "dw/b")
		w.config = "tables: {location: s3://lake/dw/b, table_name: listed}\nexclude: orders"
		for _, c := range []struct {
			payload js
			want    report.Status
		}{
			{js{"location": "s3a://lake/dw/orders/"}, report.StatusAbandonedWrite},
			{js{"table_name": "orders", "depth": "timeline"}, report.StatusAbandonedWrite}, // known from its record
			{js{"table_name": "listed"}, report.StatusHealthy},
		} {
			equal(w, encode(c.payload), w.mustInvoke(c.payload).(report.Report).Status, c.want)
		}
		equal(w, "audits", w.audits(), 3)
	})
}

func TestAMistypedLocationIsUnknownAndLeavesNoRecord(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config = "tables: s3://lake/dw/listed"
		for table, stored := range map[string]bool{"dw/typo": false, "dw/listed": true} {
			verdict := w.mustInvoke(js{"location": "s3://lake/" + table}).(report.Report)
			equal(w, "failure", verdict.Failure.Kind, report.FailureNoTable)
			equal(w, table+" is stored", w.state(table).Exists(), stored)
		}
	})
}

func TestNothingOutsideTheScopeIsAuditedWhoeverAsks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw_v2/a")
		w.config = "tables: [{location: s3://lake/dw_v2/a, table_name: beside}, {location: /tmp, table_name: folder}]"
		for _, payload := range []js{
			{"location": "s3://lake/dw_v2/a"}, {"location": "s3://lake"}, {"location": "s3://other/dw"}, {"location": "s3://lake/dw/../dw_v2/a"},
			{"location": "/tmp"}, {"location": "file:///tmp"}, {"table_name": "beside"}, {"table_name": "folder"},
		} {
			if _, err := w.invoke(payload); !errors.As(err, new(InvalidRequest)) {
				w.Errorf("%v: %v", payload, err)
			}
			equal(w, "failed messages", w.deliver(encode(payload)), "0")
		}
		equal(w, "opened", len(w.opened), 0)
	})
}

func TestFailOnCriticalFailsAfterStoringAndAlerting(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("crashed-writer", "dw/crashed")
		w.upload("cleaner-behind", "dw/warning")
		w.config = "fail_on_critical_anomalies: true"
		if _, err := w.invoke(js{"location": "s3://lake/dw/crashed"}); !errors.As(err, new(CriticalVerdict)) || !strings.Contains(err.Error(), "crashed is CRITICAL_INFLIGHT_CORRUPTION") {
			w.Errorf("critical: %v", err)
		}
		equal(w, "status", w.status("dw/crashed"), report.StatusAbandonedWrite)
		equal(w, "alerts", len(w.alerts), 1)
		if _, err := w.invoke(js{"location": "s3://lake/dw/nothing"}); !errors.As(err, new(UnknownVerdict)) {
			w.Errorf("unknown: %v", err)
		}
		equal(w, "a warning passes", w.mustInvoke(js{"location": "s3://lake/dw/warning"}).(report.Report).Severity, report.SeverityWarning)
		equal(w, "events never fail for it", w.deliver(committed("dw/crashed"), `{"location":"s3://lake/dw/crashed"}`), "")
	})
}

// call is a request to the Function URL.
type call struct {
	method, body string
	headers      js
	signed       bool
}

func (w *world) call(c call) events.LambdaFunctionURLResponse {
	w.Helper()
	context := js{"http": js{"method": c.method}}
	if c.signed {
		context["authorizer"] = js{"iam": js{"accountId": "123456789012"}}
	}
	return w.mustInvoke(js{"version": "2.0", "requestContext": context, "headers": c.headers, "body": c.body}).(events.LambdaFunctionURLResponse)
}

func TestTheWebhookKnowsItsCallerFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		key, keyErr := "s3cret\n", error(nil)
		w.deps.WebhookKey = func(context.Context) (string, error) { return key, keyErr }
		try := func(auth string, headers js, signed bool, want int) {
			w.Helper()
			w.deps.Deployment.WebhookAuth, w.opened = auth, nil
			got := w.call(call{"POST", `{"location":"s3://lake/dw/a"}`, headers, signed})
			equal(w, auth+" "+encode(headers), got.StatusCode, want)
			equal(w, "the lake was read", len(w.opened) > 0, want == http.StatusOK)
		}
		right := js{"authorization": "Bearer s3cret"}
		try(config.WebhookOff, right, true, http.StatusNotFound)
		try(config.WebhookIAM, nil, true, http.StatusOK)
		try(config.WebhookIAM, right, false, http.StatusForbidden)
		try(config.WebhookKey, right, false, http.StatusOK)
		try(config.WebhookKey, js{"X-Api-Key": "s3cret"}, false, http.StatusOK)
		try(config.WebhookKey, nil, true, http.StatusUnauthorized)
		for _, wrong := range []string{"Bearer s3cre", "Bearer s3cret1", "Bearer S3CRET", "Bearer ", "Basic s3cret"} {
			try(config.WebhookKey, js{"authorization": wrong}, false, http.StatusUnauthorized)
		}
		key = " "
		try(config.WebhookKey, js{"x-api-key": " "}, false, http.StatusUnauthorized)
		keyErr = errInjected
		try(config.WebhookKey, right, false, http.StatusServiceUnavailable)
		equal(w, "log lines with a key", w.lines("s3cre"), 0)
	})
}

func TestTheWebhooksStatusCodes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("crashed-writer", "dw/a")
		w.deps.Deployment.WebhookAuth = config.WebhookIAM
		const table, strict = `{"location":"s3://lake/dw/a"}`, "fail_on_critical_anomalies: true"
		for _, c := range []struct {
			config, method, body string
			status               int
			holds                string
		}{
			{"ownr: a", "POST", table, http.StatusInternalServerError, "c.yaml:1"},
			{"", "POST", table, http.StatusOK, `"status":"CRITICAL_INFLIGHT_CORRUPTION"`},
			{strict, "POST", table, http.StatusConflict, `"status":"CRITICAL_INFLIGHT_CORRUPTION"`},
			{strict, "POST", `{"location":"s3://lake/dw/none"}`, http.StatusFailedDependency, `"status":"UNKNOWN"`},
			{"", "GET", table, http.StatusMethodNotAllowed, "use POST"},
			{"", "POST", "location=a", http.StatusBadRequest, "not a JSON object"},
			{"", "POST", `{"schedule":"full"}`, http.StatusBadRequest, "unknown key"},
			{"", "POST", table + strings.Repeat(" ", trigger.MaxCallBytes), http.StatusRequestEntityTooLarge, "16 KiB"},
			{"", "POST", `{"location":"s3://lake/other"}`, http.StatusForbidden, "outside the stack's scope"},
			{"", "POST", `{"table_name":"nobody"}`, http.StatusNotFound, "give its location"},
			{"ownr: a", "POST", table, http.StatusOK, "used the last good one"},
		} {
			w.config = c.config
			if got := w.call(call{method: c.method, body: c.body, signed: true}); got.StatusCode != c.status || !strings.Contains(got.Body, c.holds) {
				w.Errorf("%s %.40s: got %d %.200s; want %d with %s", c.method, c.body, got.StatusCode, got.Body, c.status, c.holds)
			}
		}
		w.config, w.onCommit = "", func(string) error { return errInjected }
		equal(w, "a verdict that was not stored", w.call(call{method: "POST", body: table, signed: true}).StatusCode, http.StatusServiceUnavailable)
	})
}
