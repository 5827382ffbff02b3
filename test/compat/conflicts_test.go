package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"flag"
	"maps"
	"slices"
	"strings"
	"time"
)

// Only the first release let tables of one name make each other UNKNOWN.
const conflictsFile = "testdata/8c0f355/conflicts.jsonl"

var recordConflicts = flag.Bool("record-conflicts", false, "record what -source, which must be the first release, stores for tables of one name")

var layers = []string{"bronze", "gold", "silver"}

// fillLayers uploads three layers with a table named sound, and a production table.
func (w *world) fillLayers() {
	w.configure("discover: s3://" + bucket + "/warehouse")
	for _, layer := range layers {
		w.upload("sound", "warehouse/"+layer+"/orders")
	}
	w.upload("cleaner-behind", "warehouse/prod/clicks")
}

// addCopy uploads a copy of the production table. Its path sorts first, so it is audited first.
func (w *world) addCopy() { w.upload("cleaner-behind", "warehouse/backup/prod/clicks") }

func (w *world) saveConflicts() {
	w.fillLayers()
	w.schedule("full")
	w.addCopy()
	w.schedule("full")
	w.schedule("timeline")
	w.ask("snooze " + warehouse + "gold/orders --for 2000h --code small-files --reason compacting --by on-call" + inDynamoDB)
	var items bytes.Buffer
	held := w.cloud.now()
	for _, key := range slices.Sorted(maps.Keys(held.items)) {
		items.Write(append(w.encode(held.items[key]), '\n'))
	}
	w.write(items.Bytes(), conflictsFile)
}

// restoreConflicts returns the flags that read the store as of when it was recorded.
func (w *world) restoreConflicts() string {
	w.cloud.with(func(h *held) {
		for _, item := range w.decodeAll(w.read(conflictsFile)) {
			h.items[text(item, "pk", "S")] = item
		}
	})
	w.fillLayers()
	w.addCopy()
	return inDynamoDB + " --as-of " + text(w.dynamoItems(), "table#"+warehouse+"gold/orders", "json_gzip", "merged", "audit_timestamp")
}

// gate returns the location whose verdict opens a gate, or "" if it is shut.
func (w *world) gate(line string) string {
	w.Helper()
	if verdict := w.ask("gate " + line)[0]; at(verdict, "open") == true {
		return strings.TrimPrefix(text(verdict, "location"), warehouse)
	}
	return ""
}

func (w *world) expectGates(flags string, gates map[string]string) {
	w.Helper()
	for name, want := range gates {
		if got := w.gate(name + flags); got != want {
			w.Errorf("the gate %s opens on %q, want %q", name, got, want)
		}
	}
}

func opensConflicts(w *world) {
	then := w.restoreConflicts()
	// Before any audit, each table has its own verdict, under a name that leads back to it.
	for _, record := range w.ask("status" + then) {
		w.expectGates(then, map[string]string{text(record, "table_name"): strings.TrimPrefix(text(record, "location"), warehouse)})
	}
	w.expectGates(then, map[string]string{"sound": "", "cleaner_behind": ""})
	history := w.ask("history " + warehouse + "gold/orders --all" + then)

	// The copy's event comes before the schedule. It must not get the name that both would have.
	w.mustInvoke("audit", object{"location": warehouse + "backup/prod/clicks"})
	w.expectGates(inDynamoDB, map[string]string{"cleaner_behind": "", "prod.cleaner_behind": ""})
	// Another snooze rewrites the table's items, as an audit would, but drops none that has ended.
	w.ask("snooze " + warehouse + "gold/orders --for 1h --code stale-table --reason upgrade" + inDynamoDB)
	if snoozes := elements(at(w.ask("status " + warehouse + "gold/orders" + then)[0], "snoozes")); len(snoozes) != 2 || text(snoozes[0], "reason") != "compacting" {
		w.Errorf("the snoozes are %v", snoozes)
	}
	w.schedule("full")
	w.expectGates(inDynamoDB, map[string]string{
		"sound": "", "bronze.sound": "bronze/orders", "silver.sound": "silver/orders", "gold.sound": "gold/orders",
		"cleaner_behind": "", "prod.cleaner_behind": "", warehouse + "prod/clicks": "prod/clicks",
	})
	w.keeps("the history", history, w.ask("history gold.sound --all"+then), "[].table_name")
	for _, record := range w.ask("status" + inDynamoDB) {
		if announced := at(w.dynamoItems(), "table#"+text(record, "location"), "json_gzip", "announced", "failure"); announced != nil {
			w.Errorf("the alert about the name of %s is still open", text(record, "location"))
		}
	}

	// As the release's own advice has it, retiring one of two gives the other the name.
	w.ask("retire " + warehouse + "backup/prod/clicks --reason copy" + inDynamoDB)
	w.expectGates(inDynamoDB, map[string]string{"cleaner_behind": "prod/clicks", "prod.cleaner_behind": "prod/clicks"})
}

// returnsAHeldName dates the production table's first audit back, which no recording can wait for.
func returnsAHeldName(w *world) {
	w.restoreConflicts()
	key := "table#" + warehouse + "prod/clicks"
	state := members(at(w.dynamoItems(), key, "json_gzip"))
	first, err := time.Parse(time.RFC3339, text(state, "first_audit"))
	w.must(err)
	state["first_audit"] = first.AddDate(0, 0, -2)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err = zipper.Write(w.encode(state))
	w.must(err)
	w.must(zipper.Close())
	w.cloud.with(func(h *held) {
		members(h.items[key])["json_gzip"] = object{"B": base64.StdEncoding.EncodeToString(packed.Bytes())}
	})

	w.mustInvoke("audit", object{"location": warehouse + "backup/prod/clicks"})
	w.expectGates(inDynamoDB, map[string]string{"cleaner_behind": ""})
	w.schedule("timeline")
	w.expectGates(inDynamoDB, map[string]string{"cleaner_behind": "prod/clicks", "sound": ""})
}

// keepsALongerNameFromACopy lets a copy be met before any of the first release's tables is audited again.
func keepsALongerNameFromACopy(w *world, meet func(location string)) {
	w.restoreConflicts()
	w.upload("sound", "warehouse/backup/gold/orders", "warehouse/backup/tin/orders")
	meet(warehouse + "backup/gold/orders")
	w.expectGates(inDynamoDB, map[string]string{"gold.sound": "", warehouse + "backup/gold/orders": "backup/gold/orders"})
	w.schedule("full")
	w.schedule("timeline")
	w.expectGates(inDynamoDB, map[string]string{"gold.sound": "gold/orders", "tin.sound": "backup/tin/orders"})
}
