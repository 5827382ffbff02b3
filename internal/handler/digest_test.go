package handler

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/render"
)

const digestConfig = `
weekly_digest: monday
discover: s3://lake/dw
tables:
  - {location: s3://lake/dw/t0, owner: sales}
  - {location: s3://lake/dw/t1, owner: sales}
  - {location: s3://lake/dw/t2, owner: growth}
  - {location: s3://lake/dw/t3, owner: quiet, weekly_digest: off}`

// startOnATuesday watches four tables, at a pace that makes a week short.
func (w *world) startOnATuesday() {
	w.uploadFleet("sound", "crashed-writer", "sound", "sound")
	w.config = digestConfig
	w.deps.Deployment.TimelineInterval, w.deps.Deployment.FullInterval, w.deps.Deployment.History = render.Day, render.Day, 30*render.Day
	for time.Now().UTC().Weekday() != time.Tuesday || time.Now().UTC().Hour() != 1 {
		time.Sleep(time.Hour)
	}
	w.round("full")
}

func (w *world) days(n int) {
	for range n {
		time.Sleep(render.Day - 15*time.Minute)
		w.round("full")
	}
}

// digests returns those since it was last called.
func (w *world) digests() (all []alert.Message, owners string) {
	for _, m := range w.alerts {
		if m.Transition == alert.WeeklyDigest {
			all, owners = append(all, m), strings.TrimSpace(owners+" "+m.Owner())
		}
	}
	w.alerts = nil
	return all, owners
}

func (w *world) expectDigests(when, want string) []alert.Message {
	w.Helper()
	all, owners := w.digests()
	if owners != want {
		w.Fatalf("%s, digests went to %q, want %q", when, owners, want)
	}
	return all
}

func TestEachOwnerWhoAsksGetsOneDigestAWeek(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		pager := &flaky{takes: 9}
		w.deps.Outlets = []alert.Outlet{{Name: alert.Pager, Publisher: pager}}
		w.days(5)
		w.expectDigests("before the first Monday", "")
		w.days(1)
		first := w.expectDigests("on Monday", "growth sales")
		w.round("full")
		w.days(2)
		w.deny(func(key string) bool { return strings.HasPrefix(key, "dw/t2/") })
		w.days(1)
		w.onRead = nil
		w.days(3)
		w.expectDigests("during the week", "")

		time.Sleep(render.Day)
		w.round("timeline")
		w.expectDigests("in a quick round", "")
		w.round("full")
		second := w.expectDigests("on the next Monday", "growth sales")
		equal(w, "the ids of two weeks are one", first[1].AlertID == second[1].AlertID, false)
		equal(w, "subject", second[0].Subject, "[weekly-digest] growth: 1 incident in 1 table")
		equal(w, "subject", second[1].Subject, "[weekly-digest] sales: 1 incident in 2 tables, 1 still open")
		text := strings.Join(append(second[0].Text, second[1].Text...), "\n")
		for _, want := range []string{"- t2: unknown (access-denied), over after 24 h on Friday.", "- t1: critical (abandoned-write), open all week.", "Growth: +0 B.", "--owner sales --stack test`"} {
			if !strings.Contains(text, want) {
				w.Errorf("no %q in\n%s", want, text)
			}
		}
		equal(w, "digests that the pager was given", len(pager.owners), 0)
	})
}

func TestADigestIsOffUntilAskedForAndThenComesAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		w.config = strings.Replace(digestConfig, "weekly_digest: monday", "", 1)
		w.days(8)
		w.expectDigests("while it is off", "")
		w.config = digestConfig
		w.round("full")
		w.expectDigests("once it is on", "growth sales")
	})
}

type flaky struct {
	takes  int
	downTo string // an owner whose channel is down
	tries  int
	owners []string
}

func (f *flaky) Publish(_ context.Context, m alert.Message) error {
	if m.Transition != alert.WeeklyDigest {
		return nil
	}
	if f.tries++; len(f.owners) >= f.takes || m.Owner() == f.downTo {
		return errInjected
	}
	f.owners = append(f.owners, m.Owner())
	return nil
}

func TestADigestThatFailsIsSentAgainOnlyWhereItIsMissing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		slack := &flaky{takes: 1}
		w.deps.Outlets = []alert.Outlet{{Name: alert.Slack, Publisher: slack}}
		w.days(6) // and the schedule does not fail, which would repeat every audit
		w.expectDigests("while Slack is down", "growth sales")
		equal(w, "complaints", w.lines("send the weekly digest: injected fault"), 1)
		slack.takes = 9
		w.days(2)
		w.expectDigests("once Slack is back", "")
		equal(w, "Slack", fmt.Sprint(slack.owners), "[growth sales]")
	})
}

func TestADigestThatWasNotNotedIsRepeatedWithItsID(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		w.onCommit = func(key string) error { return map[bool]error{true: errInjected}[strings.HasPrefix(key, "digest#")] }
		w.days(6)
		first := w.expectDigests("while the store fails", "growth")
		w.onCommit = nil
		w.days(1)
		equal(w, "id", w.expectDigests("afterwards", "growth sales")[0].AlertID, first[0].AlertID)
	})
}

func TestAnOwnerWhoAsksLaterInTheWeekGetsItToo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		w.days(6)
		w.expectDigests("on Monday", "growth sales")
		w.config = strings.Replace(digestConfig, "weekly_digest: off", "weekly_digest: monday", 1)
		w.days(2)
		w.expectDigests("once it has asked", "quiet")
	})
}

func TestOneOwnersDeadChannelHoldsBackNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		slack := &flaky{takes: 9, downTo: "growth"}
		w.deps.Outlets = []alert.Outlet{{Name: alert.Slack, Publisher: slack}}
		w.days(6)
		equal(w, "Slack", fmt.Sprint(slack.owners), "[sales]")
	})
}

func TestADeadDestinationIsNotTriedForEveryOwner(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		w.config = strings.NewReplacer("t1, owner: sales", "t1, owner: ads", "weekly_digest: off", "weekly_digest: monday").Replace(digestConfig)
		slack := &flaky{}
		w.deps.Outlets = []alert.Outlet{{Name: alert.Slack, Publisher: slack}}
		w.days(6)
		w.expectDigests("while Slack is down", "ads growth quiet sales")
		equal(w, "tries", slack.tries, 3)
	})
}

// unqueryable fails some of the store's queries.
type unqueryable struct {
	kv.Backend
	fails func(kv.Query, []kv.Item) bool
}

func (u unqueryable) Query(ctx context.Context, q kv.Query) ([]kv.Item, error) {
	items, err := u.Backend.Query(ctx, q)
	if u.fails(q, items) {
		return nil, errInjected
	}
	return items, err
}

func TestAnUnreadableTableDelaysOnlyItsOwnDigestAndOnlyForADay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		w.deps.Backend = unqueryable{w.deps.Backend, func(q kv.Query, items []kv.Item) bool {
			return strings.HasPrefix(q.Kind, "history#") && len(items) > 0 && strings.Contains(string(items[0].Body), "abandoned-write")
		}}
		w.days(6)
		w.expectDigests("on Monday", "growth")
		w.days(2)
		text := strings.Join(w.expectDigests("afterwards", "sales")[0].Text, "\n")
		if !strings.Contains(text, "sales: no incidents in 1 table, and 1 not read") || !strings.Contains(text, "leaves out 1 table") {
			w.Errorf("it hides what it lacks:\n%s", text)
		}
	})
}

func TestADigestWaitsForAWholeRoster(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		w.config = "weekly_digest: monday\nowner: sales\ntables: [{location: s3://lake/dw/t0}]" // the others have only their records
		w.days(5)
		time.Sleep(render.Day)
		sound := w.deps.Backend
		w.deps.Backend = unqueryable{sound, func(q kv.Query, _ []kv.Item) bool { return !strings.HasPrefix(q.Kind, "history#") }}
		if _, err := w.invoke(js{"schedule": "full"}); err == nil {
			w.Error("the schedule did not fail, so it would not be repeated")
		}
		w.deps.Backend = sound
		w.round("full")
		equal(w, "subject", w.expectDigests("on Monday", "sales")[0].Subject, "[weekly-digest] sales: 1 incident in 4 tables, 1 still open")
	})
}

func TestAWeekThatAnEarlierReleaseFinishedIsNotRepeated(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startOnATuesday()
		monday := time.Now().UTC().Truncate(render.Day).AddDate(0, 0, 6)
		w.days(5)
		done := kv.Item{Key: "digest#monday", Encoding: kv.Packed, Body: fmt.Appendf(nil, `{"format_version":1,"due":%q,"done":true}`, render.Time(monday))}
		stored, err := w.backend.Get(w.Context(), done.Key)
		done.Revision = stored.Revision
		equal(w, "error", errors.Join(err, w.backend.Commit(w.Context(), time.Now(), done)), nil)
		time.Sleep(render.Day)
		w.days(2)
		w.expectDigests("that week", "")
	})
}
