package render

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/report"
)

func measured(name string) report.Report {
	r := crashed(name)
	r.AbandonedInflightsCount, r.CommitsSinceLastClean, r.LastWrite = new(1), new(12), new(noon.Add(-time.Hour))
	r.Writes = &report.Writes{RowCount: new(int64(8)), EventLagSeconds: new(int64(90)), CommitSeconds: new(4.5), Checkpoints: []report.Checkpoint{
		{Writer: report.WriterFlink, ID: "kafka"}, {Writer: report.WriterStreamer, Total: new(int64(59))},
	}}
	r.Storage = &report.Storage{Total: report.Usage{Files: 3, Bytes: 700}, Cleanable: report.Usage{Files: 1, Bytes: 200}, Failed: report.Usage{Files: 1, Bytes: 100}}
	r.Pending = []report.Pending{{Action: "commit", Verdict: report.VerdictAbandoned}, {Action: "commit", Verdict: report.VerdictAbandoned}}
	return r
}

// extract does what CloudWatch does with a line: it looks each declared metric
// and dimension up at the top level.
func extract(t *testing.T, line []byte) map[string]float64 {
	t.Helper()
	var fields map[string]any
	var envelope struct {
		AWS struct {
			Timestamp         int64
			CloudWatchMetrics []emfDirective
		} `json:"_aws"`
	}
	if json.Unmarshal(line, &fields) != nil || json.Unmarshal(line, &envelope) != nil || bytes.Count(line, []byte("\n")) != 1 {
		t.Fatalf("not one line of JSON: %s", line)
	}
	if envelope.AWS.Timestamp != noon.UnixMilli() {
		t.Errorf("the timestamp is %d", envelope.AWS.Timestamp)
	}
	series := map[string]float64{}
	for _, directive := range envelope.AWS.CloudWatchMetrics {
		prefix := directive.Namespace
		for _, name := range directive.Dimensions[0] {
			prefix += "/" + fields[name].(string)
		}
		for _, m := range directive.Metrics {
			series[prefix+"/"+m.Name] = fields[m.Name].(float64)
		}
	}
	return series
}

func emf(t *testing.T, r report.Report, opts EMFOptions) map[string]float64 {
	t.Helper()
	var line bytes.Buffer
	if err := EMF(&line, r, opts); err != nil {
		t.Fatal(err)
	}
	return extract(t, line.Bytes())
}

func TestEMFBillsPerTableOnlyWhenAsked(t *testing.T) {
	want := map[string]float64{
		"HudiSentinel/prod/Audits": 1, "HudiSentinel/prod/AuditFailures": 0, "HudiSentinel/prod/CriticalAudits": 1,
		"HudiSentinel/prod/WarningAudits": 0, "HudiSentinel/prod/AuditSeconds": 1.5,
	}
	opts := EMFOptions{Stack: "prod", Duration: 1500 * time.Millisecond}
	if diff := cmp.Diff(want, emf(t, measured("orders"), opts)); diff != "" {
		t.Error(diff)
	}
	for name, value := range map[string]float64{"Severity": 3, "AbandonedWrites": 1, "TotalBytes": 700, "UncleanedBytes": 300, "SecondsSinceLastWrite": 3600,
		"RowCount": 8, "EventLagSeconds": 90, "CommitSeconds": 4.5, "CheckpointPosition": 59} {
		want["HudiSentinel/prod/orders/"+name] = value
	}
	opts.PerTable = true
	if diff := cmp.Diff(want, emf(t, measured("orders"), opts)); diff != "" {
		t.Error(diff)
	}
}

func TestEMFOfAFailedAuditClaimsNoFigures(t *testing.T) {
	r := report.New("注文\n", "s3://lake/orders", report.DepthFull, noon)
	r.Failure, r.Writes = &report.Failure{Kind: report.FailureAccessDenied}, measured("orders").Writes
	got := emf(t, r, EMFOptions{PerTable: true})
	if len(got) != 5 || got["HudiSentinel/unnamed/AuditFailures"] != 1 || got[`HudiSentinel/unnamed/\u6ce8\u6587\n/Severity`] != 2 {
		t.Errorf("got %v", got)
	}
}

func prometheus(t *testing.T, tables ...Standing) string {
	t.Helper()
	var out bytes.Buffer
	if err := Prometheus(&out, tables); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPrometheus(t *testing.T) {
	out := prometheus(t, Standing{Report: measured("a\"b\\\n")}, Standing{Report: healthy("old"), Expired: true, ValidUntil: noon})
	const odd, old = `table="a\"b\\\\n",location="s3://lake/a\"b\\\\n"`, `table="old",location="s3://lake/old"`
	for _, want := range []string{
		"# TYPE hudi_sentinel_severity gauge\nhudi_sentinel_severity{" + odd + "} 3\nhudi_sentinel_severity{" + old + "} 2\n",
		"hudi_sentinel_table_info{" + old + `,status="EXPIRED",owner=""} 1`,
		"hudi_sentinel_pending_instants{" + odd + `,action="commit",verdict="abandoned"} 2`,
		"hudi_sentinel_storage_bytes{" + odd + `,class="cleanable"} 200`,
		"hudi_sentinel_checkpoint_position{" + odd + `,writer="streamer",id=""} 59`,
		"hudi_sentinel_event_lag_seconds{" + odd + "} 90",
	} {
		if strings.Count(out, want) != 1 {
			t.Errorf("want once: %s\nin:\n%s", want, out)
		}
	}
	for _, unwanted := range []string{"hudi_sentinel_answer{" + old, "hudi_sentinel_storage_bytes{" + old} {
		if strings.Contains(out, unwanted) {
			t.Errorf("%s was not measured and has a sample", unwanted)
		}
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	docs, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	var line bytes.Buffer
	if err := ScheduleEMF(&line, "prod", 500, noon); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, series := range []map[string]float64{extract(t, line.Bytes()), emf(t, measured("orders"), EMFOptions{PerTable: true, Duration: time.Second})} {
		for name := range series {
			names = append(names, name[strings.LastIndex(name, "/")+1:])
		}
	}
	for _, gauge := range gauges {
		names = append(names, "hudi_sentinel_"+gauge.name)
	}
	for _, name := range names {
		if !bytes.Contains(docs, []byte("`"+name+"`")) {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
}
