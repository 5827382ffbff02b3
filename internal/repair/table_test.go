package repair

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/repair/repairtest"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

const timelineDir = ".hoodie/timeline/"

// scene is a table that real Hudi wrote, five hours after its last activity.
type scene struct {
	*storagetest.Memory
	t        *testing.T
	now      time.Time
	settings config.Settings
	// failed is the write whose writer was killed, if the table has one.
	failed string
}

func newScene(t *testing.T, fixture string) *scene {
	t.Helper()
	s := &scene{t: t, settings: config.Defaults(), Memory: storagetest.Copy(t, folder.New(fixturetest.Table(t, fixture, time.Time{})))}
	s.settings.Location = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"}
	s.settings.WriterTimezone, s.settings.TriggerRollbackFlow = "UTC", true
	for _, object := range s.Objects("") {
		if later := object.ModTime.Add(5 * time.Hour); later.After(s.now) {
			s.now = later
		}
		if instant, ok := strings.CutPrefix(object.Key, hudi.HeartbeatDir); ok && hudi.IsDigits(instant) {
			s.failed = instant
		}
	}
	return s
}

func (s *scene) table() Table {
	return Table{Store: s.Memory, Settings: s.settings, Now: func() time.Time { return s.now }}
}

func (s *scene) read(key string) []byte {
	s.t.Helper()
	data, err := storage.ReadAll(s.t.Context(), s, key, 1<<20)
	if err != nil {
		s.t.Fatal(err)
	}
	return data
}

// keys returns the keys below prefix that end in suffix, and fails if there are none.
func (s *scene) keys(prefix, suffix string) []string {
	s.t.Helper()
	keys := slices.DeleteFunc(storagetest.Keys(s.Objects(prefix)), func(key string) bool { return !strings.HasSuffix(key, suffix) })
	if len(keys) == 0 {
		s.t.Fatalf("the table has no %s*%s", prefix, suffix)
	}
	return keys
}

func (s *scene) longAgo() time.Time { return s.now.Add(-5 * time.Hour) }

func (s *scene) setProperty(name, value string) {
	s.Put(hudi.PropertiesKey, append(s.read(hudi.PropertiesKey), "\n"+name+"="+value+"\n"...), s.longAgo())
}

// replay does what the real job did, except to keys that end in one of the suffixes.
func (s *scene) replay(op Operation, except ...string) {
	skip := func(key string) bool {
		return slices.ContainsFunc(except, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
	}
	changes := repairtest.Recorded(s.t, string(op))
	for _, key := range changes.Deleted {
		if !skip(key) && !s.Delete(key) {
			s.t.Fatalf("the recording deletes %s, which the table lacks: run `make recordings`", key)
		}
	}
	for key, data := range changes.Written {
		if !skip(key) {
			s.Put(key, data, s.now)
		}
	}
}

// heartbeat shows that the failed write's writer is alive after all.
func (s *scene) heartbeat() { s.Put(hudi.HeartbeatDir+s.failed, nil, s.now) }

// flink leaves the sign that makes an idle write undecided.
func (s *scene) flink() { s.Put(hudi.AuxDir+"view_storage_conf.properties", nil, s.longAgo()) }

// complete lets the failed write commit, with no files.
func (s *scene) complete() {
	for _, object := range s.Objects("") {
		if strings.HasSuffix(object.Key, s.failed+".parquet") {
			s.Delete(object.Key)
		}
	}
	s.Put(timelineDir+s.failed+"_"+s.failed+".commit", []byte(`{"partitionToWriteStats":{}}`), s.now)
}

// startRollback leaves the real job's plan pending. It names the folder that it was recorded in.
func (s *scene) startRollback(at time.Time) (table storage.Location) {
	for key, data := range repairtest.Recorded(s.t, string(Rollback)).Written {
		if strings.HasPrefix(key, timelineDir) && strings.HasSuffix(key, ".rollback.requested") {
			s.Put(key, data, at)
			_, path, _ := strings.Cut(string(data), "file:")
			path, _, _ = strings.Cut(path, "/crashed-writer/")
			return storage.Location{Path: "/" + strings.TrimLeft(path, "/") + "/crashed-writer"}
		}
	}
	s.t.Fatal("the recording has no rollback plan")
	return table
}
