package handler

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

const byRequest, byRule = "DeleteObject", "Lifecycle Expiration"

func deleted(key, reason, kind string) string {
	return encode(js{"source": "aws.s3", "detail-type": "Object Deleted", "time": time.Now().UTC().Format(time.RFC3339), "detail": js{
		"bucket": js{"name": "lake"}, "object": js{"key": key, "version-id": "v1"}, "reason": reason, "deletion-type": kind, "requester": "123456789012",
	}})
}

func marked(key, reason string) string { return deleted(key, reason, "Delete Marker Created") }

func notified(name, key string) string {
	return encode(js{"Records": []js{{"eventSource": "aws:s3", "eventName": name, "eventTime": time.Now().UTC().Format(time.RFC3339),
		"s3": js{"bucket": js{"name": "lake"}, "object": js{"key": key}}}}})
}

// watch gives a table its first audits, and returns its live files.
func (w *world) watch(fixture, table string) (live []string) {
	w.upload(fixture, table)
	w.deliver(committed(table))
	w.drain()
	cfg, _ := config.Load(config.Sources{})
	audit.Run(w.Context(), audit.Request{Store: storage.Sub(w.bucket, table), Settings: cfg.For(at(table)), Depth: report.DepthFull, Now: time.Now, OnFile: func(file audit.File) {
		if file.Class == "live" {
			live = append(live, table+"/"+file.Path)
		}
	}})
	time.Sleep(time.Minute)
	w.output = nil
	return live
}

func TestHudisOwnDeletionsCostNoAudit(t *testing.T) {
	for _, fixture := range []string{"long-cow-v6", "long-mor-v8"} {
		inWorld(t, func(w *world) {
			live := w.watch(fixture, "dw/a")
			store := storage.Sub(w.bucket, "dw/a")
			props, _ := hudi.ReadProperties(w.Context(), store)
			var events []string
			for _, root := range []string{"", hudi.MetadataTableDir} {
				active, _ := timeline.Load(w.Context(), store, root+props.TimelineDir(), nil)
				if last, found := timeline.Last(active.Completed(timeline.ActionClean)); found {
					clean, _ := timeline.Read[timeline.Clean](w.Context(), active, last)
					for _, key := range clean.Keys() {
						key = "dw/a/" + root + key
						events = append(events, marked(key, byRequest), notified("ObjectRemoved:Delete", key), deleted(key, byRule, "Permanently Deleted"))
					}
				}
			}
			equal(w, "the table has cleaned", len(events) > 4, true)
			base := live[slices.IndexFunc(live, func(key string) bool { return path.Ext(key) == ".parquet" })]
			for _, key := range []string{
				"dw/a/lima/failed-0_0-1-1_20990101000000000.parquet", "dw/a/.hoodie/hoodie.properties",
				"dw/a/.hoodie/.temp/1/MARKERS0", "dw/a/.hoodie/.heartbeat/1", "dw/a_v2/" + path.Base(base), "dw/a/notes.parquet",
			} {
				events = append(events, marked(key, byRequest))
			}
			requests := 0
			w.onRead = func(context.Context, storagetest.Call) error { requests++; return nil }
			w.onCommit = func(key string) error { w.Errorf("wrote %s", key); return nil }
			equal(w, "failed messages", w.deliver(events...), "")
			equal(w, fmt.Sprint(requests, " requests are at most five"), requests <= 5, true)
			equal(w, "a retried task's copy fails", w.deliver(marked(strings.Replace(base, "-0_", "-0_9", 1), byRequest)), "")
			equal(w, "audits", w.audits(), 0)
			equal(w, "queued", w.queued(), "")
		})
	}
}

func TestOnlyArchivalMayDeleteOldCommitsAndTheArchivesFiles(t *testing.T) {
	const history, metadata = ".hoodie/timeline/history/", hudi.MetadataTableDir
	const oldest, archive = `^\.hoodie/(timeline/)?\d+.*\.commit$`, `^\.hoodie/(archived/|timeline/history/.*parquet)`
	for name, c := range map[string]struct {
		fixture string
		// stored is what archival has just written. Of the files that match, the first is deleted; gone never existed.
		stored, matches string
		gone            []string
		wholeInstant    bool
		audited         bool
		status          report.Status
	}{
		"archival, in logs": {fixture: "long-cow-v6", stored: ".hoodie/archived/.commits_.archive.2_1-0-1", gone: []string{".hoodie/20200101000000000.commit"}},
		"archival of the metadata table": {
			fixture: "long-cow-v6", stored: metadata + ".hoodie/archived/.commits_.archive.9_1-0-1", gone: []string{metadata + ".hoodie/00000000000000001.deltacommit"},
		},
		"archival, with a merge": {fixture: "long-cow-v9", stored: history + "20190101000000000_20200101000000000_1.parquet", gone: []string{
			".hoodie/timeline/20200101000000000_20200101000000001.commit", history + "20190101000000000_20190601000000000_0.parquet", history + "_version_", history + "manifest_1",
		}},
		"the oldest commit's file, beside archival": {fixture: "long-cow-v6", stored: ".hoodie/archived/.commits_.archive.2_1-0-1", matches: oldest, audited: true},
		"the oldest commit, of version 6":           {fixture: "long-cow-v6", matches: oldest, wholeInstant: true, audited: true},
		"the oldest commit, of version 9":           {fixture: "long-cow-v9", matches: oldest, wholeInstant: true, audited: true},
		"a log of the archive, as people prune":     {fixture: "long-cow-v6", matches: archive, audited: true, status: report.StatusHealthy},
		"a file that the manifest names":            {fixture: "long-cow-v9", matches: archive, audited: true, status: report.StatusDegraded},
		"the manifest":                              {fixture: "long-cow-v9", matches: `^` + history + `manifest`, audited: true, status: report.StatusDegraded},
	} {
		inWorld(t, func(w *world) {
			w.watch(c.fixture, "dw/a")
			if time.Sleep(time.Hour); c.stored != "" {
				w.bucket.Put("dw/a/"+c.stored, nil, time.Now())
			}
			var events []string
			for _, key := range c.gone {
				events = append(events, marked("dw/a/"+key, byRequest))
			}
			if all := w.bucket.Objects("dw/a/"); c.matches != "" {
				key := all[slices.IndexFunc(all, func(o storage.Object) bool { return regexp.MustCompile(c.matches).MatchString(o.Key[len("dw/a/"):]) })].Key
				if c.wholeInstant {
					key = path.Dir(key) + "/" + path.Base(key)[:17]
				}
				for _, object := range w.bucket.Objects(key) {
					w.bucket.Delete(object.Key)
					events = append(events, marked(object.Key, byRequest))
				}
			}
			requests := 0
			if !c.audited {
				w.onRead = func(context.Context, storagetest.Call) error { requests++; return nil }
			}
			equal(w, name+": failed messages", w.deliver(events...), "")
			w.drain()
			equal(w, name+": audited", w.audits() > 0, c.audited)
			equal(w, fmt.Sprint(name, ": ", requests, " requests are at most three"), requests <= 3, true)
			if c.status != "" {
				equal(w, name+": status", w.status("dw/a"), c.status)
			}
		})
	}
}

func TestAnyOtherDeletionIsAuditedAtOnceAndItsCauseIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		event func(key string) string
		says  string
	}{
		"a request":           {func(key string) string { return marked(key, byRequest) }, "no lifecycle rule"},
		"a rule":              {func(key string) string { return marked(key, byRule) }, "A lifecycle rule deleted"},
		"a request, directly": {func(key string) string { return notified("ObjectRemoved:DeleteMarkerCreated", key) }, "no lifecycle rule"},
		"a rule, unversioned": {func(key string) string { return notified("LifecycleExpiration:Delete", key) }, "A lifecycle rule deleted"},
	} {
		for _, file := range []string{"a live file", ".hoodie/hoodie.properties"} {
			inWorld(t, func(w *world) {
				key := w.watch("sound", "dw/a")[0]
				if file != "a live file" {
					key = "dw/a/" + file
				}
				data, _ := storage.ReadAll(w.Context(), w.bucket, key, 1<<20)
				w.bucket.Delete(key)
				equal(w, "failed messages", w.deliver(c.event(key), c.event(key)), "")
				w.drain()
				equal(w, name+": status", w.status("dw/a"), report.StatusDamaged)
				equal(w, name+": audits", w.audits(), 2)
				if len(w.alerts) != 1 || !strings.Contains(strings.Join(strings.Fields(strings.Join(w.alerts[0].Text, " ")), " "), c.says) {
					w.Errorf("%s, %s: the alerts are %+v", name, file, w.alerts)
				}

				w.bucket.Put(key, data, time.Now())
				w.mustInvoke(everyTable)
				w.drain()
				equal(w, name+": once it is back", string(w.status("dw/a"))+w.state("dw/a").Deletion.Key, string(report.StatusHealthy))
			})
		}
	}
}

func TestDeletionsThatGoOnCostEverFewerFullAudits(t *testing.T) {
	inWorld(t, func(w *world) {
		w.watch("sound", "dw/a")
		var full int
		for range 3 * 60 {
			time.Sleep(time.Minute)
			w.deliver(marked("dw/a/lima/old-0_0-1-1_20000101000000000.parquet", byRequest))
			full += len(w.queue)
			w.drain()
		}
		equal(w, "full audits in three hours", full, 5)
		equal(w, "alerts", w.heard(), "")
	})
}

func TestADeletionThatCannotBeStoredIsDeliveredAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		key := w.watch("sound", "dw/a")[0]
		w.bucket.Delete(key)
		event := marked(key, byRule)
		w.onCommit = func(string) error { return errInjected }
		equal(w, "failed messages", strings.Contains(w.deliver(marked("dw/b/x", byRule), event), "1"), true)
		w.onCommit = nil
		w.deliver(event)
		w.drain()
		equal(w, "status", w.status("dw/a"), report.StatusDamaged)
	})
}

// ruled is a table's storage in a bucket that has lifecycle rules.
type ruled struct {
	storage.Bucket
	rules func() ([]storage.Rule, error)
}

func (r ruled) Rules(context.Context) ([]storage.Rule, error) { return r.rules() }

func TestTheFullScheduleWarnsOfALifecycleRule(t *testing.T) {
	inWorld(t, func(w *world) {
		w.watch("sound", "dw/a")
		var rules []storage.Rule
		var denied error
		w.deps.Open = func(context.Context, config.Settings) (storage.Store, error) {
			return ruled{rules: func() ([]storage.Rule, error) { return rules, denied }}, nil
		}
		run := func(after time.Duration, schedule js, heard string, notes int) {
			w.Helper()
			time.Sleep(after)
			equal(w, "notes", len(w.mustInvoke(schedule).(Scheduled).Notes), notes)
			equal(w, "alerts", w.heard(), heard)
		}
		const harm = "deletes files after 30 days"
		rules = []storage.Rule{{Name: "sibling", Prefix: "dw/a_v2/", Harm: harm}, {Name: "tagged", Tagged: true, Harm: harm}, {Name: "old versions", KeepsOldDays: 7}}
		run(0, everyTable, "", 0)
		innocent := rules
		rules = append(slices.Clone(rules), storage.Rule{Name: "tidy", Prefix: "dw/", Harm: harm})
		run(0, everyTimeline, "", 0)
		run(0, everyTable, "lifecycle-threat", 0)
		run(29*24*time.Hour, everyTable, "", 0)
		run(24*time.Hour, everyTable, "lifecycle-threat", 0)
		rules, denied = nil, storage.ErrAccessDenied
		run(0, everyTable, "", 1)
		rules, denied = innocent, nil
		run(0, everyTable, "lifecycle-cleared", 0)
	})
}
