// Package trigger turns every event that the audit function takes into
// "audit this table at this depth" or "this file was deleted". It reads no storage and decides no scope.
package trigger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// MaxPayloadBytes is Lambda's own limit on an event.
const MaxPayloadBytes = 6 << 20

// Event is a decoded payload: Notification, Batch, Schedule, Request (a direct
// invoke), Call or TestAlert.
type Event interface{ event() }

// Request asks for the audit of one table.
type Request struct {
	// Readings is where the table is. An object's key gives two, the likelier
	// first, when it matters whether the sender URL-encoded it.
	Readings []storage.Location
	// TableName is set in place of Readings.
	TableName string
	Depth     report.Depth
	// NotBefore is a time by which the change had surely happened: an audit that
	// started later makes this one needless. Zero means that none does.
	NotBefore time.Time
	// FromStorage is true if a new object, not a person or the schedule, asked.
	FromStorage bool
}

// Notification is an S3, SNS or EventBridge event. It is empty if nothing in it
// calls for an audit.
type Notification struct {
	Requests  []Request
	Deletions []Deletion
}

// Batch is messages from SQS.
type Batch struct {
	Messages []Message
}

// Message is one message of a Batch. Err says why it could not be read.
type Message struct {
	ID          string
	Requests    []Request
	Deletions   []Deletion
	Redelivered bool
	Err         error
}

// Schedule asks for an audit of every table.
type Schedule struct {
	Depth report.Depth
}

// TestAlert asks for a message that shows whether alerts arrive.
type TestAlert struct{}

func (Request) event()      {}
func (Notification) event() {}
func (Batch) event()        {}
func (Schedule) event()     {}
func (Call) event()         {}
func (TestAlert) event()    {}

// Decode recognises a payload by its keys.
func Decode(payload []byte) (Event, error) {
	if len(payload) > MaxPayloadBytes {
		return nil, fmt.Errorf("the event is larger than %d MiB", MaxPayloadBytes>>20)
	}
	return decode(payload, 0)
}

// maxEnvelopes is SNS within SQS, with one to spare.
const maxEnvelopes = 3

func decode(payload []byte, envelopes int) (Event, error) {
	if envelopes > maxEnvelopes {
		return nil, errors.New("the event is wrapped in too many messages")
	}
	fields, err := parseObject(payload)
	if err != nil {
		return nil, err
	}
	switch {
	case fields.has("Records"):
		return decodeRecords(fields["Records"], envelopes)
	case fields.has("detail-type"):
		return decodeEventBridge(fields)
	case fields.has("requestContext"):
		return decodeCall(fields)
	case fields.text("Type") == "Notification":
		return unwrap(fields.text("Message"), envelopes)
	case fields.text("Event") == "s3:TestEvent":
		return Notification{}, nil
	case fields.has(keySchedule):
		return decodeSchedule(fields)
	case fields.has(keyTestAlert):
		return decodeTestAlert(fields)
	}
	return decodeRequest(fields)
}

// unwrap reads the body of an SQS or SNS message.
func unwrap(body string, envelopes int) (Notification, error) {
	event, err := decode([]byte(body), envelopes+1)
	if err != nil {
		return Notification{}, err
	}
	switch event := event.(type) {
	case Notification:
		return event, nil
	case Request:
		return Notification{Requests: []Request{event}}, nil
	}
	return Notification{}, errors.New("a message must hold an S3 event or name a table")
}

// object is a JSON object whose values are not yet read.
type object map[string]json.RawMessage

func parseObject(payload []byte) (object, error) {
	payload = bytes.TrimSpace(bytes.TrimPrefix(payload, []byte("\ufeff")))
	var fields object
	err := json.Unmarshal(payload, &fields)
	switch {
	case bytes.IndexByte(payload, 0) >= 0:
		return nil, errors.New("the event is not UTF-8: if it was saved as UTF-16, save it again")
	case !bytes.HasPrefix(payload, []byte("{")):
		return nil, errors.New(`the event is not a JSON object such as {"location": "s3://bucket/table"}`)
	case err != nil:
		return nil, fmt.Errorf("the event is not valid JSON: %w", err)
	}
	return fields, nil
}

func (o object) has(key string) bool {
	_, ok := o[key]
	return ok
}

// text returns a field that is a string, and "" for any other.
func (o object) text(key string) string {
	var value string
	_ = json.Unmarshal(o[key], &value)
	return value
}
