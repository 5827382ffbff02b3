package config

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"hudi-sentinel/internal/storage"
)

// input is the three sources, with variables named without their prefix.
type input struct {
	file  string
	env   map[string]string
	flags []string
}

func (in input) load(t testing.TB) (*Config, error) {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	RegisterFlags(flags)
	if err := flags.Parse(in.flags); err != nil {
		t.Fatal(err)
	}
	sources := Sources{Env: envOf(in.env), Flags: flags}
	if in.file != "" {
		sources.File, sources.FileName = []byte(in.file), "c.yaml"
	}
	cfg, err := Load(sources)
	if err != nil {
		return nil, err
	}
	return cfg, cfg.Mistake()
}

func (in input) mustLoad(t testing.TB) *Config {
	t.Helper()
	cfg, err := in.load(t)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func envOf(values map[string]string) func(string) string {
	return func(name string) string { return values[strings.TrimPrefix(name, EnvPrefix)] }
}

func lake(path string) storage.Location {
	return storage.Location{Scheme: storage.S3, Bucket: "lake", Path: path}
}

func locations(tables []Settings) string {
	var all []string
	for _, table := range tables {
		all = append(all, table.Location.String())
	}
	return strings.Join(all, " ")
}

func TestNoSourcesGiveTheContractsDefaults(t *testing.T) {
	cfg, err := Load(Sources{})
	if err != nil {
		t.Fatal(err)
	}
	s := cfg.For(lake("t"))
	got := []any{s.InflightTimeoutHours, s.MaxCleanIntervalHours, s.MaxCommitsSinceClean, s.MaxBloatPercent, s.MaxUncleanedMB,
		s.MaxStalenessHours, s.HasRetention(), s.AlertOnAnomalies, s.TriggerRollbackFlow, s.RollbackApproval, s.FailOnCriticalAnomalies}
	want := []any{4.0, 24.0, 10, 20.0, 100.0, 0.0, false, true, false, "unless-proven-dead", false}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPrecedence(t *testing.T) {
	// Each source in turn is left empty, which must mean unset.
	values := []string{"1", "2", "3", "5", "6"} // flag, table, prefix, environment, file
	for _, want := range []float64{1, 2, 3, 5, 6, 4} {
		cfg := input{
			file: "inflight_timeout_hours: " + values[4] +
				"\ndiscover:\n- prefix: s3://lake\n  inflight_timeout_hours: " + values[2] +
				"\ntables:\n- location: s3://lake/t\n  inflight_timeout_hours: '" + values[1] + "'",
			env:   map[string]string{"INFLIGHT_TIMEOUT_HOURS": values[3]},
			flags: []string{"--inflight-timeout-hours=" + values[0]},
		}.mustLoad(t)
		if got := cfg.For(lake("t")).InflightTimeoutHours; got != want {
			t.Errorf("with %q: got %v, want %v", values, got, want)
		}
		for i := range values {
			if values[i] != "" {
				values[i] = ""
				break
			}
		}
	}
}

func TestATableOverridesWhatItInherits(t *testing.T) {
	cfg := input{file: `
retain_commits: 10
max_staleness_hours: 6
trigger_rollback_flow: true
labels: {tier: gold, team: data}
discover:
  - {prefix: s3://lake/sales, owner: sales}
  - {prefix: s3://lake, owner: platform, writer: flink}
tables:
  - location: s3://lake/sales/a
    retain_hours: 1.5
    max_staleness_hours: off
    trigger_rollback_flow: false
    labels: {tier: bronze}
  - location: s3://lake/sales_v2
    retain_commits: inferred
`}.mustLoad(t)

	want := Defaults()
	want.Location, want.RetainHours, want.Owner, want.Writer = lake("sales/a"), 1.5, "sales", WriterFlink
	want.Labels = map[string]string{"tier": "bronze", "team": "data"}
	if diff := cmp.Diff(want, cfg.For(lake("sales/a"))); diff != "" {
		t.Error(diff)
	}
	if other := cfg.For(lake("sales_v2")); other.HasRetention() || other.Owner != "platform" || other.Labels["tier"] != "gold" {
		t.Errorf("sales_v2 = %+v", other)
	}
}

func TestWaysToListTables(t *testing.T) {
	for name, c := range map[string]struct {
		input
		want string
	}{
		"blueprint":      {input{file: "storage_bucket: lake\ntable_prefix: /a/b/"}, "s3://lake/a/b"},
		"bucket root":    {input{file: "storage_bucket: s3://lake/\ntable_prefix: /"}, "s3://lake"},
		"GCS bucket":     {input{file: "storage_bucket: gs://lake\ntable_prefix: a"}, "gs://lake/a"},
		"container":      {input{file: "storage_bucket: https://acme.blob.core.windows.net/lake\ntable_prefix: a"}, "abfss://lake@acme.dfs.core.windows.net/a"},
		"shared bucket":  {input{file: "storage_bucket: lake\ntables:\n- table_prefix: a\n- table_prefix: b"}, "s3://lake/a s3://lake/b"},
		"spellings":      {input{file: "tables: [s3a://lake/a/, ' S3://lake/a', 's3://lake/b//']"}, "s3://lake/a s3://lake/b"},
		"lone entry":     {input{file: "tables:\n  location: s3://lake/a"}, "s3://lake/a"},
		"variable":       {input{file: "tables: [s3://lake/a]", env: map[string]string{"TABLES": "s3://lake/a, s3://lake/b,"}}, "s3://lake/a s3://lake/b"},
		"split sources":  {input{file: "storage_bucket: lake", flags: []string{"--table-prefix=a"}}, "s3://lake/a"},
		"flag over list": {input{file: "tables: [s3://lake/a, s3://lake/b]", flags: []string{"--location=s3://lake/b"}}, "s3://lake/b"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := locations(c.mustLoad(t).Tables()); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnExclusionHoldsForEverySpellingOfAContainer(t *testing.T) {
	cfg := input{file: "exclude: ['wasbs://lake@acme.blob.core.windows.net/tmp_*']"}.mustLoad(t)
	container := storage.Location{Scheme: storage.Azure, Bucket: "lake@acme.dfs.core.windows.net"}
	if !cfg.Excluded(container.Join("tmp_1")) || cfg.Excluded(container.Join("orders")) {
		t.Error("it does not exclude just tmp_1")
	}
}

func TestRelativeFoldersStartBesideTheFile(t *testing.T) {
	dir := t.TempDir()
	cfg, err := Load(Sources{File: []byte("tables: [lake/a]"), FileName: filepath.Join(dir, "c.yaml")})
	if err != nil {
		t.Fatal(err)
	}
	want, err := storage.ParseLocation(filepath.Join(dir, "lake", "a"))
	if got := cfg.Tables()[0].Location; err != nil || got != want {
		t.Errorf("got %v, want %v (%v)", got, want, err)
	}
}

func TestATopLevelNameStaysWithItsTable(t *testing.T) {
	cfg := input{env: map[string]string{"LOCATION": "s3://lake/a", "TABLE_NAME": "orders"}}.mustLoad(t)
	if named, ok := cfg.Named("orders"); !ok || named.Location != lake("a") || named.TableName != "orders" {
		t.Errorf("Named = %+v, %v", named, ok)
	}
	if name := cfg.For(lake("b")).TableName; name != "" {
		t.Errorf("another table is named %q", name)
	}
}

func TestSelect(t *testing.T) {
	in := input{file: "tables:\n- {location: s3://lake/a, table_name: orders}\n- s3://lake/b"}
	for args, want := range map[string]string{
		"":                                "s3://lake/a s3://lake/b",
		"orders s3://lake/c s3a://lake/a": "s3://lake/a s3://lake/c",
	} {
		if got, err := in.mustLoad(t).Select(strings.Fields(args)); err != nil || locations(got) != want {
			t.Errorf("Select(%q) = %q, %v", args, locations(got), err)
		}
	}
	in.flags = []string{"--table-name=x"}
	if got, err := in.mustLoad(t).Select([]string{"s3://lake/a"}); err != nil || got[0].TableName != "x" {
		t.Errorf("one table: %v, %v", got, err)
	}
	if _, err := in.mustLoad(t).Select(nil); err == nil || !strings.Contains(err.Error(), "--table-name") {
		t.Errorf("two tables under one name: %v", err)
	}
}

func TestPairsKeepCommasInsideValues(t *testing.T) {
	got := input{
		env:   map[string]string{"HOODIE_PROPERTIES": `{"hoodie.a": "1", "hoodie.b": "1"}`},
		flags: []string{"--hoodie-properties=hoodie.zk=h1:2181,h2:2181, hoodie.b=2", "--hoodie-properties=hoodie.c=x=y"},
	}.mustLoad(t).For(lake("t")).HoodieProperties
	want := map[string]string{"hoodie.a": "1", "hoodie.b": "2", "hoodie.c": "x=y", "hoodie.zk": "h1:2181,h2:2181"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestExcluded(t *testing.T) {
	cfg := input{file: `
exclude: [s3://lake/scratch, "*_tmp"]
discover:
  - {prefix: s3://lake/dw, include: [prod], exclude: ["old_*"]}
  - s3://lake/dw/extra
  - {prefix: s3://lake/dw/prod/eu, exclude: [b]}
tables: [s3://lake/scratch/kept]
`}.mustLoad(t)
	for path, want := range map[string]bool{
		"scratch/a": true, "scratch/kept": false, "scratchpad": false, "x/a_tmp": true, "elsewhere": false,
		"dw/prod/a": false, "dw/prod/old_a": true, "dw/dev/a": true, "dw/extra/a": false, "dw/prod/eu/b": true,
	} {
		if got := cfg.Excluded(lake(path)); got != want {
			t.Errorf("Excluded(%s) = %v", path, got)
		}
	}
}

func TestMistakesNameTheirPlaceAndCause(t *testing.T) {
	file := func(content string) input { return input{file: content} }
	for _, c := range []struct {
		input
		want string
	}{
		{file("\ninflight_timout_hours: 1"), `c.yaml:2: unknown key "inflight_timout_hours": did you mean inflight_timeout_hours?`},
		{file("maxBloatPercent: 1"), "did you mean max_bloat_percent?"},
		{file("region: eu-west-1"), "did you mean aws_region?"},
		{file("table: [a]"), "did you mean tables?"},
		{file("discover:\n- prefx: s3://lake"), `c.yaml:2: unknown key "prefx": did you mean prefix?`},
		{file("zzzzzz: 1"), "docs/settings.md"},
		{file("tables:\n- location: s3://lake/a\n  discover: []"), "c.yaml:3: discover belongs at the top level"},
		{file("rollback_flow_id: x"), "rollback_state_machine_arn replaces it"},
		{file("owner: a\nwriter: spark\nowner: b"), `c.yaml:3: "owner" is already set on line 1`},
		{file("{\n\"owner\": \"a\",\n\"owner \": \"b\"}"), `c.yaml:3: "owner" is already set on line 2`},
		{file("labels:\n  a: 1\n  a: 2"), `c.yaml:3: "a" is already set`},
		{file("labels:\n  ok: 1\n  cost centre: 2"), `c.yaml:3: labels: "cost centre" cannot name a label`},
		{file("hoodie_properties: {spark.x: 1}"), "is not a Hudi setting"},
		{file("inflight_timeout_hours: 1,5"), `c.yaml:1: inflight_timeout_hours: "1,5" is not a number`},
		{file("inflight_timeout_hours: 4h"), "no unit"},
		{file("inflight_timeout_hours: .nan"), "is not a number"},
		{file("inflight_timeout_hours: 0"), "too small"},
		{file("inflight_timeout_hours: 1e999"), "too large"},
		{file("max_bloat_percent: 101"), "the most is 100"},
		{file("max_uncleaned_mb: -1"), "negative"},
		{file("retain_commits: 2.5"), "not a whole number"},
		{file("retain_commits: 1.000"), "could mean 1 or 1000"},
		{file("\ufeff\r\n"), "c.yaml: the file is empty"},
		{file("```yaml\nowner: a\n```"), "c.yaml:1: a line that starts with ```"},
		{file("// ours\n{\n\"owner\": \"a\"\n}"), "c.yaml:1: a line that starts with //"},
		{file("alert_on_anomalies: maybe"), "neither true nor false"},
		{file("writer: hive"), "not one of spark, flink"},
		{file("writer_timezone: PST8"), "not a time zone"},
		{file("writer_timezone: Local"), "not a time zone"},
		{file("endpoint_url: minio:9000"), "write a URL"},
		{file("role_arn: admin"), "not an ARN"},
		{file(`table_name: "a\nb"`), "control character"},
		{file("owner: “data”"), "typographic quotes"},
		{file("owner: [a, b]"), "takes one value"},
		{file("owner: !Ref Team"), "has the tag"},
		{file("retain_commits: 1\nretain_hours: 2"), "c.yaml:2: retain_hours and retain_commits (c.yaml:1) are both set"},
		{file("external_id: x"), "role_arn is not"},
		{file("trigger_clean_flow: true\ntables: [s3://lake/a]"), `c.yaml:1: trigger_clean_flow is on for "s3://lake/a"`},
		{file("location: s3://lake/a\ntable_prefix: a"), "keep one"},
		{file("storage_bucket: lake"), "storage_bucket needs table_prefix"},
		{file("table_prefix: a"), "table_prefix needs storage_bucket"},
		{file("storage_bucket: lake/a\ntable_prefix: b"), "the path belongs in table_prefix"},
		{file("tables:\n- owner: a"), "c.yaml:2: this table needs location"},
		{file("tables:\n- location:s3://lake/a"), `c.yaml:2: put a space after "location:"`},
		{file("tables:\n- hdfs://lake/a"), "c.yaml:2: "},
		{file("tables:\n- s3://lake/a\n- {location: s3a://lake/a/, owner: x}"), `c.yaml:3: "s3://lake/a" is already listed at c.yaml:2`},
		{file("tables:\n- {location: s3://lake/a, table_name: x}\n- {location: s3://lake/b, table_name: x}"), `c.yaml:3: table_name "x" is already`},
		{file("table_name: x\ntables: [s3://lake/a, s3://lake/b]"), "would name every table alike"},
		{file("discover:\n- include: [a]"), "either prefix or glue_database"},
		{file("discover:\n- {glue_database: d, max_depth: 2}"), "max_depth goes with prefix"},
		{file("discover:\n- {glue_database: d, endpoint_url: 'http://127.0.0.1:9'}"), "takes no endpoint_url"},
		{file("discover:\n- {glue_database: d, glue_table: d.t}"), "describes one table"},
		{file("glue_table: orders"), "is not database.table"},
		{file("glue_table: d.t\ndiscover: s3://lake"), "every table one entry"},
		{file("discover:\n- {prefix: s3://lake, exclude: ['[a']}"), "is not a pattern"},
		{file("discover:\n- {prefix: s3://lake, exclude: [s3://lake/a]}"), "relative to the prefix"},
		{file("version: 2\nnew_key: 1"), "c.yaml:1: the file is of version 2"},
		{file("- a"), "c.yaml:1: the config must be lines of"},
		{file("owner: a\n---\nowner: b"), "c.yaml:2: a second YAML document"},
		{file("tables:\n  - location: s3://lake/a\n\towner: b"), "c.yaml:3: this line is indented with a tab"},
		{file("tables:\n  - location: s3://lake/a\n    writer: spark\n   owner: b\n  - s3://lake/b"), "c.yaml:4: not valid YAML"},
		{file("owner: a\nexclude:\n- *_tmp"), "c.yaml:3: not valid YAML: unknown anchor '_tmp' referenced (put a pattern that starts with * in quotes)"},
		{file("owner: a\nexclude:\n- **/tmp"), "in quotes"},
		{file(`location: "C:\Users\me"`), "single quotes"},
		{file("{\n \"owner\": \"a\"\n \"writer\": \"spark\"\n}"), "c.yaml:3: not valid JSON"},
		{file("owner: a\ntable_name: caf\xe9"), "c.yaml:2: this line is not UTF-8"},
		{file("&a {<<: *a}"), "merges itself"},
		{file(strings.Repeat("#", MaxFileBytes+1)), "larger than 8 MiB"},
		{input{env: map[string]string{"MAX_BLOAT_PERCENT": "20%"}}, "HUDI_SENTINEL_MAX_BLOAT_PERCENT: max_bloat_percent: "},
		{input{flags: []string{"--retain-hours=1", "--max-retained-versions=2"}}, "--max-retained-versions: "},
		{input{flags: []string{"--labels=gold"}}, "name=value"},
	} {
		_, err := c.load(t)
		if !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q %v %v\n got: %v\nwant: %s", c.file, c.env, c.flags, err, c.want)
		}
	}
}

func TestSecretsPastedByMistakeAreNotEchoed(t *testing.T) {
	for _, file := range []string{"endpoint_url: https://me:hunter2@minio", "credentials_secret_arn: hunter2", "aws_secret_access_key: hunter2"} {
		if _, err := (input{file: file}).load(t); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestEveryMistakeIsShownAtOnce(t *testing.T) {
	_, err := input{file: "ownr: a\nwriter: hive", flags: []string{"--retain-hours=x"}}.load(t)
	var invalid *Error
	if !errors.As(err, &invalid) || len(invalid.Problems) != 3 {
		t.Errorf("got %v", err)
	}
}
