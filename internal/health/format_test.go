package health_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
)

// version1 returns items that the first release wrote. They are never regenerated.
func version1(t *testing.T) *kvtest.Memory {
	t.Helper()
	file, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	memory := kvtest.NewMemory()
	for line := range strings.Lines(string(file)) {
		var sample struct {
			Key, Kind, Sort string
			Expires         time.Time
			Body            json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &sample); err != nil {
			t.Fatal(err)
		}
		item := kv.Item{Key: sample.Key, Kind: sample.Kind, Sort: sample.Sort, Expires: sample.Expires, Body: sample.Body}
		if err := memory.Commit(t.Context(), minute(0), item); err != nil {
			t.Fatal(err)
		}
	}
	return memory
}

func TestVersion1IsFoundUnderTheSameKeys(t *testing.T) {
	store, ctx := health.NewStore(version1(t)), t.Context()
	if r, err := store.Current(ctx, "orders"); err != nil || r.Status != report.StatusAbandonedWrite || r.ValidUntil != minute(45).Unix() {
		t.Errorf("record: %+v, %v", r, err)
	}
	if records, err := store.List(ctx); err != nil || len(records) != 2 {
		t.Errorf("list: %+v, %v", records, err)
	}
	if tables, err := store.Tables(ctx); err != nil || len(tables) != 2 || tables[1] != (health.Table{Location: orders, Name: "orders"}) {
		t.Errorf("directory: %+v, %v", tables, err)
	}
	if entries, err := store.History(ctx, "orders", time.Time{}, minute(1), 0); err != nil || len(entries) != 1 {
		t.Errorf("history: %+v, %v", entries, err)
	}
	outages, err := store.Outages(ctx)
	if err != nil || len(outages.Open) != 1 {
		t.Fatalf("outages: %+v, %v", outages, err)
	}
	if failing, err := store.Failing(ctx, outages.Open[0], 0); err != nil || len(failing) != 1 {
		t.Errorf("failing: %+v, %v", failing, err)
	}
	if state, counted, err := store.Save(ctx, ok(timeline, 5), health.Schedule{}, minute(5), nil); err != nil || !counted || len(state.Outbox) != 1 {
		t.Errorf("saving on top: %v, %v", counted, err)
	}
}

func TestVersion1LosesNoField(t *testing.T) {
	for _, item := range version1(t).Items() {
		var value any
		switch prefix, _, _ := strings.Cut(item.Key, "#"); prefix {
		case "table":
			value = &health.State{}
		case "history":
			value = &health.Entry{}
		case "fleet":
			value = &health.Outages{}
		case "known":
			continue
		default:
			value = &health.Record{}
		}
		decoder := json.NewDecoder(strings.NewReader(string(item.Body)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(value); err != nil {
			t.Errorf("%s: %v", item.Key, err)
		}
	}
}

func TestAHistoryEntryTakesOneWriteUnit(t *testing.T) {
	memory := kvtest.NewMemory()
	if _, _, err := health.NewStore(memory).Save(t.Context(), healthtest.Huge(orders, full, minute(0)), health.Schedule{}, minute(0), nil); err != nil {
		t.Fatal(err)
	}
	item := memory.Items()[0]
	if size := len(item.Key + item.Kind + item.Sort + string(item.Body)); !strings.HasPrefix(item.Key, "history#") || size > 960 {
		t.Errorf("%s takes %d bytes", item.Key, size)
	}
}
