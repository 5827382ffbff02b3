package repairtest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/repair"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

const TimelineDir = ".hoodie/timeline/"

// Scene is a table that real Hudi wrote, five hours after its last activity.
type Scene struct {
	*storagetest.Memory
	T        *testing.T
	Now      time.Time
	Settings config.Settings
	// Failed is the write whose writer was killed, if the table has one.
	Failed string
}

// NewScene copies a bundled table into memory.
func NewScene(t *testing.T, fixture string) *Scene {
	t.Helper()
	s := &Scene{T: t, Settings: config.Defaults(), Memory: storagetest.Copy(t, folder.New(fixturetest.Table(t, fixture, time.Time{})))}
	s.Settings.Location = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "orders"}
	s.Settings.WriterTimezone, s.Settings.TriggerRollbackFlow = "UTC", true
	for _, object := range s.Objects("") {
		if later := object.ModTime.Add(5 * time.Hour); later.After(s.Now) {
			s.Now = later
		}
		if instant, ok := strings.CutPrefix(object.Key, hudi.HeartbeatDir); ok && hudi.IsDigits(instant) {
			s.Failed = instant
		}
	}
	return s
}

func (s *Scene) Table() repair.Table {
	return repair.Table{Store: s.Memory, Settings: s.Settings, Now: func() time.Time { return s.Now }}
}

func (s *Scene) Read(key string) []byte {
	s.T.Helper()
	data, err := storage.ReadAll(s.T.Context(), s, key, 1<<20)
	if err != nil {
		s.T.Fatal(err)
	}
	return data
}

// Keys returns the keys below prefix that end in suffix, and fails if there are none.
func (s *Scene) Keys(prefix, suffix string) []string {
	s.T.Helper()
	keys := slices.DeleteFunc(storagetest.Keys(s.Objects(prefix)), func(key string) bool { return !strings.HasSuffix(key, suffix) })
	if len(keys) == 0 {
		s.T.Fatalf("the table has no %s*%s", prefix, suffix)
	}
	return keys
}

func (s *Scene) LongAgo() time.Time { return s.Now.Add(-5 * time.Hour) }

func (s *Scene) SetProperty(name, value string) {
	s.Put(hudi.PropertiesKey, append(s.Read(hudi.PropertiesKey), "\n"+name+"="+value+"\n"...), s.LongAgo())
}

// Replay does what the real job did, except to keys that end in one of the suffixes.
func (s *Scene) Replay(op repair.Operation, except ...string) {
	skip := func(key string) bool {
		return slices.ContainsFunc(except, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
	}
	changes := Recorded(s.T, string(op))
	for _, key := range changes.Deleted {
		if !skip(key) && !s.Delete(key) {
			s.T.Fatalf("the recording deletes %s, which the table lacks: run `make recordings`", key)
		}
	}
	for key, data := range changes.Written {
		if !skip(key) {
			s.Put(key, data, s.Now)
		}
	}
}

// Heartbeat shows that the failed write's writer is alive after all.
func (s *Scene) Heartbeat() { s.Put(hudi.HeartbeatDir+s.Failed, nil, s.Now) }

// Flink leaves the sign that makes an idle write undecided.
func (s *Scene) Flink() { s.Put(hudi.AuxDir+"view_storage_conf.properties", nil, s.LongAgo()) }

// Complete lets the failed write commit, with no files.
func (s *Scene) Complete() {
	for _, object := range s.Objects("") {
		if strings.HasSuffix(object.Key, s.Failed+".parquet") {
			s.Delete(object.Key)
		}
	}
	s.Put(TimelineDir+s.Failed+"_"+s.Failed+".commit", []byte(`{"partitionToWriteStats":{}}`), s.Now)
}

// StartRollback leaves the real job's plan pending. It names the folder that it was recorded in.
func (s *Scene) StartRollback(at time.Time) (table storage.Location) {
	for key, data := range Recorded(s.T, string(repair.Rollback)).Written {
		if strings.HasPrefix(key, TimelineDir) && strings.HasSuffix(key, ".rollback.requested") {
			s.Put(key, data, at)
			_, path, _ := strings.Cut(string(data), "file:")
			path, _, _ = strings.Cut(path, "/crashed-writer/")
			return storage.Location{Path: "/" + strings.TrimLeft(path, "/") + "/crashed-writer"}
		}
	}
	s.T.Fatal("the recording has no rollback plan")
	return table
}

// Instants that no bundled table has.
const (
	WriteA = "20260301100000000"
	WriteB = "20260301110000000"
)

// RollbackOf is a bare plan for the scene's table.
func RollbackOf(instants ...string) repair.Plan {
	return repair.Plan{Operation: repair.Rollback, Location: "s3://lake/orders", TargetInstants: instants}
}
