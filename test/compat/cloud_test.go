package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

type object = map[string]any

// cloud answers the few calls to AWS that the product makes, S3 aside, and
// keeps what it is given as it came over the wire.
type cloud struct {
	mu sync.Mutex
	held
}

type held struct {
	items      object // of DynamoDB, by pk
	queue      []string
	alerts     []url.Values
	executions []any
	resumed    []any
	topicDown  bool
}

// with is the test's way to what the cloud holds.
func (c *cloud) with(use func(*held)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use(&c.held)
}

func (c *cloud) now() (h held) {
	c.with(func(live *held) { h, h.items = *live, maps.Clone(live.items) })
	return h
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.FormValue("Action") == "Publish" {
		if c.topicDown {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		c.alerts = append(c.alerts, r.Form)
		_, _ = fmt.Fprint(w, "<PublishResponse><PublishResult/></PublishResponse>")
		return
	}
	var in object
	_ = json.NewDecoder(r.Body).Decode(&in) // an unknown call is refused below
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	out := c.answer(operation, in)
	if out["__type"] != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(out)
}

func (h *held) answer(operation string, in object) object {
	switch operation {
	case "GetItem":
		return object{"Item": h.items[text(in, "Key", "pk", "S")]}
	case "PutItem":
		return h.put("ConditionalCheckFailedException", in)
	case "TransactWriteItems":
		var puts []any
		for _, write := range elements(in["TransactItems"]) {
			puts = append(puts, at(write, "Put"))
		}
		return h.put("TransactionCanceledException", puts...)
	case "Query":
		return object{"Items": h.query(in["ExpressionAttributeValues"])}
	case "SendMessageBatch":
		for _, entry := range elements(in["Entries"]) {
			h.queue = append(h.queue, text(entry, "MessageBody"))
		}
	case "StartExecution":
		h.executions = append(h.executions, in)
	case "DescribeExecution":
		return object{"status": "RUNNING"}
	case "SendTaskSuccess":
		h.resumed = append(h.resumed, in)
	case "GetSecretValue":
		return object{"SecretString": "example-key"}
	default:
		return object{"__type": "UnknownOperationException", "message": "test/compat does not answer " + operation}
	}
	return object{}
}

// put knows two conditions: that the item has one revision, or that it is absent.
func (h *held) put(refusal string, puts ...any) object {
	for _, put := range puts {
		expected := ""
		for _, value := range members(at(put, "ExpressionAttributeValues")) {
			expected = text(value, "N")
		}
		if text(h.items, text(put, "Item", "pk", "S"), "revision", "N") != expected {
			return object{"__type": refusal, "Message": "ConditionalCheckFailed"}
		}
	}
	for _, put := range puts {
		h.items[text(put, "Item", "pk", "S")] = at(put, "Item")
	}
	return object{}
}

func (h *held) query(values any) []any {
	found := slices.DeleteFunc(slices.Collect(maps.Values(h.items)), func(item any) bool {
		sort := text(item, "sort", "S")
		return text(item, "kind", "S") != text(values, ":kind", "S") || sort < text(values, ":from", "S") || sort > text(values, ":to", "S")
	})
	slices.SortFunc(found, func(a, b any) int { return strings.Compare(text(b, "sort", "S"), text(a, "sort", "S")) })
	return found
}
