package handler

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/report"
)

// starter counts the repairs that are asked for.
type starter struct{ asked []repair.Operation }

func (s *starter) Start(_ context.Context, plan repair.Plan) (dispatch.Started, error) {
	s.asked = append(s.asked, plan.Operation)
	return dispatch.Started{}, nil
}

func (w *world) record(name string) health.Record {
	w.Helper()
	record, err := health.NewStore(w.backend).Current(w.Context(), name)
	if err != nil {
		w.Fatal(err)
	}
	return record
}

func (w *world) tick() {
	w.Helper()
	time.Sleep(15 * time.Minute)
	w.mustInvoke(everyTimeline)
	w.drain()
}

func TestABrokenConfigLeavesAuditsToTheLastGoodOneAndStartsNoRepair(t *testing.T) {
	const good = "trigger_rollback_flow: true\ndiscover: s3://lake/dw\ntables: [{location: s3://lake/dw/a, table_name: orders, owner: payments}]\n"
	for name, breakIt := range map[string]func(*world){
		"a bad line": func(w *world) { w.config = good + "trigger_rolback_flow: false" },
		"no file": func(w *world) {
			w.deps.Config = func(context.Context) (*config.Config, error) { return nil, errors.New("not found") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				repairs, load := &starter{}, w.deps.Config
				w.deps.Starter, w.config = repairs, good
				w.upload("sound", "dw/a")
				w.tick()
				breakIt(w)
				w.upload("crashed-writer", "dw/b")
				for range 4 { // longer than a record lasts, and every invocation is cold
					w.tick()
				}
				equal(w, "the alert's severity", w.alerts[0].Severity, report.SeverityWarning)
				equal(w, "alerts", w.heard(), "config-broken opened")
				record := w.record("orders")
				equal(w, "the gate", health.Gate(record, health.Requirements{}, time.Now()), nil)
				equal(w, "the owner", record.Owner, "payments")
				equal(w, "the record says so", strings.Contains(strings.Join(record.Notes, " "), "last good"), true)
				equal(w, "an event fails", w.deliver(committed("dw/a")), "")
				equal(w, "repairs", len(repairs.asked), 0)

				w.deps.Config, w.config = load, good
				w.tick()
				equal(w, "alerts", w.heard(), "config-restored")
				equal(w, "the record says so", strings.Contains(strings.Join(w.record("orders").Notes, " "), "last good"), false)
				equal(w, "repairs", len(repairs.asked), 1)
			})
		})
	}
}

func TestABadParameterLeavesAuditsToTheLastGoodOnes(t *testing.T) {
	inWorld(t, func(w *world) {
		env := map[string]string{"HUDI_SENTINEL_OWNER": "payments"}
		w.deps.Config = func(ctx context.Context) (*config.Config, error) {
			return config.NewLive(w.deps.Deployment, func(name string) string { return env[name] }, nil).Get(ctx)
		}
		w.upload("sound", "dw/a")
		w.tick()
		env["HUDI_SENTINEL_WRITER_TIMEZONE"] = "Paris"
		w.upload("sound", "dw/new")
		w.tick()
		equal(w, "alerts", w.heard(), "config-broken")
		equal(w, "the owner of a table found since", w.record("new").Owner, "payments")
	})
}

func TestACleanWithoutARetentionSwitchesOffOnlyTheCleaner(t *testing.T) {
	inWorld(t, func(w *world) {
		repairs := &starter{}
		w.deps.Starter, w.config = repairs, "discover: s3://lake/dw\ntrigger_clean_flow: true\ntrigger_rollback_flow: true"
		w.upload("cleaner-behind", "dw/a")
		w.upload("crashed-writer", "dw/b")
		w.tick()
		equal(w, "the first alert", w.alerts[0].Transition+" "+string(w.alerts[0].Severity), "config-broken warning")
		equal(w, "status", w.status("dw/a"), report.StatusCleanOverdue)
		equal(w, "repairs", encode(repairs.asked), `["rollback"]`)
	})
}

func TestAConfigThatEndsTheSearchSaysSoOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.upload("sound", "dw/a")
		for _, step := range [][2]string{
			{"tables: s3://lake/dw/a", ""},
			{"tables: s3://lake/dw/a\ndiscover: s3://lake/dw", ""},
			{"tables: s3://lake/dw/a", "discovery-ended"},
			{"tables: s3://lake/dw/a", ""},
		} {
			w.config = step[0]
			notes := strings.Join(w.mustInvoke(everyTable).(Scheduled).Notes, " ")
			equal(w, "the answer says so", strings.Contains(notes, "does not search s3://lake/dw."), !strings.Contains(step[0], "discover"))
			equal(w, "alerts", w.heard(), step[1])
		}
	})
}

// fakeGlue is a Glue database.
type fakeGlue map[string]string

func (c fakeGlue) HudiTables(context.Context, string, string) (tables []fleet.CatalogTable, _ error) {
	for name, path := range c {
		tables = append(tables, fleet.CatalogTable{Name: name, Location: at(path).String()})
	}
	return tables, nil
}

func TestATableKeepsTheSettingsAndTheNameOfItsGlueEntry(t *testing.T) {
	inWorld(t, func(w *world) {
		glue := fakeGlue{"sales": "dw/v1/orders"}
		w.deps.Catalog, w.config = glue, "discover: [{glue_database: analytics, owner: payments}]"
		w.upload("sound", "dw/v1/orders")
		w.upload("sound", "dw/other")
		w.deliver(committed("dw/v1/orders"), committed("dw/other"))
		equal(w, "the owner after an event", w.record("analytics.sales").Owner, "payments")
		equal(w, "another table's owner", w.record("other").Owner, "")

		// The entry is pointed at a rebuilt table.
		w.upload("crashed-writer", "dw/v2/orders")
		glue["sales"] = "dw/v2/orders"
		w.tick()
		equal(w, "the entry's table", w.record("analytics.sales").Location, "s3://lake/dw/v2/orders")
		equal(w, "the short name's table", w.record("orders").Location, "s3://lake/dw/v1/orders")

		delete(glue, "sales")
		w.tick()
		equal(w, "the owner of a dropped table", w.record("analytics.sales").Owner, "payments")
	})
}

func TestACopyTakesNoNameFromATableThatWaitsForItsFirstAudit(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config = "discover: s3://lake/dw"
		w.upload("crashed-writer", "dw/gold/orders")
		w.upload("sound", "dw/other")
		w.deliver(committed("dw/other"))
		w.upload("sound", "dw/sandbox/gold/orders")
		w.upload("sound", "dw/sandbox/gold/clicks")
		w.deliver(committed("dw/sandbox/gold/orders"), committed("dw/sandbox/gold/clicks"))
		for _, name := range []string{"orders", "gold.orders"} {
			equal(w, name+" at first", w.record(name).Status, report.StatusUnknown)
		}
		equal(w, "a table that is no copy", w.record("clicks").Status, report.StatusHealthy)
		w.round("full")
		for _, name := range []string{"orders", "gold.orders"} {
			equal(w, name, w.record(name).Location, "s3://lake/dw/gold/orders")
		}
	})
}

func TestAnEventBeforeTheFirstRoundTakesNoSharedName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config = "discover: s3://lake/dw"
		w.upload("sound", "dw/bronze/orders")
		w.upload("crashed-writer", "dw/gold/orders")
		w.deliver(committed("dw/bronze/orders"))
		equal(w, "the short name", w.record("orders").Failure.Kind, report.FailureNameConflict)
		equal(w, "the table", w.record("bronze.orders").Status, report.StatusHealthy)
	})
}
