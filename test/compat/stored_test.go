package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"hudi-sentinel/internal/storage"
)

// readings are the commands that show what a store holds.
func readings(store string) []string {
	lines := []string{"status", "status clicks", "history orders --all", "gate customers", "gate orders"}
	if store == inDynamoDB {
		lines = append(lines, "repair "+warehouse+"orders --history")
	}
	for i := range lines {
		lines[i] += store
	}
	return lines
}

// saveStored saves what a world that has lived holds, and what the release read from it.
func (w *world) saveStored(dir string, messages []string) {
	var items bytes.Buffer
	held, asOf := w.cloud.now(), " --as-of "+time.Now().UTC().Add(time.Second).Format(time.RFC3339)
	for _, key := range slices.Sorted(maps.Keys(held.items)) {
		items.Write(append(w.encode(held.items[key]), '\n'))
	}
	w.write(items.Bytes(), dir, "dynamodb.jsonl")

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err := zipper.Write(w.read(w.home, "state.db"))
	w.must(err)
	w.must(zipper.Close())
	w.write(packed.Bytes(), dir, "state.db.gz")

	read := object{}
	for _, line := range slices.Concat(readings(inDynamoDB), readings(inFile)) {
		read[line+asOf] = w.ask(line + asOf)
	}
	w.write(w.encode(read), dir, "readings.json")

	for i, message := range messages {
		if strings.Contains(message, "/orders") {
			w.write(w.encode(delivery(message)), dir, "events", fmt.Sprintf("queued-%02d.json", i))
		}
	}
	w.write(w.read(w.home, "sweep.jsonl"), dir, "sweep.jsonl")
	objects := object{}
	w.must(w.lake.Store(bucket, "").List(w.Context(), "quarantine/", func(o storage.Object) error {
		objects[o.Key] = w.object(o.Key)
		return nil
	}))
	w.write(w.encode(objects), dir, "quarantine.json")
}

func (w *world) object(key string) string {
	body, err := w.lake.Store(bucket, "").Open(w.Context(), key, 0, -1)
	w.must(err)
	data, err := io.ReadAll(body)
	w.must(err)
	w.must(body.Close())
	return string(data)
}

func (w *world) unzip(packed []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	w.must(err)
	data, err := io.ReadAll(r)
	w.must(err)
	return data
}

// keeps fails for each value of before that after lacks, but for the paths that may change.
func (w *world) keeps(what string, before, after any, mayChange ...string) {
	w.Helper()
	if before == nil {
		w.Fatalf("%s is not in the recording", what)
	}
	values := func(document any) facts {
		found := facts{}
		walk("", document, func(path string, part any) {
			if part != nil && members(part) == nil && elements(part) == nil &&
				!slices.ContainsFunc(mayChange, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
				found.add(path, "=", part)
			}
		})
		return found
	}
	kept := values(after)
	for _, value := range slices.Sorted(maps.Keys(values(before))) {
		if !kept[value] {
			w.Errorf("%s lost %.200s", what, value)
		}
	}
}

// opensHealth reads a store as the release did, and then has each table's items
// written again, which would drop whatever was not understood.
func (w *world) opensHealth(dir, store string, items func() object) {
	for line, want := range members(w.decode(w.read(dir, "readings.json"))) {
		if strings.Contains(line, store) {
			w.keeps(line, want, w.ask(line))
		}
	}
	before := items()
	names := []string{"orders", "returns", "clicks", "customers", "a", "b", "c"}
	w.ask("snooze " + strings.Join(names, " ") + " --for 1h --reason upgrade" + store)
	after := items()
	for key, item := range before {
		if at(item, "expires_at") == nil {
			w.keeps(key, item, after[key], ".revision")
		}
	}
	if key := "table#" + warehouse + "orders"; fmt.Sprint(at(before, key, "revision")) == fmt.Sprint(at(after, key, "revision")) {
		w.Errorf("%s was not written again", key)
	}
}

func opensEmbedded(w *world, dir string) {
	w.write(w.unzip(w.read(dir, "state.db.gz")), w.home, "state.db")
	w.opensHealth(dir, inFile, func() object {
		db, err := bbolt.Open(filepath.Join(w.home, "state.db"), 0o600, nil)
		w.must(err)
		items := object{}
		w.must(db.View(func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("items")).ForEach(func(key, value []byte) error {
				items[string(key)] = w.decode(value)
				return nil
			})
		}))
		w.must(db.Close())
		return items
	})
	w.fillLake()
	if e := w.run("run --fail-on never --config " + configURI + inFile); e.code != 0 {
		w.Errorf("a run on the old file exits with %d:\n%s", e.code, e.stderr)
	}
}

func (w *world) restoreDynamoDB(dir string) {
	items := w.decodeAll(w.read(dir, "dynamodb.jsonl"))
	w.cloud.with(func(h *held) {
		for _, item := range items {
			h.items[text(item, "pk", "S")] = item
		}
	})
}

// dynamoItems returns the items with the JSON inside their attributes laid open.
func (w *world) dynamoItems() object {
	items := w.cloud.now().items
	for key, item := range items {
		open := maps.Clone(members(item))
		if packed := text(item, "json_gzip", "B"); packed != "" {
			data, err := base64.StdEncoding.DecodeString(packed)
			w.must(err)
			open["json_gzip"] = w.decode(w.unzip(data))
		}
		if document := text(item, "document", "S"); document != "" {
			open["document"] = w.decode([]byte(document))
		}
		items[key] = open
	}
	return items
}

func opensDynamoDB(w *world, dir string) {
	w.restoreDynamoDB(dir)
	unpublished := text(elements(at(w.dynamoItems(), "table#"+warehouse+"old", "json_gzip", "outbox"))[0], "id")
	w.opensHealth(dir, inDynamoDB, w.dynamoItems)

	// The stack carries on where the release stopped, with the outage over and the config mended.
	w.restoreDynamoDB(dir)
	w.fillLake()
	w.schedule("full")
	heard := facts{}
	for _, published := range w.cloud.now().alerts {
		message := w.decode([]byte(published.Get("Message")))
		heard.add(at(message, "alert_id"))
		heard.add(at(message, "kind"), at(message, "transition"))
		heard.add(at(message, "table_name"), at(message, "transition"))
	}
	for alert, want := range map[string]bool{unpublished: true, "fleet resolved": true, "notice config-restored": true, "orders opened": false} {
		if heard[alert] != want {
			w.Errorf("the alert %q: published is %v", alert, heard[alert])
		}
	}
	if started := w.cloud.now().executions; len(started) > 0 {
		w.Errorf("the open executions were forgotten, and these started: %v", started)
	}
}

func opensRepairs(w *world, dir string) {
	w.restoreDynamoDB(dir)
	const ledger, leases = "repair#table#" + warehouse + "orders", "repair#leases"
	before := w.dynamoItems()
	open := at(before, ledger, "document", "open")
	execution := text(open, "name")

	request := maps.Clone(members(at(before, "repair#approval#"+execution, "document")))
	w.ask("approve " + execution + inDynamoDB)
	if resumed := w.cloud.now().resumed; len(resumed) != 1 || text(resumed[0], "taskToken") != request["token"] {
		w.Errorf("the approval resumed %v", resumed)
	}
	w.step("ask", execution, object{"guard": object{"request": request}})
	w.keeps("the request", before["repair#approval#"+execution], w.dynamoItems()["repair#approval#"+execution], ".revision")

	// Another execution's end rewrites the ledger, and the open one's the leases.
	state := object{"plan": at(open, "plan"), "unanswered": object{"Error": "States.Timeout"}}
	w.step("finish", "another", state)
	target := ".document.targets." + fmt.Sprint(elements(at(open, "plan", "target_instants"))[0])
	w.keeps(ledger, before[ledger], w.dynamoItems()[ledger], ".revision", target+".failures", target+".not_before", target+".updated")
	w.step("finish", execution, state)
	after := w.dynamoItems()[leases]
	w.keeps(leases, before[leases], after, ".revision", ".document.held."+warehouse+"orders")
	if held := members(at(after, "document", "held")); len(held) != 1 {
		w.Errorf("one of two leases was released, and these are held: %v", held)
	}
}

func opensQuarantine(w *world, dir string) {
	w.upload("sound", "warehouse/customers")
	for key, data := range members(w.decode(w.read(dir, "quarantine.json"))) {
		w.lake.Put(bucket, key, []byte(text(data)), time.Time{})
	}
	w.ask("sweep " + warehouse + "customers --restore " + quarantine)
	if got := w.object(orphan); got != orphanData {
		w.Errorf("restored %q", got)
	}

	log := w.read(dir, "sweep.jsonl")
	w.write(log, w.home, "sweep.jsonl")
	w.ask("sweep " + warehouse + "customers --audit-log sweep.jsonl")
	if longer := w.read(w.home, "sweep.jsonl"); !bytes.HasPrefix(longer, log) || len(w.decodeAll(longer)) <= len(w.decodeAll(log)) {
		w.Errorf("the old log did not grow at its end:\n%s", longer)
	}
}
