package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// cleanFile is the golden sample of version 1.
const cleanFile = `version: 1
# Café tables
inflight_timeout_hours: 0.5
alert_on_anomalies: false
tables:
  - location: s3://lake/dw/orders
    table_name: "007"
    owner: données 📊
    retain_commits: 10
    rollback_approval: unless-proven-dead
    labels:
      tier: gold
`

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	want := Defaults()
	want.Location, want.TableName, want.Owner, want.Labels = lake("dw/orders"), "007", "données 📊", map[string]string{"tier": "gold"}
	want.InflightTimeoutHours, want.AlertOnAnomalies, want.RetainCommits = 0.5, false, 10

	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanFile) }
	encode := func(e encoding.Encoding) string {
		encoded, err := e.NewEncoder().String(replace("\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for name, file := range map[string]string{
		"clean":              cleanFile,
		"BOM":                "\ufeff" + cleanFile,
		"CRLF":               replace("\n", "\r\n"),
		"CR":                 replace("\n", "\r"),
		"UTF-16LE":           encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":           encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16LE, no BOM":   encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-16BE, no BOM":   encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32":             encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"Latin-1 comment":    replace("Café", "Caf\xe9"),
		"no final newline":   strings.TrimSpace(cleanFile),
		"document markers":   "---\n" + cleanFile + "---\n",
		"blank lines, tabs":  replace("\n", " \t\n\t\n"),
		"no-break spaces":    replace("  ", "\u00a0\u00a0", ": ", ":\u00a0"),
		"quoted":             replace("0.5", `" 0.5 "`, "false", `'False'`, ": 10", `: "10"`, "tier", `" tier"`),
		"other spellings":    replace("0.5", ".50", "false", "NO", ": 10", ": 010.0", `"007"`, "007", "unless-proven-dead", "UNLESS_PROVEN_DEAD"),
		"s3a":                replace("s3://lake/dw/orders", "s3a://lake//dw/orders/"),
		"path to properties": replace("dw/orders", "dw/orders/.hoodie/hoodie.properties"),
		"bucket and prefix":  replace("location: s3://lake/dw/orders", "storage_bucket: lake\n    table_prefix: dw/orders/"),
		"empty values":       cleanFile + "    writer:\n    role_arn: ''\n    retain_hours: null\n  -\ndiscover:\n",
		"anchors":            replace("tables:\n", "x-base: &base {retain_commits: 10, owner: other}\ntables:\n", "retain_commits: 10", "<<: *base"),
		"JSON": "{\n\t\"$schema\": \"config.schema.json\",\n\t\"inflight_timeout_hours\":5e-1,\n\t\"alert_on_anomalies\":false,\n\t\"tables\":[{" +
			`"location":"s3:\/\/lake\/dw\/orders","table_name":"007","owner":"donn\u00e9es \ud83d\udcca","retain_commits":10,"labels":{"tier":"gold"}}]}`,
	} {
		cfg, err := input{file: file}.load(t)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff([]Settings{want}, cfg.Tables()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLinesAreCountedAsTheEditorCountsThem(t *testing.T) {
	file, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("# a\r\n\r\nowner: a\r\nwriter: hive\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := (input{file: file}).load(t); err == nil || !strings.HasPrefix(err.Error(), "c.yaml:4: ") {
		t.Errorf("got %v", err)
	}
}

// A field without a row in the table of settings could never be set.
func TestEveryFieldHasASetting(t *testing.T) {
	examples := map[string]string{
		"labels": "a=b", "severity": "stale-table=info", "page_on": "never", "hoodie_properties": "hoodie.a=b", "endpoint_url": "http://127.0.0.1:9", "writer_timezone": "Asia/Kolkata",
		"credentials_secret_arn": "arn:aws:secretsmanager:eu-west-1:1:secret:a", "role_arn": "arn:aws-cn:iam::1:role/a/b",
		"rollback_state_machine_arn": "arn:aws:states:eu-west-1:1:stateMachine:a", "writer": "spark", "rollback_approval": "never",
		"glue_table": "a.b", "unique_keys": "global", "weekly_digest": "monday",
	}
	all := Settings{Location: lake("a"), LastGood: true}
	for _, s := range settings {
		example, ok := examples[s.key]
		if !ok {
			example = "1"
		}
		apply, err := s.kind.parse(example)
		if err != nil {
			t.Fatalf("%s: %v", s.key, err)
		}
		apply(&all)
	}
	for field, value := range reflect.ValueOf(all).Fields() {
		if value.IsZero() {
			t.Errorf("no setting sets %s", field.Name)
		}
	}
}

func TestTenThousandTables(t *testing.T) {
	var file strings.Builder
	file.WriteString("tables:\n")
	for i := range 10_000 {
		fmt.Fprintf(&file, "- {location: s3://lake/t%d, table_name: t%d, owner: a, retain_commits: %d}\n", i, i, i+1)
	}
	cfg := input{file: file.String()}.mustLoad(t)
	if last, _ := cfg.Named("t9999"); len(cfg.Tables()) != 10_000 || last.RetainCommits != 10_000 {
		t.Errorf("%d tables, the last %+v", len(cfg.Tables()), last)
	}
}

func TestAliasesCannotInflateAFile(t *testing.T) {
	file := "x-0: &a0 {owner: a}\n"
	for i := 1; i < 15; i++ {
		file += fmt.Sprintf("x-%d: &a%d {<<: [%s]}\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	if _, err := (input{file: file + "<<: *a14"}).load(t); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(cleanFile))
	f.Add([]byte(`{"discover": [{"prefix": "s3://lake", "include": ["a/**"]}], "exclude": "*_tmp", "table_prefix": "a", "storage_bucket": "b"}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		cfg, err := Load(Sources{File: file, FileName: "c.yaml"})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "c.yaml") {
				t.Fatalf("no place in %q", err)
			}
			return
		}
		for _, table := range cfg.Tables() {
			if cfg.Excluded(table.Location) || table.InflightTimeoutHours <= 0 {
				t.Fatalf("loaded %+v", table)
			}
		}
	})
}
