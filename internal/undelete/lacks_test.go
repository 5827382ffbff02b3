package undelete

import (
	"fmt"
	"path"
	"slices"
	"testing"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
)

// expire leaves of some deleted keys only their markers, as a lifecycle rule does.
func (w *world) expire(keys ...string) {
	for _, key := range keys {
		w.versions[key] = w.versions[key][:1]
	}
}

// instantOf returns the files of a commit, counted from the newest.
func (w *world) instantOf(back int) []string {
	commits := w.keys(`^\.hoodie/\d+\.commit$`)
	return w.keys(`^\.hoodie/` + path.Base(commits[len(commits)-1-back])[:17])
}

func TestAPlanThatSeesALossNeverForecastsHealth(t *testing.T) {
	laterWrite := func(w *world) {
		w.put(".hoodie/"+laterInstant+".commit", []byte(`{"operationType":"UPSERT","partitionToWriteStats":{}}`))
	}
	for name, c := range map[string]struct {
		fixture string
		stage   func(*world)
		want    report.Status
	}{
		"a commit that another built on, and then everything": {"long-cow-v6", func(w *world) { w.destroy(w.instantOf(1)...); w.remove(w.keys(``)...) }, report.StatusDamaged},
		"the newest commit, of which markers are left": {"long-cow-v6", func(w *world) {
			lost := w.instantOf(0)
			w.remove(w.keys(path.Base(lost[0])[:17])...)
			w.expire(lost...)
		}, report.StatusDamaged},
		"a commit that later ones went on without": {"long-cow-v6", func(w *world) {
			w.remove(w.keys(path.Base(w.instantOf(0)[0])[:17])...)
			laterWrite(w)
		}, report.StatusDamaged},
		"a file that no audit would miss": {"long-cow-v6", func(w *world) {
			const old = "lima/old-0_0-1-1_20000101000000000.parquet"
			w.putAndRemove(old)
			key, data := "lima/new-0_0-1-1_"+laterInstant+".parquet", w.read(w.liveIn("lima", ""))
			w.commit("commit", key, fmt.Sprintf(`"prevCommit":"null","numWrites":4,"numInserts":4,"fileSizeInBytes":%d`, len(data)))
			w.destroy(key)
			w.put(key, data)
		}, report.StatusDamaged},
		"a file with only bad versions, and no reading of contents": {"long-cow-v6", func(w *world) { w.spoil(w.liveIn("lima", "")) }, report.StatusDegraded},
		"a file that the archive's manifest names":                  {"long-cow-v9", func(w *world) { w.destroy(w.keys(`history/.*parquet`)...) }, report.StatusDegraded},

		"what Hudi archived, of which markers are left": {"long-cow-v6", expireHudisDeletions, report.StatusHealthy},
		"what a restore undid":                          {"restored-v6", expireHudisDeletions, report.StatusHealthy},
		"an earlier table": {"long-cow-v6", func(w *world) {
			w.startAgain(``)
			w.expire(hudi.PropertiesKey)
			expireHudisDeletions(w)
		}, report.StatusHealthy},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.fixture).withoutMetadataTable()
			c.stage(w)
			u := w.undeleter()
			u.Audit.Settings.VerifyMB = 0
			plan, err := u.Plan(t.Context())
			if w.must(err); plan.Forecast.Status != c.want || (len(plan.Lacks) == 0) != (c.want == report.StatusHealthy) {
				t.Fatalf("the forecast is %s with %+v, and it lacks %q", plan.Forecast.Status, plan.Forecast.Findings, plan.Lacks)
			}
			if c.want != report.StatusDamaged {
				return
			}
			// The audit afterwards stores the loss, and a person can accept it.
			w.must(u.Apply(t.Context(), plan))
			after := u.Audit
			after.Seen = plan.Evidence.Losses
			u.Audit.Losses, _ = loss.Accept(loss.Reconcile(nil, audit.Examine(t.Context(), after).Review), "")
			plan, err = u.Plan(t.Context())
			if w.must(err); len(u.Audit.Losses) == 0 || len(plan.Lacks) > 0 || plan.Forecast.Status == report.StatusDamaged {
				t.Errorf("once %+v are accepted, it lacks %q, and has %+v", u.Audit.Losses, plan.Lacks, plan.Forecast.Findings)
			}
		})
	}
}

func expireHudisDeletions(w *world) {
	for key, versions := range w.versions {
		if versions[0].Marker {
			w.expire(key)
		}
	}
}

// spoil leaves a file two versions of the right size, neither of which decodes.
func (w *world) spoil(key string) {
	good := w.read(key)
	w.destroy(key)
	for i := range 2 {
		bad := slices.Clone(good)
		clear(bad[4:200])
		bad[4] = byte(i)
		w.put(key, bad)
	}
}

func TestAFileWithNoGoodVersionIsReadByTheAuditFirst(t *testing.T) {
	w := newWorld(t, "long-cow-v6")
	key := slices.Max(w.live())
	w.spoil(key)
	u := w.undeleter()
	u.Audit.Settings.VerifyMB = 0.000001
	plan, err := u.Plan(t.Context())
	if w.must(err); plan.Forecast.Status != report.StatusDamaged || !slices.Equal(plan.Evidence.Corrupt, []string{key}) {
		t.Errorf("the forecast is %s, with %+v", plan.Forecast.Status, plan.Evidence)
	}
}
