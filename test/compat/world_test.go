package compat

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

const (
	bucket    = "example-lake"
	warehouse = "s3://" + bucket + "/warehouse/"
	configURI = "s3://" + bucket + "/sentinel.yaml"

	inDynamoDB = " --health-table health"
	inFile     = " --state state.db"

	orphan     = "warehouse/customers/lima/stray-0_0-0-0_20991231000000000.parquet"
	orphanData = "rows that no write owns"
	quarantine = "s3://" + bucket + "/quarantine"
)

const configFile = `version: 1
owner: checkout
labels: {tier: gold}
writer_timezone: UTC
trigger_rollback_flow: true
rollback_approval: always
tables:
  - {location: "s3://example-lake/warehouse/orders", table_name: orders}
  - {location: "s3://example-lake/warehouse/returns", table_name: returns}
  - {location: "s3://example-lake/warehouse/clicks", table_name: clicks}
  - {location: "s3://example-lake/warehouse/customers", table_name: customers, fail_on_critical_anomalies: true}
  - {location: "s3://example-lake/locked/a", table_name: a}
  - {location: "s3://example-lake/locked/b", table_name: b}
  - {location: "s3://example-lake/locked/c", table_name: c}
`

var deployment = []string{
	"HUDI_SENTINEL_STACK_NAME=sentinel",
	"HUDI_SENTINEL_SCOPE=" + bucket,
	"HUDI_SENTINEL_CONFIG_URI=" + configURI,
	"HUDI_SENTINEL_HEALTH_TABLE=health",
	"HUDI_SENTINEL_TOPIC_ARN=arn:aws:sns:us-east-1:123456789012:alerts",
	"HUDI_SENTINEL_SCHEDULE_QUEUE_URL=schedule",
	"HUDI_SENTINEL_REPAIR_STATE_MACHINE_ARN=arn:aws:states:us-east-1:123456789012:stateMachine:repair",
	"HUDI_SENTINEL_REPAIR_ENGINE=glue",
	"HUDI_SENTINEL_PER_TABLE_METRICS=true",
	// A century, so that a recorded request can still be answered.
	"HUDI_SENTINEL_APPROVAL_TIMEOUT_HOURS=876000",
}

// world is a lake, a stack's services and a user's folder, all on loopback.
type world struct {
	*testing.T
	programs programs
	lake     *s3test.Server
	cloud    *cloud
	home     string
	env      []string
	// offers collects what the programs are seen to offer.
	offers facts
}

func newWorld(t *testing.T, built programs) *world {
	w := &world{T: t, programs: built, lake: s3test.Start(t, bucket), cloud: &cloud{held: held{items: object{}}}, home: t.TempDir(), offers: facts{}}
	services := httptest.NewServer(w.cloud)
	t.Cleanup(services.Close)
	w.env = append(awstest.Environment(services.URL), "AWS_ENDPOINT_URL_S3="+w.lake.URL, "HOME="+w.home)
	w.configure(configFile)
	return w
}

func (w *world) configure(file string) {
	w.lake.Put(bucket, "sentinel.yaml", []byte(file), time.Time{})
}

func (w *world) upload(fixture string, paths ...string) {
	table := folder.New(fixturetest.Table(w, fixture, time.Now().Add(-100*time.Hour)))
	for _, path := range paths {
		location, err := storage.ParseLocation("s3://" + bucket + "/" + path)
		w.must(err)
		w.lake.Upload(table, location)
	}
}

func (w *world) fillLake() {
	w.upload("crashed-writer", "warehouse/orders", "warehouse/returns", "warehouse/old")
	w.upload("cleaner-behind", "warehouse/clicks")
	w.upload("sound", "warehouse/customers", "locked/a", "locked/b", "locked/c")
}

// live uses the product until it has stored an item of every kind. It returns
// the messages that passed through the queue.
func (w *world) live() (messages []string) {
	w.fillLake()
	w.lake.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.String(), "locked") && s3test.Refuse(out, http.StatusForbidden, "AccessDenied", "Access Denied")
	})
	// Three tables that fail twice are an outage.
	messages = append(w.schedule("full"), w.schedule("timeline")...)
	messages = append(messages, w.repair()...)

	// An alert that cannot be published stays in the outbox.
	w.cloud.with(func(h *held) { h.topicDown = true })
	w.invoke("audit", object{"location": warehouse + "old"})
	w.cloud.with(func(h *held) { h.topicDown = false })

	w.ask("run --config " + configURI + inFile)
	w.ask("run --config " + configURI + inFile)
	w.ask("run " + warehouse + "old" + inFile)
	for _, store := range []string{inDynamoDB, inFile} {
		w.ask("snooze clicks --for 1h --code clean-overdue --reason backfill --by on-call" + store)
		w.ask("retire " + warehouse + "old --reason replaced" + store)
	}

	w.lake.Put(bucket, orphan, []byte(orphanData), time.Now().Add(-200*time.Hour))
	w.ask("sweep " + warehouse + "customers --apply --audit-log sweep.jsonl --quarantine " + quarantine)

	w.configure("no_such_setting: 1")
	w.invoke("audit", object{"schedule": "full"})
	w.configure(configFile)
	return messages
}

// schedule runs the schedule and delivers what it queues, and what that queues.
func (w *world) schedule(depth string) (messages []string) {
	w.mustInvoke("audit", object{"schedule": depth})
	for queued := w.dequeue(); len(queued) > 0; queued = w.dequeue() {
		for _, message := range queued {
			w.mustInvoke("audit", delivery(message))
		}
		messages = append(messages, queued...)
	}
	return messages
}

func (w *world) dequeue() (messages []string) {
	w.cloud.with(func(h *held) { messages, h.queue = h.queue, nil })
	return messages
}

func delivery(message string) object {
	return object{"Records": []any{object{"eventSource": "aws:sqs", "messageId": "1", "body": message}}}
}

// repair takes each execution that the audits started through a request for
// approval and up to its job, where it holds a lease.
func (w *world) repair() (messages []string) {
	for _, execution := range w.cloud.now().executions {
		name, plan := text(execution, "name"), w.decode([]byte(text(execution, "input")))
		w.offers.addShape("input of a state machine", plan)
		w.step("finish", "earlier-"+name, object{"plan": plan, "unanswered": object{"Error": "States.Timeout"}})
		asking := w.step("guard", name, object{"plan": plan})
		w.step("ask", name, object{"plan": plan, "guard": asking})
		w.step("guard", name, object{"plan": plan, "decision": object{"approved": true, "instants": at(plan, "target_instants")}})
	}
	return w.dequeue()
}

func (w *world) step(step, execution string, state object) any {
	w.Helper()
	return w.mustInvoke("repair", object{"step": step, "execution": execution, "token": "token-of-" + execution, "state": state})
}
