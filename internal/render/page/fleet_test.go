package page_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/render/page"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t testing.TB, fleet page.Fleet) []byte {
	t.Helper()
	var out bytes.Buffer
	check(t, page.Write(&out, fleet))
	return out.Bytes()
}

var large struct {
	fleet page.Fleet
	html  []byte
}

// tenThousandTables takes seconds to make, so the tests share it.
func tenThousandTables(t *testing.T) (page.Fleet, []byte) {
	if large.html == nil {
		large.fleet = variedFleet(t, 10_000)
		large.html = written(t, large.fleet)
	}
	return large.fleet, large.html
}

func TestTenThousandTablesTakeUnderFiveMegabytes(t *testing.T) {
	_, html := tenThousandTables(t)
	if t.Logf("%d bytes", len(html)); len(html) >= 5_000_000 {
		t.Error("the page is too large")
	}
}

// variety makes tables that share their sentences, as real ones do, and no name, time or figure.
type variety struct {
	*rand.Rand
	now time.Time
}

// variedFleet has a month of history. A quarter of its tables have the findings of real audits, and a third advice.
func variedFleet(t testing.TB, tables int) page.Fleet {
	v := variety{rand.New(rand.NewPCG(1, 2)), time.Now().UTC()}
	var models []report.Report
	for _, fixture := range []string{"crashed-writer", "cleaner-behind", "pending-plans-v6", "long-mor-v8", "long-cow-v9"} {
		settings := config.Defaults()
		settings.Location = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "model"}
		store := folder.New(fixturetest.Table(t, fixture, v.now.Add(-3*render.Day)))
		models = append(models, audit.Run(t.Context(), audit.Request{Store: store, Settings: settings, Depth: report.DepthFull, Now: func() time.Time { return v.now }}))
	}
	fleet := page.Fleet{Source: "a test", Now: v.now, PricePerGBMonth: render.S3StandardPrice}
	for range tables {
		model := models[3+v.IntN(2)]
		if odds := v.IntN(100); odds < 25 {
			model = models[min(odds, 1+odds%2)]
		}
		fleet.Tables = append(fleet.Tables, v.table(model))
	}
	return fleet
}

var vocabulary = strings.Fields(`account address audit balance basket billing campaign carrier catalog checkout claim click contract coupon customer daily
	delivery device driver event exposure feed fraud hourly impression inventory invoice item ledger listing margin member merchant message order
	parcel payment payout price product quote rating refund region return review route search session shipment signup snapshot stock supplier ticket trip`)

func (v variety) word() string { return vocabulary[v.IntN(len(vocabulary))] }

// between spreads its results evenly over the orders of magnitude.
func (v variety) between(low, high float64) int64 {
	return int64(low * math.Pow(high/low, v.Float64()))
}

func (v variety) before(most time.Duration) time.Time {
	return v.now.Add(-time.Duration(v.Int64N(int64(most))))
}

func instantAt(at time.Time) string {
	return strings.Replace(at.Format("20060102150405.000"), ".", "", 1)
}

var figures = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9]+`)

// scramble changes every file id and number in a sentence, but for the year and month of an instant.
func (v variety) scramble(text string) string {
	return figures.ReplaceAllStringFunc(text, func(figure string) string {
		digits, base := []byte(figure), 10
		if len(digits) == 36 {
			base = 16
		}
		for i := range digits {
			if digits[i] != '-' && (len(digits) != 17 || i > 6) {
				digits[i] = "1234567890abcdef"[v.IntN(base-1)]
			}
		}
		return string(digits)
	})
}

func (v variety) scrambleAll(texts []string) (out []string) {
	for _, text := range texts {
		out = append(out, v.scramble(text))
	}
	return out
}

func (v variety) table(r report.Report) page.Table {
	team := v.word()
	r.TableName = fmt.Sprintf("%s_%s_%s%s", v.word(), v.word(), v.word(), []string{"", "", "_v2", fmt.Sprint("_2024_", 10+v.IntN(3))}[v.IntN(4)])
	location := fmt.Sprintf("s3://acme-lake-%d/%s/%s/%s", v.IntN(4), []string{"raw", "silver", "gold"}[v.IntN(3)], team, r.TableName)
	r.Findings, r.Pending = slices.Clone(r.Findings), slices.Clone(r.Pending)
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Summary, f.Remedy = v.scramble(f.Summary), strings.ReplaceAll(f.Remedy, r.Location, location)
		f.Evidence, f.Instants, f.Paths = v.scrambleAll(f.Evidence), v.scrambleAll(f.Instants), v.scrambleAll(f.Paths)
	}
	for i := range r.Pending {
		r.Pending[i].Instant, r.Pending[i].Reason = v.scramble(r.Pending[i].Instant), v.scramble(r.Pending[i].Reason)
	}
	r.Location, r.AuditTimestamp = location, v.before(15*time.Minute)
	dormant := v.IntN(10) == 0
	v.writes(&r, dormant)
	v.storage(&r)
	v.performance(&r)
	v.schema(&r)
	v.advice(&r)

	table := page.Table{Coverage: 3 * render.Day, Reviewed: render.Reviewed{Standing: render.Standing{
		Report: r, Key: location, Owner: team, Dormant: dormant, FullAuditedAt: new(v.before(4 * time.Hour)), Flags: " --stack hudi-sentinel",
		Labels: map[string]string{"tier": fmt.Sprint(v.IntN(3)), "domain": v.word()},
	}}}
	switch v.IntN(100) {
	case 0:
		table.Expired, table.ValidUntil = true, v.now
	case 1, 2:
		table.Snoozes = []string{"every alert until " + render.Time(v.now.Add(render.Day)) + ", by someone: moving the " + v.word() + " job"}
	}
	size, pace, since := float64(r.Storage.Total.Bytes), 0.03*v.Float64()*v.Float64(), v.before(20*render.Day)
	for days := range 30 {
		m := render.Moment{At: v.before(4 * time.Hour).Add(-time.Duration(days) * render.Day), Status: "HEALTHY", Severity: report.SeverityOK, Bytes: new(int64(size))}
		if m.At.After(since) {
			m.Status, m.Severity = string(r.Status), r.Severity
		} else if v.IntN(60) == 0 {
			m.Status, m.Severity = string(report.StatusDegraded), report.SeverityWarning
		}
		if table.History = slices.Insert(table.History, 0, m); !dormant {
			size *= 1 - pace*(2.5*v.Float64()-0.5)
		}
	}
	return table
}

func (v variety) writes(r *report.Report, dormant bool) {
	pace, rows := v.between(float64(time.Minute), float64(render.Day)), float64(v.between(10, 1e8))
	at := v.before(time.Duration(pace))
	if dormant {
		at = v.before(300 * render.Day).Add(-30 * render.Day)
	}
	r.LastWrite, r.LatestCleanInstant, r.Timeline = new(at), new(instantAt(at.Add(time.Duration(v.IntN(1e10))))), nil
	r.Writes = &report.Writes{RowCount: new(v.between(rows, 1e4*rows)), UsualRows: &report.Range{Least: v.between(rows/20, rows/10), Most: new(v.between(5*rows, 9*rows))}}
	if !dormant {
		r.Writes.NextDue, r.Writes.Rhythm = new(at.Add(time.Duration(pace))), &report.Rhythm{EverySeconds: pace / 1e9, GraceSeconds: max(5400, pace/4e9)}
	}
	r.CleanAgeHours, r.CommitsSinceLastClean = new(v.now.Sub(at).Hours()), new(v.IntN(3))
	for range report.MaxSample {
		instant := report.Instant{Instant: instantAt(at), Action: "clean", State: "completed", Modified: at}
		if v.IntN(4) > 0 {
			instant.Action, instant.Rows = "deltacommit", &report.Rows{Inserted: v.between(rows/2, rows), Updated: v.between(rows/9, rows/2), Deleted: v.between(0.1, rows/50)}
		}
		r.Timeline, at = slices.Insert(r.Timeline, 0, instant), at.Add(-time.Duration(v.between(float64(pace)/2, float64(pace))))
	}
}

func (v variety) storage(r *report.Report) {
	live, fileSize := float64(v.between(1<<28, 40<<40)), v.between(1<<20, 200<<20)
	s := &report.Storage{Partitions: int(v.between(10, 5000))}
	share := func(likely bool, low, high float64) report.Usage {
		if !likely && v.IntN(5) > 0 {
			return report.Usage{}
		}
		bytes := v.between(low*live, high*live)
		return report.Usage{Files: int(bytes/fileSize) + 1, Bytes: bytes}
	}
	unwell := r.Severity != report.SeverityOK
	s.Live, s.Retained, s.Cleanable = share(true, 1, 1), share(true, 0.01, 1), share(unwell, 0.01, 0.5)
	s.InFlight, s.Failed, s.Foreign = share(false, 1e-4, 0.01), share(false, 1e-4, 0.01), share(false, 1e-6, 0.01)
	for _, part := range render.Shares(*s) {
		s.Total.Files, s.Total.Bytes = s.Total.Files+part.Files, s.Total.Bytes+part.Bytes
	}
	size := 3 * s.Total.Bytes / int64(s.Partitions)
	for range report.MaxPartitions {
		size = v.between(0.8*float64(size), float64(size))
		s.HeaviestPartitions = append(s.HeaviestPartitions, report.PartitionUsage{
			Partition: "day=" + v.before(400*render.Day).Format(time.DateOnly), Total: report.Usage{Bytes: size},
			Uncleaned: report.Usage{Bytes: int64(float64(size) * float64(s.Cleanable.Bytes) / float64(s.Total.Bytes))},
		})
	}
	read := min(s.Live.Bytes, v.between(200<<20, 256<<20))
	unread := v.Int64N(s.Live.Bytes - read + 1)
	r.Storage, r.Verified = s, &report.Verified{
		Files: int(read / fileSize), Bytes: read, Rows: read / v.between(20, 900),
		LiveFiles: s.Live.Files, LiveBytes: s.Live.Bytes, UnreadFiles: int(unread / fileSize), UnreadBytes: unread,
	}
}

func (v variety) performance(r *report.Report) {
	ratio := func(high float64) *float64 { return new(float64(v.between(100, 100*high)) / 100) }
	median := r.Storage.Live.Bytes / int64(r.Storage.Live.Files)
	sizes := &report.FileSizes{P10: median / v.between(2, 9), P50: median, P90: v.between(float64(median), float64(2*median)), Max: v.between(float64(2*median), float64(4*median))}
	for i := 0; report.SizeBound(i) < 2*sizes.Max; i++ {
		away := math.Log2(float64(report.SizeBound(i)) / float64(median))
		sizes.Histogram = append(sizes.Histogram, int(float64(r.Storage.Live.Files)*v.Float64()/math.Pow(2, away*away/2)))
	}
	r.Performance = &report.Performance{
		FileSizes: sizes, PartitionSkew: ratio(30), LogToBaseRatio: ratio(2), UncompactedHours: ratio(48), WriteAmplification: ratio(500),
		CommitSeconds: ratio(900), CommitTrend: ratio(2), CommitBaseline: &report.CommitBaseline{At: v.before(30 * render.Day)},
		Growth: &report.Growth{RowsPerDay: v.between(10, 1e9), BytesPerDay: v.between(1e3, 1e12), Hours: *ratio(100)},
	}
}

func (v variety) schema(r *report.Report) {
	r.Schema = &report.Schema{Instant: instantAt(*r.LastWrite), Digest: fmt.Sprintf("%016x", v.Uint64()), ColumnCount: int(v.between(5, 400))}
	for v.IntN(8) == 0 {
		at := v.before(render.Week)
		r.Schema.Changes = append(r.Schema.Changes, report.SchemaChange{
			Instant: instantAt(at), At: at, Kind: report.ColumnAdded, Column: v.word() + "_" + v.word(), To: "string", Severity: report.SeverityInfo,
		})
	}
}

func (v variety) advice(r *report.Report) {
	if v.IntN(3) > 0 {
		return
	}
	r.Findings = append(r.Findings, report.Finding{
		Code: report.CodeSmallFiles, Severity: report.SeverityInfo, Worth: v.between(60, 1e5),
		Summary:  v.scramble("The table has 14,600 small file groups, crowded into 365 partitions."),
		Evidence: v.scrambleAll([]string{"the table's file groups: " + render.FileSizes(*r.Performance.FileSizes), "a full read opens 14,235 files more than it needs to"}),
		Remedy:   "Unless another job clusters this table, set `hoodie.clustering.inline=true` and `hoodie.clustering.plan.strategy.small.file.limit=10485760` in the writer.",
	})
}
