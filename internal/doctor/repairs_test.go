package doctor

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/emrserverless/types"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/repair/repairtest"
	"hudi-sentinel/internal/repair/spark"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/statemachine"
)

func opening(s *repairtest.Scene) func(context.Context, config.Settings) (storage.Store, error) {
	return func(context.Context, config.Settings) (storage.Store, error) { return s.Memory, nil }
}

func TestWhetherATableCanBeRepaired(t *testing.T) {
	type scene = *repairtest.Scene
	lock := func(provider string) func(scene) {
		return func(s scene) { s.Settings.HoodieProperties[lockSettings+"provider"] = provider }
	}
	zone := func(name string) func(scene) {
		return func(s scene) {
			s.SetProperty("hoodie.table.timeline.timezone", "LOCAL")
			s.Settings.WriterTimezone = name
		}
	}
	asItIs := func(scene) {}
	for name, c := range map[string]struct {
		fixture, glue string
		stage         func(scene)
		want          Result
		says          string
	}{
		"by hand":                      {"sound", "", asItIs, Pass, "1.1 or later"},
		"on its release":               {"sound", "6.0", asItIs, Pass, "Hudi 1.1.1 can repair"},
		"on an older release":          {"sound", "5.0", asItIs, Fail, "table of version 9"},
		"version 6 on its release":     {"long-mor-v6", "5.0", asItIs, Pass, "Hudi 0.15.0 can repair"},
		"version 6 on a later release": {"long-mor-v6", "6.0", asItIs, Warn, "merge its logs differently"},
		"version 5":                    {"long-cow-v6", "5.0", func(s scene) { s.SetProperty("hoodie.table.version", "5") }, Fail, "would upgrade"},
		"the writer's zone":            {"sound", "", zone("UTC"), Pass, ""},
		"no zone":                      {"sound", "", zone(""), Fail, "looks like UTC+0"},
		"another zone":                 {"sound", "", zone("Asia/Kolkata"), Fail, "5.5 hours off"},
		"no lock":                      {"sound", "", lock(""), Warn, "no shared lock"},
		"the writers lock":             {"sound", "", func(s scene) { lock("")(s); s.Put(hudi.LockKey, nil, s.Now) }, Fail, "Its writers take the lock"},
		"a file lock on S3":            {"sound", "", lock("FileSystemBasedLockProvider"), Fail, "without that setting"},
		"ZooKeeper by hand":            {"sound", "", lock("ZookeeperBasedLockProvider"), Pass, ""},
		"ZooKeeper on Glue":            {"sound", "6.0", lock("ZookeeperBasedLockProvider"), Fail, "no VPC"},
		"outside the scope":            {"sound", "6.0", func(s scene) { s.Settings.Location.Bucket = "other" }, Fail, "scope"},
		"its own endpoint":             {"sound", "5.0", func(s scene) { s.Settings.EndpointURL = "http://127.0.0.1:9000" }, Warn, "for a person to run"},
		"Flink":                        {"sound", "6.0", (*repairtest.Scene).Flink, Pass, "only its writer"},
		"Flink, opted in to services":  {"sound", "6.0", func(s scene) { s.Flink(); s.Settings.TriggerServiceFlow = true }, Fail, "only its writer"},
		"no table":                     {"sound", "", func(s scene) { s.Delete(hudi.PropertiesKey) }, Unchecked, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := repairtest.NewScene(t, c.fixture)
			s.Settings.HoodieProperties = map[string]string{lockSettings + "provider": "DynamoDBBasedLockProvider", lockSettings + "dynamodb.table": "locks"}
			c.stage(s)
			var engine *Engine
			if c.glue != "" { // test/e2e asks IAM
				engine = &Engine{release: spark.OnGlue(c.glue), role: &jobRole{}, scope: fleet.Scope{{Scheme: storage.S3, Bucket: "lake"}}}
			}
			got := Repairs(t.Context(), opening(s), engine, []config.Settings{s.Settings}, s.Now)[0]
			if got.Result != c.want || !strings.Contains(got.Detail, c.says) {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.says)
			}
		})
	}
}

func TestTheCopyOfTheScript(t *testing.T) {
	s, job := repairtest.NewScene(t, "sound"), statemachine.Job
	for name, c := range map[string]struct {
		copy []byte
		want Result
	}{
		"the same":          {job, Pass},
		"saved on Windows":  {append([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(job, []byte("\n"), []byte("\r\n"))...), Pass},
		"changed":           {append(bytes.Clone(job), "print()\n"...), Warn},
		"without a version": {scriptVersion.ReplaceAll(job, nil), Fail},
		"another program":   {[]byte("VERSION = 9\n"), Fail},
		"absent":            {nil, Fail},
	} {
		if c.copy != nil {
			s.Put(name, c.copy, time.Time{})
		}
		if got := checkScript(t.Context(), opening(s), storage.Location{Scheme: storage.S3, Bucket: "scripts", Path: name}); got.Result != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestAnApplicationThatCannotRunTheJob(t *testing.T) {
	lakeFormation := func(on string) func(*types.Application) {
		return func(a *types.Application) {
			a.RuntimeConfiguration = []types.Configuration{{Properties: map[string]string{"spark.emr-serverless.lakeformation.enabled": on}}}
		}
	}
	for name, c := range map[string]struct {
		change func(*types.Application)
		want   Result
	}{
		"stopped until a job comes": {func(*types.Application) {}, Pass},
		"stopped for good":          {func(a *types.Application) { a.AutoStartConfiguration.Enabled = new(false) }, Fail},
		"Hive":                      {func(a *types.Application) { a.Type = new("Hive") }, Fail},
		"Lake Formation":            {lakeFormation("true"), Fail},
		"Lake Formation is off":     {lakeFormation("false"), Pass},
	} {
		app := &types.Application{
			Type: new("Spark"), ReleaseLabel: new("emr-7.5.0"), State: types.ApplicationStateStopped,
			AutoStartConfiguration: &types.AutoStartConfig{Enabled: new(true)},
		}
		c.change(app)
		var p problems
		var e Engine
		if e.checkApplication(&p, app); p.orPass("").Result != c.want || e.release.Name != "0.15.0" {
			t.Errorf("%s: got %+v on %+v, want %s", name, p, e.release, c.want)
		}
	}
}
