package alerttest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// PagerDuty is the Events API v2, with a service for every key that Key makes.
type PagerDuty struct {
	service
	URL       string
	incidents []*Incident
	events    map[string][]time.Time
}

// Incident is what a trigger opened. A later one with its keys changes nothing until it is resolved.
type Incident struct {
	RoutingKey string `json:"routing_key"`
	DedupKey   string `json:"dedup_key"`
	Payload    struct {
		Summary, Source, Severity string
		Details                   struct{ Text string } `json:"custom_details"`
	}
	Links    []struct{ Href string }
	Resolved bool
}

const keyLength = 32

// Key returns the integration key of a service.
func Key(service string) string { return service + strings.Repeat("0", keyLength-len(service)) }

// NewPagerDuty starts the API for the length of the test.
func NewPagerDuty(t testing.TB) *PagerDuty {
	p := &PagerDuty{events: map[string][]time.Time{}}
	p.URL = p.start(t, "/v2/enqueue", func(body []byte) (int, string) {
		var event struct {
			Incident
			Action string `json:"event_action"`
		}
		if json.Unmarshal(body, &event) != nil || len(body) > 512_000 || !event.valid(event.Action) {
			t.Errorf("PagerDuty refuses %.2000s", body)
			return http.StatusBadRequest, `{"status":"invalid event"}`
		}
		if len(event.RoutingKey) != keyLength {
			return http.StatusBadRequest, "Invalid routing key " + event.RoutingKey
		}
		recent := slices.DeleteFunc(p.events[event.RoutingKey], func(at time.Time) bool { return time.Since(at) > time.Minute })
		if p.events[event.RoutingKey] = recent; len(recent) >= 120 {
			return http.StatusTooManyRequests, ""
		}
		p.events[event.RoutingKey] = append(recent, time.Now())
		open := slices.IndexFunc(p.incidents, func(i *Incident) bool {
			return !i.Resolved && i.RoutingKey == event.RoutingKey && i.DedupKey == event.DedupKey
		})
		if open < 0 && event.Action == "trigger" {
			p.incidents = append(p.incidents, &event.Incident)
		} else if open >= 0 && event.Action == "resolve" {
			p.incidents[open].Resolved = true
		}
		return http.StatusAccepted, `{"status":"success"}`
	})
	return p
}

func (i Incident) valid(action string) bool {
	p := i.Payload
	trigger := action == "trigger" && p.Summary != "" && utf8.RuneCountInString(p.Summary) <= 1024 && p.Source != "" &&
		slices.Contains([]string{"critical", "error", "warning", "info"}, p.Severity)
	return i.DedupKey != "" && len(i.DedupKey) <= 255 && (trigger || action == "resolve")
}

// Incidents returns every incident so far, oldest first.
func (p *PagerDuty) Incidents() (all []Incident) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, incident := range p.incidents {
		all = append(all, *incident)
	}
	return all
}

// Story lists the incidents as "SERVICE: FIRST WORD OF THE SUMMARY, open" or "…, resolved".
func (p *PagerDuty) Story() string {
	var story []string
	for _, i := range p.Incidents() {
		state := map[bool]string{false: "open", true: "resolved"}[i.Resolved]
		story = append(story, strings.TrimRight(i.RoutingKey, "0")+": "+strings.Fields(i.Payload.Summary)[0]+", "+state)
	}
	return strings.Join(story, "; ")
}
