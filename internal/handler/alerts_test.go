package handler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func (w *world) round(depth string) {
	w.Helper()
	time.Sleep(15 * time.Minute)
	w.mustInvoke(js{"schedule": depth})
	w.drain()
}

func (w *world) uploadFleet(fixtures ...string) {
	w.config = "discover: s3://lake/dw"
	for i, fixture := range fixtures {
		w.upload(fixture, "dw/t"+string(rune('0'+i)))
	}
}

func (w *world) deny(denied func(key string) bool) {
	w.onRead = func(_ context.Context, call storagetest.Call) error {
		if denied(call.Key) {
			return storage.ErrAccessDenied
		}
		return nil
	}
}

type pages []string

func (p *pages) Publish(_ context.Context, m alert.Message) error {
	if m.Page != "" {
		*p = append(*p, string(m.Page)+" "+m.Kind)
	}
	return nil
}

func (w *world) addPager() *pages {
	pager := &pages{}
	w.deps.Outlets = []alert.Outlet{{Name: alert.Pager, Publisher: pager}}
	return pager
}

func TestARevokedPermissionIsOneAlert(t *testing.T) {
	inWorld(t, func(w *world) {
		w.uploadFleet("sound", "sound", "sound", "sound")
		w.config += "\npage_on: unknown"
		pager, load := w.addPager(), w.deps.Config
		w.round("full")

		// It covers the config and discovery too, and a busy table is the first to meet it.
		w.deny(func(string) bool { return true })
		w.deps.Config = func(ctx context.Context) (*config.Config, error) {
			return config.Snapshot{File: []byte(w.config), FileName: "s3://ops/c.yaml"}.StandIn(storage.ErrAccessDenied, config.Sources{})
		}
		for range 3 {
			time.Sleep(30 * time.Second)
			w.deliver(committed("dw/t0"))
			w.drain()
		}
		w.round("timeline")
		w.round("full")
		equal(w, "alerts", w.heard(), "opened")

		w.onRead, w.deps.Config = nil, load
		w.round("full")
		equal(w, "alerts", w.heard(), "resolved")
		equal(w, "pages", strings.Join(*pager, ", "), "trigger fleet, resolve fleet")
	})
}

func TestARevokedPermissionOnTwoTablesIsOneAlertForPeople(t *testing.T) {
	inWorld(t, func(w *world) {
		w.uploadFleet("sound", "sound")
		w.config += "\npage_on: unknown"
		pager := w.addPager()
		w.round("full")
		w.deny(func(string) bool { return true })
		for range 3 { // both in one batch, so that they race
			time.Sleep(30 * time.Second)
			w.deliver(committed("dw/t0"), committed("dw/t1"))
			w.drain()
		}
		w.round("full")
		w.onRead = nil
		w.round("full")
		equal(w, "alerts for people", len(slices.DeleteFunc(slices.Clone(w.alerts), func(m alert.Message) bool { return !m.ForPeople() })), 2)
		equal(w, "alerts for programs", w.heard(), "opened opened resolved resolved")
		equal(w, "pages", strings.Join(*pager, ", "), "trigger table, resolve table")
	})
}

func TestANarrowerDenialIsStillAnnounced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.uploadFleet("sound", "sound", "sound")
		w.round("full")
		w.deny(func(key string) bool { return key == "dw/" })
		w.round("full")
		equal(w, "for the folder above the tables", w.heard(), "discovery-incomplete")

		w.deny(func(key string) bool { return strings.HasPrefix(key, "dw/t1/") })
		for range 2 {
			time.Sleep(30 * time.Second)
			w.deliver(committed("dw/t1"))
			w.drain()
		}
		equal(w, "for one busy table", w.alerts[0].Subject, "[opened] t1 is UNKNOWN (access-denied)")
	})
}

func TestOnlyAConfigThatStopsAuditsPages(t *testing.T) {
	inWorld(t, func(w *world) {
		pager := w.addPager()
		w.config = "no_such_setting: 1"
		_, err := w.invoke(js{"schedule": "full"})
		equal(w, "it fails", err != nil, true)
		w.config = "discover: s3://lake/dw\ntrigger_clean_flow: true"
		w.round("full")
		w.round("full")
		equal(w, "pages", strings.Join(*pager, ", "), "trigger notice, resolve notice")
	})
}

type ownKeys []bool

func (k *ownKeys) Publish(_ context.Context, m alert.Message) error {
	*k = append(*k, m.OwnKey)
	return nil
}

func TestAFaultEndsUnderTheKeyThatOpenedIt(t *testing.T) {
	inWorld(t, func(w *world) {
		earlier := `{"format_version":1,"open":{"pager: config":{"at":"2000-01-01T00:00:00Z","causes":["9f2c4d1e0a7b3c55"]}}}`
		if err := w.backend.Commit(w.Context(), time.Now(), kv.Item{Key: "fleet#faults", Body: []byte(earlier)}); err != nil {
			w.Fatal(err)
		}
		var keys ownKeys
		w.deps.Outlets = []alert.Outlet{{Name: alert.Pager, Publisher: &keys}}
		for _, w.config = range []string{"no_such_setting: 1", "version: 1"} {
			_, _ = w.invoke(everyTable)
		}
		equal(w, "an earlier release's", fmt.Sprint(keys), "[false false]")
	})
	inWorld(t, func(w *world) {
		var keys ownKeys
		w.deps.Outlets = []alert.Outlet{{Name: alert.Pager, Publisher: &keys}}
		for _, w.config = range []string{"no_such_setting: 1", "version: 1"} {
			_, _ = w.invoke(everyTable)
		}
		equal(w, "a new one", fmt.Sprint(keys), "[true true]")
	})
}

// forPeople returns the subjects that mail and Slack have carried since it was last called.
func (w *world) forPeople() string {
	var subjects []string
	for _, m := range w.alerts {
		if m.ForPeople() {
			subjects = append(subjects, m.Subject)
		}
	}
	w.alerts = nil
	return strings.Join(subjects, "; ")
}

func TestASummaryWaitsForABacklogAndNamesEachTableOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.uploadFleet("crashed-writer", "sound", "sound", "sound")
		w.mustInvoke(js{"schedule": "full"})
		w.queue = nil
		w.round("timeline")
		equal(w, "before the audits are over", w.forPeople(), "")
		w.round("timeline")
		equal(w, "it has the whole alert of its one table", strings.Contains(strings.Join(w.alerts[0].Text, "\n"), "repair s3://lake/dw/t0 --stack test`"), true)
		equal(w, "afterwards", w.forPeople(), "[first-day] 1 new table already had a problem: t0 is CRITICAL_INFLIGHT_CORRUPTION")

		time.Sleep(4 * time.Hour)
		w.upload("crashed-writer", "dw/later")
		w.round("full")
		equal(w, "a table that comes alone", w.forPeople(), "[opened] later is CRITICAL_INFLIGHT_CORRUPTION (abandoned-write)")
	})
}

func TestATableThatNoSummaryNamesSpeaksForItself(t *testing.T) {
	inWorld(t, func(w *world) {
		w.uploadFleet("crashed-writer", "sound", "sound", "sound")
		w.round("full")
		time.Sleep(3 * time.Hour) // the schedule has stopped
		w.deliver(committed("dw/t0"))
		equal(w, "alerts", w.forPeople(), "[reminder] t0 is CRITICAL_INFLIGHT_CORRUPTION (abandoned-write)")
	})
}

func TestAnEventBeforeTheFirstScheduleIsPartOfTheFirstDay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.uploadFleet("crashed-writer", "crashed-writer", "sound", "sound")
		w.deliver(committed("dw/t0"))
		w.drain()
		w.round("timeline")
		w.round("timeline")
		equal(w, "alerts", w.forPeople(), "[first-day] 2 new tables already had a problem")
	})
}
