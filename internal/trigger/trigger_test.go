package trigger

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

func lake(paths ...string) []storage.Location {
	var locations []storage.Location
	for _, path := range paths {
		locations = append(locations, storage.Location{Scheme: storage.S3, Bucket: "example-lake", Path: path})
	}
	return locations
}

func samples(t testing.TB) map[string][]byte {
	t.Helper()
	files, err := filepath.Glob("../../events/*.json")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]byte{}
	for _, file := range files {
		if all[strings.TrimSuffix(filepath.Base(file), ".json")], err = os.ReadFile(file); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

type js = map[string]any

func s3Event(key, at string) string {
	return encode(js{"Records": []js{{"eventSource": "aws:s3", "eventName": "ObjectCreated:Put", "eventTime": at,
		"s3": js{"bucket": js{"name": "example-lake"}, "object": js{"key": key}}}}})
}

func bridgeEvent(key, at string) string {
	return encode(js{"source": "aws.s3", "detail-type": "Object Created", "time": at,
		"detail": js{"bucket": js{"name": "example-lake"}, "object": js{"key": key}}})
}

func sqsEvent(bodies ...string) string {
	var records []js
	for i, body := range bodies {
		records = append(records, js{"eventSource": "aws:sqs", "messageId": string(rune('a' + i)), "body": body})
	}
	return encode(js{"Records": records})
}

func snsBody(message string) string { return encode(js{"Type": "Notification", "Message": message}) }

// requestsOf returns everything that an event asks for.
func requestsOf(event Event) []Request {
	switch event := event.(type) {
	case Request:
		return []Request{event}
	case Notification:
		return event.Requests
	case Batch:
		var all []Request
		for _, message := range event.Messages {
			all = append(all, message.Requests...)
		}
		return all
	case Call:
		if request, err := event.Request(); err == nil {
			return []Request{request}
		}
	}
	return nil
}

func TestEverySampleDecodes(t *testing.T) {
	changed := func(paths ...string) []Request {
		return []Request{{Readings: lake(paths...), Depth: report.DepthTimeline, NotBefore: time.Date(2026, 3, 7, 16, 25, 3, 0, time.UTC), FromStorage: true}}
	}
	const id, body = "00000000-0000-4000-8000-00000000010", `{"location":"s3://example-lake/warehouse/orders"}`
	const file = "warehouse/orders/lima/5e1f0c2a-0000-4000-8000-000000000000-0_0-31-26_20250307162458438.parquet"
	orders := changed("warehouse/orders")
	want := map[string]Event{
		"s3":                      Notification{Requests: orders},
		"s3-encoded-key":          Notification{Requests: changed("env=prod/daily orders", "env%3Dprod/daily+orders")},
		"s3-test-event":           Notification{},
		"eventbridge":             Notification{Requests: orders},
		"eventbridge-bucket-root": Notification{Requests: changed("")},
		"eventbridge-deleted":     Notification{Deletions: []Deletion{{Bucket: "example-lake", Keys: []string{file}, NotBefore: orders[0].NotBefore, Lifecycle: true, Requester: "s3.amazonaws.com"}}},
		"sns":                     Notification{Requests: orders},
		"sqs-s3":                  Batch{[]Message{{ID: id + "1", Requests: orders}, {ID: id + "2"}}},
		"sqs-sns":                 Batch{[]Message{{ID: id + "1", Requests: orders}}},
		"sqs-eventbridge":         Batch{[]Message{{ID: id + "1", Requests: orders}, {ID: id + "2"}}},
		"sqs-scheduled-table": Batch{[]Message{{ID: id + "1", Requests: []Request{
			{Readings: lake("warehouse/orders"), Depth: report.DepthFull, NotBefore: time.Date(2026, 3, 7, 16, 0, 0, 0, time.UTC)}}}}},
		"schedule-timeline": Schedule{report.DepthTimeline},
		"schedule-full":     Schedule{report.DepthFull},
		"direct-location":   Request{Readings: lake("warehouse/orders"), Depth: report.DepthFull},
		"direct-name":       Request{TableName: "orders", Depth: report.DepthTimeline},
		"test-alert":        TestAlert{},
		"webhook-key":       Call{Method: "POST", Key: "example-key", body: body},
		"webhook-iam":       Call{Method: "POST", Signed: true, body: body},
	}
	got := map[string]Event{}
	for name, payload := range samples(t) {
		var err error
		if got[name], err = Decode(payload); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Call{})); diff != "" {
		t.Error(diff)
	}
}

func TestWhichKeysTrigger(t *testing.T) {
	const t1, t2 = "20260307162458438", "20260307162501120"
	triggers := []string{"hoodie.properties", "20200101000000.commit", "timeline/" + t1 + ".commit"}
	for _, action := range []string{"commit", "deltacommit", "replacecommit", "clean", "rollback", "restore", "savepoint", "indexing"} {
		triggers = append(triggers, t1+"."+action, "timeline/"+t1+"_"+t2+"."+action)
	}
	quiet := []string{
		"", t1 + ".inflight", t1 + ".commit.requested", "timeline/" + t1 + ".clustering.inflight", "." + t1 + ".commit.crc", t1 + ".commit.tmp",
		"hoodie.properties.backup", "timeline/hoodie.properties", ".heartbeat/" + t1, ".temp/" + t1 + "/MARKERS0", ".temp/" + t1 + ".commit",
		".locks/table_lock.json", "archived/.commits_.archive.1_1-0-1", "timeline/history/" + t1 + "_" + t2 + "_0.parquet",
		"metadata/.hoodie/" + t1 + ".deltacommit", "metadata/.hoodie/timeline/" + t1 + "_" + t2 + ".deltacommit", "metadata/.hoodie/hoodie.properties",
		".aux/.sample_writes/" + t1 + "/.hoodie/" + t1 + ".commit", ".schema/" + t1 + ".schemacommit", "notes.commit",
	}
	check := func(key string, want []storage.Location) {
		t.Helper()
		for _, payload := range []string{s3Event(key, ""), bridgeEvent(key, "")} {
			event, err := Decode([]byte(payload))
			var got []storage.Location
			for _, request := range requestsOf(event) {
				got = append(got, request.Readings...)
			}
			if err != nil || !cmp.Equal(got, want) {
				t.Errorf("%s: got %v, %v; want %v", key, got, err, want)
			}
		}
	}
	for prefix, table := range map[string]string{"": "", "dw/orders/": "dw/orders", "metadata/": "metadata", "100%/": "100%"} {
		for _, file := range triggers {
			check(prefix+".hoodie/"+file, lake(table))
		}
		for _, file := range quiet {
			check(prefix+".hoodie/"+file, nil)
		}
	}
	for _, key := range []string{"t/" + t1 + ".commit", "t/old.hoodie/" + t1 + ".commit", "t/.hoodie_bak/hoodie.properties",
		"a/../b/.hoodie/hoodie.properties", "a//b/.hoodie/hoodie.properties", "/.hoodie/hoodie.properties"} {
		check(key, nil)
	}
	check("dw%2Forders%2F.hoodie%2F"+t1+".commit", lake("dw/orders"))
}

func TestEventBridgeKeysAreReadRawFirst(t *testing.T) {
	event, err := Decode([]byte(bridgeEvent("c++/.hoodie/hoodie.properties", "")))
	if err != nil || !cmp.Equal(requestsOf(event)[0].Readings, lake("c++", "c  ")) {
		t.Errorf("got %v, %v", event, err)
	}
}

func TestATimeThatProvesNothingNeverSkips(t *testing.T) {
	for _, at := range []string{"", "2026-03-07T16:25:01.337", "yesterday", "1970-01-01T00:00:00.000Z"} {
		event, err := Decode([]byte(s3Event("t/.hoodie/hoodie.properties", at)))
		if err != nil || !requestsOf(event)[0].NotBefore.IsZero() {
			t.Errorf("%q: got %v, %v", at, event, err)
		}
	}
}

func TestOnlyCreationTriggers(t *testing.T) {
	const key = "t/.hoodie/hoodie.properties"
	for payload, want := range map[string]int{
		strings.Replace(s3Event(key, ""), "ObjectCreated:Put", "s3:ObjectCreated:Copy", 1): 1,
		strings.Replace(s3Event(key, ""), "ObjectCreated:Put", "ObjectRemoved:Delete", 1):  0,
		strings.Replace(bridgeEvent(key, ""), "Object Created", "Object Tags Added", 1):    0,
	} {
		if event, err := Decode([]byte(payload)); err != nil || len(requestsOf(event)) != want {
			t.Errorf("%s: got %v, %v", payload, event, err)
		}
	}
}

func TestOneBadMessageSparesTheRest(t *testing.T) {
	good := s3Event("t/.hoodie/hoodie.properties", "")
	event, err := Decode([]byte(sqsEvent("not JSON", good, `{"schedule":"full"}`, snsBody(snsBody(snsBody(good))))))
	if err != nil {
		t.Fatal(err)
	}
	for i, message := range event.(Batch).Messages {
		if (message.Err == nil) != (i == 1) {
			t.Errorf("message %d: %+v", i, message)
		}
	}
}

func TestBadPayloadsNameTheCause(t *testing.T) {
	for payload, want := range map[string]string{
		``:                      "not a JSON object",
		`null`:                  "not a JSON object",
		`"s3://a/b"`:            "not a JSON object",
		`{"location":`:          "not valid JSON",
		"\xff\xfe{\x00}\x00":    "UTF-16",
		`{}`:                    "either location or table_name",
		`{"table":"orders"}`:    "did you mean table_name?",
		`{"location":7}`:        "location must be a string",
		`{"location":"/etc"}`:   "does not start with s3://",
		`{"location":"gs://a"}`: "does not start with s3://",
		`{"location":"s3://a/b","table_name":"b"}`:                      "either location or table_name",
		`{"location":"s3://a/b","dept":"timeline"}`:                     "did you mean depth?",
		`{"location":"s3://a/b","depth":"deep"}`:                        "neither timeline nor full",
		`{"location":"s3://a/b","role_arn":"x"}`:                        "this event takes location",
		`{"location":"s3://a/b","not_before":"now"}`:                    "not a time",
		`{"schema_version":2,"new":1}`:                                  `schema_version "2"`,
		`{"schedule":"hourly"}`:                                         "neither timeline nor full",
		`{"schedule":"full","location":"s3://a/b"}`:                     "this event takes schedule",
		`{"test_alert":false}`:                                          "a test alert is",
		`{"Records":{}}`:                                                "not those of S3",
		`{"Records":[{"eventSource":"aws:kinesis"}]}`:                   "aws:kinesis",
		`{"Records":[{"eventSource":"aws:sqs"}]}`:                       "no messageId",
		`{"source":"aws.ec2","detail-type":"x"}`:                        "aws.ec2",
		`{"requestContext":{},"httpMethod":"POST"}`:                     "format 2.0",
		bridgeEvent("", ""):                                             "lacks its bucket or its key",
		strings.Replace(bridgeEvent("k", ""), "example-lake", "a/b", 1): "not a bucket's name",
		strings.Repeat(" ", MaxPayloadBytes+1):                          "larger than 6 MiB",
	} {
		if _, err := Decode([]byte(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", payload, err, want)
		}
	}
}

func TestARequestAsPeopleTypeIt(t *testing.T) {
	event, err := Decode([]byte("\ufeff{\"location\": \" s3a://example-lake/t/ \", \"table_name\": null, \"depth\": \"Timeline\"}\r\n"))
	if want := (Request{Readings: lake("t"), Depth: report.DepthTimeline}); err != nil || !cmp.Equal(event, want) {
		t.Errorf("got %v, %v", event, err)
	}
}

func TestACallsBody(t *testing.T) {
	encoded := Call{body: base64.StdEncoding.EncodeToString([]byte(`{"table_name":"orders"}`)), base64: true}
	if request, err := encoded.Request(); err != nil || request.TableName != "orders" {
		t.Errorf("got %v, %v", request, err)
	}
	if _, err := (Call{body: strings.Repeat(" ", MaxCallBytes+1)}).Request(); !errors.Is(err, ErrCallTooLarge) {
		t.Errorf("got %v", err)
	}
	if _, err := (Call{body: `{"schedule":"full"}`}).Request(); err == nil {
		t.Error("a call started the schedule")
	}
}

func TestVersion1OfTheQueueMessageStillMatchesItsSample(t *testing.T) {
	body := Encode(lake("warehouse/orders")[0], report.DepthFull, time.Date(2026, 3, 7, 16, 0, 0, 0, time.UTC))
	if !strings.Contains(string(samples(t)["sqs-scheduled-table"]), encode(body)) {
		t.Errorf("the sample does not hold %s", body)
	}
}
