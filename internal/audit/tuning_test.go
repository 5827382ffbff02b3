package audit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

const kib, mib = 1 << 10, 1 << 20

// sketch is a table whose data files have sizes and no bytes, so that it can be as large as a user's.
type sketch struct {
	*table
	sizes map[string]int64
	// The next commit has these.
	operation          string
	extra              map[string]string
	preparing, writing time.Duration
}

func newSketch(t *testing.T, tableType string, version int) *sketch {
	memory := storagetest.NewMemory()
	properties := fmt.Sprintf("hoodie.table.name=orders\nhoodie.table.type=%s\nhoodie.table.version=%d\nhoodie.table.timeline.timezone=UTC\n", tableType, version)
	memory.Put(hudi.PropertiesKey, []byte(properties), time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
	s := &sketch{table: copyOf(t, memory, "orders").withoutContents(), sizes: map[string]int64{}, operation: "UPSERT", writing: 10 * time.Second}
	s.settings.MaxBloatPercent = 100
	return s
}

func (s *sketch) List(ctx context.Context, prefix string, visit func(storage.Object) error) error {
	return s.Memory.List(ctx, prefix, func(object storage.Object) error {
		object.Size = max(object.Size, s.sizes[object.Key])
		return visit(object)
	})
}

func (s *sketch) ListDir(ctx context.Context, dir string) (storage.Listing, error) {
	listing, err := s.Memory.ListDir(ctx, dir)
	for i, object := range listing.Objects {
		listing.Objects[i].Size = max(object.Size, s.sizes[object.Key])
	}
	return listing, err
}

func (s *sketch) audit() report.Report {
	request := s.request(report.DepthFull)
	request.Store = s
	return audit.Run(s.t.Context(), request)
}

// advice returns the table's only finding, which must be info and have a worth.
func (s *sketch) advice(code string, phrases ...string) report.Finding {
	s.t.Helper()
	finding := s.expect(s.audit(), report.StatusHealthy, code+" info").Findings[0]
	s.says(finding, phrases...)
	if finding.Worth < 1 {
		s.t.Errorf("%s has no worth", code)
	}
	return finding
}

func (s *sketch) expectNoAdvice() report.Report {
	s.t.Helper()
	return s.expect(s.audit(), report.StatusHealthy)
}

// commit stores files. In their paths, @ stands for the commit's instant, which it returns.
func (s *sketch) commit(stats ...timeline.WriteStat) string {
	instant, action := s.tick(), string(s.writeAction())
	s.put(s.props.TimelineDir()+instant+"."+action+".requested", nil)
	s.wait(s.preparing).put(s.props.TimelineDir()+instant+"."+action+".inflight", nil)
	s.wait(s.writing)
	byPartition := map[string][]timeline.WriteStat{}
	for _, stat := range stats {
		stat.Path = strings.ReplaceAll(stat.Path, "@", instant)
		partition, _, _ := strings.Cut(stat.Path, "/")
		byPartition[partition], s.sizes[stat.Path] = append(byPartition[partition], stat), stat.Size
		s.put(stat.Path, nil)
		s.put(partition+"/"+hudi.PartitionMarker, nil)
	}
	name := instant
	if s.props.Layout() == 2 {
		name += "_" + instantAt(s.now)
	}
	content := map[string]any{"partitionToWriteStats": byPartition, "operationType": s.operation, "extraMetadata": s.extra}
	s.put(s.props.TimelineDir()+name+"."+action, must(json.Marshal(content)))
	return instant
}

// fill inserts so many files into each of so many partitions.
func (s *sketch) fill(partitions, files int, size int64, idFormat string) string {
	var stats []timeline.WriteStat
	for i := range partitions * files {
		path := fmt.Sprintf("p%d/"+idFormat+"-%d_0-1-1_@.parquet", i/files, i%files, len(s.sizes))
		stats = append(stats, timeline.WriteStat{Path: path, Size: size, Writes: 1000, Inserts: 1000})
	}
	return s.commit(stats...)
}

const randomID, bucketID = "f%d", "%08d"

// rewrite commits, each hour, a new version of one base file.
func (s *sketch) rewrite(times int, stat timeline.WriteStat) {
	stat.Path, stat.Size = "p0/a_0-1-1_@.parquet", 40*stat.Writes
	for range times {
		s.wait(time.Hour - s.preparing - s.writing - time.Second)
		s.commit(stat)
	}
}

// withLogs is a merge-on-read table of one base file and one log.
func withLogs(t *testing.T, base, log int64) *sketch {
	s := newSketch(t, hudi.MergeOnRead, 6)
	slice := s.fill(1, 1, base, randomID)
	s.commit(timeline.WriteStat{Path: "p0/.f0-0_" + slice + ".log.1_0-1-1", Size: log, Writes: 10, Updates: 10})
	return s
}

func TestAdviceOnSmallFilesInEveryPartition(t *testing.T) {
	s := newSketch(t, hudi.CopyOnWrite, 6)
	s.fill(365, 40, 400*kib, randomID)
	finding := s.advice("small-files", "14,600 small file groups", "365 partitions", "median 400.0 KiB", "14,235 files more",
		"`hoodie.clustering.inline=true`", "single.group.clustering.enabled=false")
	equal(t, "worth", finding.Worth, 14_235*24/20)
	var text strings.Builder
	if err := render.Text(&text, s.audit(), render.TextOptions{}); err != nil {
		t.Fatal(err)
	}
	if got := text.String(); !strings.Contains(got, "clustering.inline=true") || !strings.Contains(got, "The advice worth most is that of small-files.") {
		t.Errorf("the text leaves out the advice:\n%s", got)
	}

	for name, fill := range map[string]func(*sketch){
		"full files":          func(s *sketch) { s.fill(30, 40, 100*mib, randomID) },
		"one for a partition": func(s *sketch) { s.fill(1000, 1, 400*kib, randomID) },
		"a minority":          func(s *sketch) { s.fill(300, 2, mib, randomID); s.fill(300, 3, 100*mib, randomID) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(t, hudi.CopyOnWrite, 6)
			fill(s)
			s.expectNoAdvice()
		})
	}
}

func TestAdviceOnTooManyPartitions(t *testing.T) {
	s := newSketch(t, hudi.CopyOnWrite, 6)
	s.fill(5000, 1, 400*kib, randomID)
	s.advice("small-files", "5,000 partitions", "new table", "partitionpath.field=COLUMN")
}

func TestAdviceOnSmallFilesSuitsTheTable(t *testing.T) {
	byFlink := func(operation string) func(*sketch) {
		return func(s *sketch) {
			s.operation = operation
			s.setProperty("hoodie.table.keygenerator.class", "org.apache.hudi.keygen.SimpleAvroKeyGenerator")
		}
	}
	for name, c := range map[string]struct {
		version        int
		ids            string
		change         func(*sketch)
		says, neverSay string
	}{
		"0.9":               {2, randomID, nil, "Upgrade", "clustering.inline"},
		"0.13":              {5, randomID, nil, "max.num.groups=40`", "single.group"},
		"1.x":               {8, randomID, nil, "services.incremental.enabled=false", "max.num.groups"},
		"6, by any release": {6, randomID, nil, "services.incremental.enabled=false", "max.num.groups"},
		"buckets":           {6, bucketID, nil, "num.buckets=1`", "clustering.inline"},
		"hashing":           {6, randomID, func(s *sketch) { s.put(".hoodie/.bucket_index/consistent_hashing_metadata/x", nil) }, "do not cluster", "clustering.inline"},
		"Flink appends":     {6, randomID, byFlink("INSERT"), "`clustering.plan.strategy.small.file.limit=10`", "clustering.inline"},
		"Flink, lone files": {6, randomID, byFlink("INSERT"), "single.group.clustering.enabled=false", "max.num.groups"},
		"Flink 0.13":        {5, randomID, byFlink("INSERT"), "`clustering.plan.strategy.max.num.groups=40`", "hoodie."},
		"Flink upserts":     {6, randomID, byFlink("UPSERT"), "write.bucket_assign.tasks", "clustering."},
		"Spark is set":      {6, randomID, func(s *sketch) { byFlink("INSERT")(s); s.settings.Writer = config.WriterSpark }, "clustering.inline", "Flink"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(t, hudi.CopyOnWrite, c.version)
			if c.change != nil {
				c.change(s)
			}
			s.fill(40, 10, mib, c.ids)
			if remedy := s.advice("small-files", c.says).Remedy; strings.Contains(remedy, c.neverSay) {
				t.Errorf("the remedy says %q: %s", c.neverSay, remedy)
			}
		})
	}
}

func TestFlinkIsNotToldToPlanAClusteringThatItNeverRuns(t *testing.T) {
	for version, phrase := range map[int]string{5: "Flink cannot cluster", 6: "`write.insert.cluster=false`"} {
		s := newSketch(t, hudi.MergeOnRead, version)
		s.operation, s.settings.Writer = "INSERT", config.WriterFlink
		s.fill(40, 10, mib, randomID)
		s.advice("small-files", phrase)
	}
}

func TestNoAdviceRewritesATableThatLacksFiles(t *testing.T) {
	s := newSketch(t, hudi.CopyOnWrite, 6)
	s.fill(40, 10, mib, randomID)
	s.commit(timeline.WriteStat{Path: "big/b_0-1-1_@.parquet", Size: 1000 * mib, Writes: 9, Inserts: 9})
	s.rewrite(3, timeline.WriteStat{Writes: 100_000, Updates: 1})
	s.remove(`^p7/f3`)
	for _, finding := range s.expect(s.audit(), report.StatusDamaged, "missing-file critical", "small-files info", "write-amplification info", "partition-skew info").Findings[1:] {
		if !strings.HasPrefix(finding.Remedy, "Settle the missing files first") {
			t.Errorf("%s: %s", finding.Code, finding.Remedy)
		}
	}
}

func TestAdviceOnWriteAmplification(t *testing.T) {
	s := newSketch(t, hudi.CopyOnWrite, 6)
	s.rewrite(6, timeline.WriteStat{Writes: 100_000, Updates: 1})
	finding := s.advice("write-amplification", "stores 100,000 rows to change 1.", "`hoodie.datasource.write.table.type=MERGE_ON_READ`", "new table")
	equal(t, "amplification", *s.audit().Performance.WriteAmplification, 100_000)
	equal(t, "worth", finding.Worth, 9) // 24 times 4 MB, at 10 MiB a second

	s.extra = map[string]string{"deltastreamer.checkpoint.key": "orders,0:7"}
	s.rewrite(1, timeline.WriteStat{Writes: 100_000, Updates: 1})
	s.advice("write-amplification", "`--table-type MERGE_ON_READ`", "--checkpoint")
	s.wait(31 * day)
	if slices.ContainsFunc(s.audit().Findings, func(f report.Finding) bool { return f.Code == report.CodeWriteAmplification }) {
		t.Error("a table that nobody writes has advice on its writes")
	}

	s = newSketch(t, hudi.CopyOnWrite, 6)
	s.rewrite(3, timeline.WriteStat{Writes: 100_000, Inserts: 1})
	s.advice("write-amplification", "`hoodie.parquet.small.file.limit=0`", "`hoodie.clustering.inline=true`")

	for name, write := range map[string]func(*sketch){
		"a small table": func(s *sketch) { s.rewrite(3, timeline.WriteStat{Writes: 10_000, Updates: 1}) },
		"large batches": func(s *sketch) { s.rewrite(3, timeline.WriteStat{Writes: 100_000, Updates: 5_000}) },
		"one correction": func(s *sketch) {
			s.rewrite(3, timeline.WriteStat{Writes: 100_000, Updates: 90_000})
			s.rewrite(1, timeline.WriteStat{Writes: 100_000, Updates: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(t, hudi.CopyOnWrite, 6)
			write(s)
			s.expectNoAdvice()
		})
	}
}

func TestAdviceOnLogsThatWait(t *testing.T) {
	s := withLogs(t, 10*mib, 170*mib)
	s.wait(23 * time.Hour)
	s.expectNoAdvice()
	s.wait(25 * time.Hour)
	s.advice("compaction-backlog", "2 days", "17 times", "`hoodie.compact.inline=true`")
	figures := s.audit().Performance
	equal(t, "ratio", *figures.LogToBaseRatio, 17)
	equal(t, "hours", *figures.UncompactedHours, 48)

	s.extra = map[string]string{"streamer.checkpoint.key.v2": "orders,0:7"}
	s.fill(1, 1, 10*mib, randomID)
	if remedy := s.advice("compaction-backlog", "without `--disable-compaction`").Remedy; strings.Contains(remedy, "inline=true") {
		t.Errorf("Streamer would not start with: %s", remedy)
	}
	s.settings.Writer = config.WriterFlink
	s.advice("compaction-backlog", "`compaction.trigger.strategy=num_or_time`")

	s = withLogs(t, 100*mib, 2*mib)
	s.wait(6 * day)
	s.expectNoAdvice()
	s.wait(2 * day)
	s.advice("compaction-backlog", "miss up to 8 days")

	s = withLogs(t, 100*kib, 1700*kib)
	s.wait(8 * day)
	s.expectNoAdvice()

	s = withLogs(t, 100*mib, 1700*mib)
	s.expectNoAdvice()
	s.wait(2 * day)
	s.expect(s.audit(), report.StatusDegraded, "compaction-backlog warning")
}

func TestAdviceOnLogsThatCompactionsPassOver(t *testing.T) {
	for after, phrases := range map[time.Duration][]string{
		day:         {"UnBoundedCompactionStrategy", "rewrites up to 180.0 MiB"},
		time.Minute: {"`hoodie.compact.inline=true`"}, // it may have been planned before the log's commit
	} {
		s := withLogs(t, 10*mib, 170*mib)
		s.wait(after)
		compaction := s.props.TimelineDir() + s.tick()
		s.put(compaction+".compaction.requested", nil)
		s.put(compaction+".compaction.inflight", nil)
		s.put(compaction+".commit", []byte(`{"partitionToWriteStats": {}, "operationType": "COMPACT"}`))
		s.wait(2 * day)
		s.advice("compaction-backlog", phrases...)
	}
}

func TestAdviceOnAPlanThatWaits(t *testing.T) {
	eachLayout(t, withPlans, func(t *testing.T, tb *table) {
		s := &sketch{table: tb.withoutContents().withoutMetadata(), sizes: map[string]int64{}}
		s.wait(2 * day)
		s.expectNoAdvice() // it is small
		s.wait(-2 * day)
		s.fill(1, 1, 100*mib, randomID)
		s.expectNoAdvice()
		s.wait(2 * day)
		plan := s.advice("compaction-backlog", "has waited 2 days", "--operation compact --only ").Instants[0]

		s.settings.MaxLogFilesPerSlice = 0
		s.put(s.props.TimelineDir()+plan+".compaction.inflight", nil)
		s.says(s.expect(s.audit(), report.StatusDegraded, "compaction-backlog warning").Findings[0], "Let the compaction "+plan+" finish")

		s.settings.MaxLogFilesPerSlice = 100
		s.fill(40, 10, mib, randomID)
		s.advice("small-files", "--operation cluster --only ")

		// A writer that is told to cluster would take over that plan.
		s.rewrite(40, timeline.WriteStat{Writes: 100_000, Inserts: 1})
		findings := s.audit().Findings
		at := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Code == report.CodeWriteAmplification })
		if at < 0 {
			t.Fatalf("%+v", findings)
		}
		s.says(findings[at], "--operation cluster --only ")
	})
}

func TestAdviceOnPartitionSkew(t *testing.T) {
	for name, c := range map[string]struct {
		partitions   int
		usual, large int64
		skewed       bool
	}{
		"skewed":        {20, 100 * mib, 5000 * mib, true},
		"uneven":        {20, 100 * mib, 900 * mib, false},
		"small":         {20, mib, 200 * mib, false},
		"one busy hour": {1000, 100 * mib, 2000 * mib, false},
		"a second day":  {1, 100 * mib, 5000 * mib, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(t, hudi.CopyOnWrite, 6)
			s.fill(c.partitions, 1, c.usual, randomID)
			s.commit(timeline.WriteStat{Path: "__HIVE_DEFAULT_PARTITION__/b_0-1-1_@.parquet", Size: c.large, Writes: 9, Inserts: 9})
			equal(t, "skew", *s.audit().Performance.PartitionSkew, float64(c.large/c.usual))
			if c.skewed {
				s.advice("partition-skew", "50 times", "no value in a partition field", "new table")
			} else {
				s.expectNoAdvice()
			}
		})
	}
}

func TestAdviceOnSlowWrites(t *testing.T) {
	usual := timeline.WriteStat{Writes: 100_000, Updates: 10_000}
	slowed := func(t *testing.T, version int, preparing, writing time.Duration, stat timeline.WriteStat) *sketch {
		s := newSketch(t, hudi.CopyOnWrite, version)
		s.preparing, s.writing = 10*time.Second, 10*time.Second
		s.rewrite(3, usual)
		s.preparing, s.writing = preparing, writing
		s.rewrite(3, stat)
		return s
	}
	s := slowed(t, 6, 110*time.Second, 10*time.Second, usual)
	finding := s.advice("slow-writes", "takes 2 min", "6 times as long", "no other index would shorten it")
	equal(t, "worth", finding.Worth, 2361) // 100 seconds, about hourly
	equal(t, "trend", *s.audit().Performance.CommitTrend, 6)

	// The baseline outlasts the commits that it was taken from.
	s.previous = new(s.audit())
	s.rewrite(3, usual)
	s.pruneUpTo(s.timeline().Commits()[2].Time)
	s.advice("slow-writes", "6 times as long")
	s.previous = nil
	s.expectNoAdvice()

	slowed(t, 6, 10*time.Second, 110*time.Second, usual).advice("slow-writes", "writing files")
	slowed(t, 6, 40*time.Second, 10*time.Second, usual).expectNoAdvice()
	slowed(t, 6, 110*time.Second, 10*time.Second, timeline.WriteStat{Writes: 100_000, Updates: 50_000}).expectNoAdvice()
	s = slowed(t, 6, 110*time.Second, 10*time.Second, usual)
	s.settings.Writer = config.WriterFlink
	s.expectNoAdvice()
}

func TestARecordIndexIsAdvisedWithTheScopeOfItsKeys(t *testing.T) {
	for fixture, phrases := range map[string][]string{
		"long-cow-v6": {"no key ever occurs in two partitions", "`hoodie.index.type=RECORD_INDEX`"},
		"long-cow-v9": {"not a global one", "`hoodie.index.type=RECORD_LEVEL_INDEX`"},
	} {
		tb := load(t, fixture).withoutContents()
		commits := tb.timeline().Commits()
		large := timeline.Commit{Stats: map[string][]timeline.WriteStat{"lima": {{Writes: 50_000}}}}
		tb.complete(archivetest.Instant{Time: tb.beginWrite(), Action: timeline.ActionCommit, Commit: large})
		tb.previous = &report.Report{StorageFigures: report.StorageFigures{Performance: &report.Performance{
			CommitBaseline: &report.CommitBaseline{Seconds: 1, Rows: 100, At: tb.now},
		}}}
		for _, commit := range commits {
			tb.Put(commit.RequestedFile.Key, tb.read(commit.RequestedFile.Key), commit.Started().Add(-time.Minute))
		}
		expect := func(phrases ...string) {
			findings := tb.full().Findings
			at := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Code == report.CodeSlowWrites })
			if at < 0 {
				t.Fatalf("%s: %+v", fixture, findings)
			}
			tb.says(findings[at], phrases...)
		}
		expect("no other index would shorten it")
		var old []metadata.File
		for file := range 100 {
			key := tb.writeBase(fmt.Sprint("old", file, "-0"), "20200101000000000")
			old = append(old, metadata.File{Name: path.Base(key), Size: int64(len(tb.read(key)))})
		}
		tb.changeMetadata(metadatatest.Listings{"lima": old})
		expect(phrases...)
		tb.withoutMetadata()
		expect("looking up keys", "`hoodie.metadata.enable=true`")
	}
}

func TestFileSizesAndGrowth(t *testing.T) {
	s := newSketch(t, hudi.CopyOnWrite, 6)
	s.fill(1, 2, 32*kib, randomID)
	s.wait(12*time.Hour - 11*time.Second)
	s.fill(7, 1, 100*mib, randomID)
	s.wait(12*time.Hour - 11*time.Second)
	s.fill(1, 1, 200*mib, randomID)
	figures := s.audit().Performance
	equal(t, "sizes", fmt.Sprint(*figures.FileSizes), fmt.Sprint(report.FileSizes{
		P10: 32 * kib, P50: 100 * mib, P90: 100 * mib, Max: 200 * mib, Histogram: []int{2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 1},
	}))
	equal(t, "growth", *figures.Growth, report.Growth{RowsPerDay: 8000, BytesPerDay: 900 * mib, Hours: 24})
}
