//go:build e2e

package e2e

import (
	"strings"
	"testing"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

func TestEachTableOfALayeredLakeHasItsOwnGate(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	layers := []string{"bronze", "silver", "gold"}
	for _, layer := range layers {
		s.UploadFixture("sound", "lake/"+layer+"/orders", longDead)
	}
	s.Deploy(nil).EnableEvents()
	// A commit comes before the first run of the schedule.
	s.Rewrite(lastCommit(s, "lake/bronze/orders"))
	s.AwaitStatus("bronze."+soundName, report.StatusHealthy)
	expectExit(t, s.CLI("gate", soundName, "--stack", s.Name), 1, "name-conflict")

	s.RunSchedule(report.DepthFull)
	for _, layer := range layers {
		name, location := layer+"."+soundName, s.Location("lake/"+layer+"/orders")
		if record := s.AwaitStatus(name, report.StatusHealthy); record.Location != location || record.TableName != name || record.QualifiedName != name {
			t.Errorf("%s holds %s, named %s and %s", name, record.Location, record.TableName, record.QualifiedName)
		}
		expectExit(t, s.CLI("gate", location, "--stack", s.Name), 0, name)
	}
	if record := s.Record(soundName); record.Status != report.StatusUnknown || !strings.Contains(record.Failure.Message, "bronze.sound, gold.sound, silver.sound") {
		t.Errorf("the shared name is %s: %+v", record.Status, record.Failure)
	}

	// Damage in one layer shuts that layer's gate alone, and its alert names it.
	for _, key := range s.Keys("lake/gold/orders/") {
		if strings.HasSuffix(key, ".parquet") {
			s.Delete(key)
		}
	}
	s.RunSchedule(report.DepthFull)
	s.AwaitAlert("the damage", func(a harness.Alert) bool { return a.Attribute("table_name") == "gold."+soundName })
	expectExit(t, s.CLI("gate", "gold."+soundName, "--stack", s.Name), 1)
	expectExit(t, s.CLI("gate", "silver."+soundName, "--stack", s.Name), 0)
	if got := transitions(s); len(got) != 1 {
		t.Errorf("the alerts are %q", got)
	}
}

func TestABackupCopyNeitherShutsNorOpensTheOriginalsGate(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	original := s.UploadFixture("sound", "lake/prod/orders", longDead)
	s.Deploy(nil).RunSchedule(report.DepthFull)
	s.AwaitStatus(soundName, report.StatusHealthy)

	backup := s.UploadFixture("sound", "lake/sandbox/orders", 0)
	s.EnableEvents()
	s.Rewrite(lastCommit(s, "lake/sandbox/orders"))
	if record := s.AwaitStatus("sandbox."+soundName, report.StatusHealthy); record.Location != backup || !strings.Contains(strings.Join(record.Notes, " "), original) {
		t.Errorf("the copy's record is of %s, with the notes %q", record.Location, record.Notes)
	}
	s.RunSchedule(report.DepthTimeline)
	if record := s.Record(soundName); record.Status != report.StatusHealthy || record.Location != original {
		t.Errorf("the name holds %s of %s", record.Status, record.Location)
	}
	if got := transitions(s); len(got) != 0 {
		t.Errorf("the copy sent %q", got)
	}

	// The emulator would start a function for each deletion's event, all at once.
	s.Notify(s3types.NotificationConfiguration{})
	for _, key := range s.Keys("lake/prod/orders/") {
		s.Delete(key)
	}
	s.RunSchedule(report.DepthTimeline)
	s.AwaitStatus(soundName, report.StatusUnknown)
	expectExit(t, s.CLI("retire", s.Location("lake/prod/*"), "--reason", "dropped", "--stack", s.Name), 0, "opens no gate now")
	s.RunSchedule(report.DepthTimeline)
	if record := s.Record(soundName); record.Status != report.StatusUnknown {
		t.Errorf("the dropped table's name holds %s of %s", record.Status, record.Location)
	}
	expectExit(t, s.CLI("gate", backup, "--stack", s.Name), 0)
}
