package audit_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

const day = 24 * time.Hour

// table is a copy in memory of a table that real Hudi wrote, with a clock of its own.
type table struct {
	*storagetest.Memory
	t        *testing.T
	props    *hudi.Properties
	settings config.Settings
	now      time.Time
	previous *report.Report
	losses   []loss.Loss
	memo     audit.Memo
}

func load(t *testing.T, fixture string) *table {
	t.Helper()
	original, found := unpacked.Load(fixture)
	if !found {
		original = storagetest.Copy(t, folder.New(fixturetest.Table(t, fixture, time.Time{})))
		unpacked.Store(fixture, original)
	}
	return copyOf(t, original.(storage.Store), fixture)
}

var unpacked sync.Map

func copyOf(t *testing.T, original storage.Store, name string) *table {
	t.Helper()
	tb := &table{Memory: storagetest.Copy(t, original), t: t, settings: config.Defaults()}
	tb.settings.Location = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: name}
	tb.props = must(hudi.ReadProperties(t.Context(), tb))
	for _, object := range tb.Objects("") {
		if object.ModTime.After(tb.now) {
			tb.now = object.ModTime
		}
	}
	return tb.wait(time.Minute)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (tb *table) wait(d time.Duration) *table {
	tb.now = tb.now.Add(d)
	return tb
}

func (tb *table) request(depth report.Depth) audit.Request {
	return audit.Request{Store: tb.Memory, Settings: tb.settings, Depth: depth, Now: func() time.Time { return tb.now }, Previous: tb.previous, Losses: tb.losses, Memo: tb.memo}
}

func (tb *table) full() report.Report { return audit.Run(tb.t.Context(), tb.request(report.DepthFull)) }

// remembered is an audit whose outcome later ones are given, as with a store.
func (tb *table) remembered(depth report.Depth) report.Report {
	outcome := audit.Examine(tb.t.Context(), tb.request(depth))
	tb.previous, tb.losses = &outcome.Report, loss.Fit(loss.Reconcile(tb.losses, outcome.Review))
	if outcome.Memo != nil {
		tb.memo = *outcome.Memo
	}
	return outcome.Report
}

func (tb *table) quick() report.Report {
	return audit.Run(tb.t.Context(), tb.request(report.DepthTimeline))
}

// expect checks a report's status and all its findings, in order, each as "code severity" or "code severity <cause".
func (tb *table) expect(r report.Report, status report.Status, findings ...string) report.Report {
	tb.t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s <%s", f.Code, f.Severity, f.CausedBy), " <"))
		if f.Summary == "" || f.Remedy == "" || f.Threshold == "" || f.DoNotDelete == "" || len(f.Evidence) == 0 {
			tb.t.Errorf("finding is incomplete: %+v", f)
		}
	}
	if r.Status != status || !slices.Equal(got, findings) {
		tb.t.Fatalf("got %s %q, want %s %q\nfailure: %+v\nfindings: %+v", r.Status, got, status, findings, r.Failure, r.Findings)
	}
	return r
}

func (tb *table) expectHealthy() report.Report {
	tb.t.Helper()
	tb.expect(tb.quick(), report.StatusHealthy)
	return tb.expect(tb.full(), report.StatusHealthy)
}

// says checks that a finding mentions each phrase.
func (tb *table) says(f report.Finding, phrases ...string) {
	tb.t.Helper()
	text := strings.Join(slices.Concat([]string{f.Summary, f.Remedy}, f.Evidence, f.Instants, f.Paths), "\n")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			tb.t.Errorf("%s does not say %q:\n%s", f.Code, phrase, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (tb *table) timeline() *timeline.Timeline {
	return must(timeline.Load(tb.t.Context(), tb, tb.props.TimelineDir(), nil))
}

func (tb *table) last(actions ...timeline.Action) timeline.Instant {
	instant, _ := timeline.Last(tb.timeline().Completed(actions...))
	return instant
}

func (tb *table) lastCommit() timeline.Instant {
	return tb.last(timeline.ActionCommit, timeline.ActionDeltaCommit, timeline.ActionReplaceCommit)
}

func (tb *table) read(key string) []byte {
	return must(storage.ReadAll(tb.t.Context(), tb, key, 1<<30))
}

func (tb *table) put(key string, data []byte) { tb.Put(key, data, tb.now) }

// keys returns the keys that match a pattern, sorted.
func (tb *table) keys(pattern string) []string {
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(storagetest.Keys(tb.Objects("")), func(key string) bool { return !wanted.MatchString(key) })
}

func (tb *table) remove(pattern string) {
	tb.t.Helper()
	keys := tb.keys(pattern)
	if len(keys) == 0 {
		tb.t.Fatalf("nothing matches %s", pattern)
	}
	for _, key := range keys {
		tb.Delete(key)
	}
}

// filesOf returns the keys that a full audit puts in a class and that match a pattern.
func (tb *table) filesOf(class, pattern string) []string {
	var keys []string
	request := tb.request(report.DepthFull)
	request.OnFile = func(file audit.File) {
		if file.Class == class && regexp.MustCompile(pattern).MatchString(file.Path) {
			keys = append(keys, file.Path)
		}
	}
	audit.Run(tb.t.Context(), request)
	slices.Sort(keys)
	return keys
}

func (tb *table) liveBase() string { return tb.filesOf("live", `parquet$`)[0] }

func (tb *table) setProperty(key, value string) {
	kept := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(key)+`=.*\n`).ReplaceAll(tb.read(hudi.PropertiesKey), nil)
	tb.put(hudi.PropertiesKey, fmt.Appendf(kept, "%s=%s\n", key, value))
}

func (tb *table) withoutMetadata() *table {
	tb.remove(`^\.hoodie/metadata/`)
	tb.setProperty("hoodie.table.metadata.partitions", "")
	return tb
}

func (tb *table) changeMetadata(changes metadatatest.Listings) {
	log := must(metadatatest.Log(tb.t.Context(), tb, changes))
	tb.Put(log.Key, log.Data, log.ModTime)
}

func instantAt(t time.Time) string {
	return strings.Replace(t.UTC().Format("20060102150405.000"), ".", "", 1)
}

// tick moves the clock on and returns a new instant's time.
func (tb *table) tick() string { return instantAt(tb.wait(time.Second).now) }

// begin adds an instant's pending files, such as "commit.requested" and "inflight".
func (tb *table) begin(suffixes ...string) string {
	instant := tb.tick()
	for _, suffix := range suffixes {
		tb.put(tb.props.TimelineDir()+instant+"."+suffix, nil)
	}
	return instant
}

func (tb *table) writeAction() timeline.Action {
	if tb.props.Type == hudi.MergeOnRead {
		return timeline.ActionDeltaCommit
	}
	return timeline.ActionCommit
}

func (tb *table) beginWrite() string {
	if tb.props.Type == hudi.MergeOnRead {
		return tb.begin("deltacommit.requested", "deltacommit.inflight")
	}
	return tb.begin("commit.requested", "inflight")
}

func (tb *table) completedKey(dir string, instant archivetest.Instant) string {
	if tb.props.Layout() == 2 {
		return dir + instant.Time + "_" + instantAt(tb.now) + "." + string(instant.Action)
	}
	return dir + instant.Time + "." + string(instant.Action)
}

// complete commits an instant, in the metadata table's timeline first, as Hudi does.
func (tb *table) complete(instant archivetest.Instant) {
	if _, err := tb.Open(tb.t.Context(), hudi.MetadataTableDir+hudi.PropertiesKey, 0, 0); err == nil {
		tb.put(tb.completedKey(tb.props.MetadataTimelineDir(), archivetest.Instant{Time: instant.Time, Action: timeline.ActionDeltaCommit}), []byte("{}"))
	}
	tb.put(tb.completedKey(tb.props.TimelineDir(), instant), instant.Content())
}

// finish commits a write of these files.
func (tb *table) finish(instant string, keys ...string) {
	stats := map[string][]timeline.WriteStat{}
	for _, key := range keys {
		stats[path.Dir(key)] = append(stats[path.Dir(key)], timeline.WriteStat{Path: key, Size: int64(len(tb.read(key))), Writes: 1})
	}
	tb.complete(archivetest.Instant{Time: instant, Action: tb.writeAction(), Commit: timeline.Commit{Stats: stats}})
}

// commitNothing adds empty commits, after which nothing has archived, cleaned or compacted.
func (tb *table) commitNothing(n int) *table {
	for range n {
		tb.finish(tb.beginWrite())
	}
	return tb
}

// withoutContents is for a test whose data files are made up, and hold no rows.
func (tb *table) withoutContents() *table {
	tb.settings.VerifyMB = 0
	return tb
}

// writeBase adds a small base file.
func (tb *table) writeBase(fileID, instant string) string {
	tb.withoutContents()
	key := "lima/" + fileID + "_0-1-1_" + instant + ".parquet"
	tb.put(key, []byte("PAR1 rows PAR1"))
	return key
}

// upsert commits a new version of a file group.
func (tb *table) upsert(fileID string) string {
	instant := tb.withoutContents().beginWrite()
	key := "lima/" + fileID + "_0-1-1_" + instant + ".parquet"
	tb.put(key, make([]byte, 4000))
	tb.finish(instant, key)
	return key
}

func fileID(key string) string {
	file, _ := hudi.ParseDataFile(path.Base(key))
	return file.FileID
}

// crash makes the newest commit pending, as if its writer had died just before completing it.
func (tb *table) crash() string {
	commit := tb.lastCommit()
	tb.Delete(commit.CompletedFile.Key)
	return commit.Time
}

// rollBack records a completed rollback, and deletes nothing but the target's timeline files.
func (tb *table) rollBack(target string) {
	for _, object := range tb.Objects(tb.props.TimelineDir() + target) {
		tb.Delete(object.Key)
	}
	tb.complete(archivetest.Instant{
		Time: tb.tick(), Action: timeline.ActionRollback, Targets: []timeline.Ref{{Time: target, Action: string(tb.writeAction())}},
	})
}

// pruneUpTo drops the completed writes up to a time, as archival does, and leaves no archive of them.
func (tb *table) pruneUpTo(time string) {
	for _, commit := range tb.timeline().Commits() {
		if commit.Time <= time {
			for _, file := range commit.Files() {
				tb.Delete(file.Key)
			}
		}
	}
}

func (tb *table) archive(instants ...archivetest.Instant) {
	for name, data := range archivetest.Files(tb.props.Layout(), instants) {
		tb.put(tb.props.ArchiveDir()+name, data)
	}
}

// eachLayout runs a test on a fixture of each timeline layout.
func eachLayout(t *testing.T, fixtures []string, test func(*testing.T, *table)) {
	for _, fixture := range fixtures {
		t.Run(fixture, func(t *testing.T) {
			t.Parallel()
			test(t, load(t, fixture))
		})
	}
}

var (
	copyOnWrite = []string{"long-cow-v6", "long-cow-v9"}
	mergeOnRead = []string{"long-mor-v6", "long-mor-v8"}
	withPlans   = []string{"pending-plans-v6", "pending-plans-v9"}
	everyKind   = slices.Concat(copyOnWrite, mergeOnRead)
)
