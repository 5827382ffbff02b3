package trigger

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"hudi-sentinel/internal/report"
)

// record is an item of Records from S3, SNS or SQS. The types of aws-lambda-go
// would refuse a whole event over one key that is not URL-encoded, or one time
// without a zone, and S3-compatible stores send both.
type record struct {
	EventSource string `json:"eventSource"` // SNS capitalises it; encoding/json takes both

	EventName    string                       `json:"eventName"`
	EventTime    string                       `json:"eventTime"`
	S3           *objectDetail                `json:"s3"`
	UserIdentity struct{ PrincipalID string } `json:"userIdentity"`

	SNS *struct{ Message string } `json:"Sns"`

	MessageID  string                                        `json:"messageId"`
	Body       string                                        `json:"body"`
	Attributes struct{ ApproximateReceiveCount json.Number } `json:"attributes"`
}

type objectDetail struct {
	Bucket struct{ Name string }
	Object struct {
		Key             string
		VersionID       string `json:"versionId"`
		BridgeVersionID string `json:"version-id"`
	}

	// Only EventBridge has these.
	Requester, Reason string
	DeletionType      string `json:"deletion-type"`
}

func decodeRecords(raw json.RawMessage, envelopes int) (Event, error) {
	var records []record
	if err := json.Unmarshal(raw, &records); err != nil {
		return nil, fmt.Errorf("the event's Records are not those of S3, SNS or SQS: %w", err)
	}
	if len(records) > 0 && records[0].EventSource == "aws:sqs" {
		return decodeBatch(records, envelopes)
	}
	var all Notification
	for i, r := range records {
		one, err := r.notification(envelopes)
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", i+1, err)
		}
		all.Requests, all.Deletions = append(all.Requests, one.Requests...), append(all.Deletions, one.Deletions...)
	}
	return all, nil
}

func (r record) notification(envelopes int) (Notification, error) {
	switch kind, how, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(r.EventName), "s3:"), ":"); {
	case r.SNS != nil:
		return unwrap(r.SNS.Message, envelopes)
	case r.S3 == nil || r.EventName == "":
		return Notification{}, fmt.Errorf("not an event of S3, SNS or SQS (its source is %.40q)", r.EventSource)
	case strings.HasPrefix(kind, "ObjectCreated"):
		return r.S3.requests(r.EventTime, likelyEncoded)
	case kind == "ObjectRemoved", kind == "LifecycleExpiration":
		return r.S3.deletions(r.EventTime, likelyEncoded, deleter{r.UserIdentity.PrincipalID, kind == "LifecycleExpiration", how == "Delete"})
	default:
		return Notification{}, nil
	}
}

func decodeBatch(records []record, envelopes int) (Event, error) {
	batch := Batch{Messages: make([]Message, len(records))}
	for i, r := range records {
		if r.MessageID == "" {
			return nil, errors.New("an SQS message has no messageId")
		}
		body, err := unwrap(r.Body, envelopes)
		deliveries, _ := r.Attributes.ApproximateReceiveCount.Int64() // absent from hand-made events
		batch.Messages[i] = Message{r.MessageID, body.Requests, body.Deletions, deliveries > 1, err}
	}
	return batch, nil
}

func decodeEventBridge(fields object) (Event, error) {
	source, kind := fields.text("source"), fields.text("detail-type")
	switch {
	case kind == "Scheduled Event":
		// A rule without an Input. Only full audits keep a record current by themselves.
		return Schedule{report.DepthFull}, nil
	case source != "aws.s3" || strings.HasPrefix(kind, "AWS API Call"):
		return nil, fmt.Errorf("an EventBridge event of source %.40q and type %.60q is not one that S3 sends itself", source, kind)
	case kind != "Object Created" && kind != "Object Deleted":
		return Notification{}, nil
	}
	var detail objectDetail
	if err := json.Unmarshal(fields["detail"], &detail); err != nil {
		return nil, fmt.Errorf("the event's detail is not that of S3: %w", err)
	}
	if kind == "Object Deleted" {
		return detail.deletions(fields.text("time"), likelyRaw, deleter{detail.Requester, detail.Reason == "Lifecycle Expiration", detail.DeletionType == "Permanently Deleted"})
	}
	return detail.requests(fields.text("time"), likelyRaw)
}
