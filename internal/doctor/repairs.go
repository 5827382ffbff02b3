package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/verdict"
)

// problems gathers what stands in a repair's way into one check, whose result is the worst of them.
type problems struct{ Check }

var gravity = []Result{"", Pass, Warn, Unchecked, Fail}

func (p *problems) add(result Result, remedy, format string, args ...any) {
	if slices.Index(gravity, result) > slices.Index(gravity, p.Result) {
		p.Result = result
	}
	p.Detail = strings.TrimSpace(p.Detail + " " + fmt.Sprintf(format, args...))
	if !strings.Contains(p.Remedy, remedy) {
		p.Remedy = strings.TrimSpace(p.Remedy + " " + remedy)
	}
}

func (p *problems) addUnchecked(action string, err error) {
	c := p.unchecked(action, err)
	p.add(Unchecked, c.Remedy, "%s.", strings.TrimSuffix(c.Detail, "."))
}

// orPass returns the check, which passes with these words if nothing was added.
func (p *problems) orPass(format string, args ...any) Check {
	if p.Result == "" {
		return p.pass(format, args...)
	}
	return p.Check
}

// Repairs says for each table whether a repair would work: on the engine, or by hand if that is nil.
func Repairs(ctx context.Context, open lake.Opener, engine *Engine, tables []config.Settings, now time.Time) []Check {
	checks := make([]Check, len(tables))
	var probes errgroup.Group
	probes.SetLimit(parallelProbes)
	for i, settings := range tables {
		probes.Go(func() error {
			checks[i] = repairable(ctx, open, engine, settings, now)
			return nil
		})
	}
	_ = probes.Wait() // each check keeps its own error
	return checks
}

// patient is what a table's storage says about repairing it.
type patient struct {
	config.Settings
	report     report.Report
	properties *hudi.Properties
	timeline   *timeline.Timeline
	flink      bool
	// lock is the key of a lock that its writers keep in the table, or "".
	lock string
}

func examine(ctx context.Context, open lake.Opener, settings config.Settings, now time.Time) (t patient, err error) {
	t.Settings = settings
	store, err := open(ctx, settings)
	if err != nil {
		return t, err
	}
	t.report = audit.Run(ctx, audit.Request{Store: store, Settings: settings, Depth: report.DepthTimeline, Now: func() time.Time { return now }})
	if t.report.Failure != nil {
		return t, errors.New(t.report.Failure.Message)
	}
	if t.properties, err = hudi.ReadProperties(ctx, store); err != nil {
		return t, err
	}
	if t.report.Identity == nil {
		return t, fmt.Errorf("its audit ends as %s", t.report.Status)
	}
	if t.timeline, err = timeline.Load(ctx, store, t.properties.TimelineDir(), nil); err != nil {
		return t, err
	}
	sign, err := liveness.FindFlink(ctx, store)
	if err != nil {
		return t, err
	}
	t.flink = settings.Writer == config.WriterFlink || settings.Writer == "" && sign != ""
	for _, key := range []string{hudi.LockKey, hudi.MetaDir + ".locks/table_lock.json"} {
		if _, err := storage.ReadAll(ctx, store, key, 1<<20); err == nil {
			t.lock = key
		} else if !errors.Is(err, storage.ErrNotFound) {
			return t, err
		}
	}
	return t, nil
}

func repairable(ctx context.Context, open lake.Opener, engine *Engine, settings config.Settings, now time.Time) Check {
	p := &problems{Check{Name: "repair", Subject: settings.Location.String()}}
	t, err := examine(ctx, open, settings, now)
	if err != nil {
		p.addUnchecked("s3:ListBucket and s3:GetObject on the table", err)
		return p.Check
	}
	if against := verdict.AgainstAnyRepair(t.report); against != nil {
		p.add(Fail, "", "%s", against.Reason)
	}
	version := t.properties.Version
	if version < verdict.OldestRepairable {
		p.add(Fail, "Repair it with its writer's own Hudi release.", "The job would upgrade this table of version %d, so it refuses.", version)
		return p.Check
	}
	t.checkTimezone(p)
	t.checkLock(p)
	var note string
	if against := verdict.AgainstRewriting(t.properties.Get, t.flink); against != nil && t.TriggerServiceFlow {
		p.add(Fail, "Switch trigger_service_flow off for it.", "%s", against.Reason)
	} else if against != nil {
		note = " " + against.Reason
	}
	if engine != nil && engine.checkTable(ctx, p, t) {
		return p.orPass("The engine's Hudi %s can repair this table of version %d.%s", engine.release.Name, version, note)
	}
	return p.orPass("It can be repaired by hand with the Hudi release that writes it, which must be %s or later.%s",
		cmp.Or(map[int]string{6: "0.15", 8: "1.0"}[version], "1.1"), note)
}

// checkTimezone holds the newest instants' names against their files' times, as the job does.
func (t patient) checkTimezone(p *problems) {
	const remedy = "Set writer_timezone to the zone of the writer's JVM."
	if t.properties.UTC() {
		return
	}
	zone, err := time.LoadLocation(t.WriterTimezone) // UTC if it is not set
	if err != nil {
		p.add(Fail, remedy, "%v.", err)
		return
	}
	switch ahead, steady := t.namesAhead(zone); {
	case t.WriterTimezone == "" && steady:
		p.add(Fail, remedy, "Its instants are in the writer's local time, which looks like UTC%+g, and writer_timezone is not set.", ahead.Hours())
	case t.WriterTimezone == "":
		p.add(Fail, remedy, "Its instants are in the writer's local time, and writer_timezone is not set.")
	case steady && ahead != 0:
		p.add(Fail, remedy, "In %s, its newest instants are named %g hours off their files' times, so the job would refuse.", zone, ahead.Abs().Hours())
	}
}

// namesAhead returns how far the last three instants' names are ahead of their files, if that is
// the same whole number of quarter hours. A copied table lags too, but by any amount.
func (t patient) namesAhead(zone *time.Location) (ahead time.Duration, steady bool) {
	var leads []time.Duration
	for _, instant := range t.timeline.Instants {
		if named, dated := timeline.Date(instant.Time, zone); dated && instant.RequestedFile != nil {
			leads = append(leads, named.Sub(instant.RequestedFile.ModTime))
		}
	}
	if leads = leads[max(0, len(leads)-3):]; len(leads) == 0 {
		return 0, false
	}
	ahead = leads[0].Round(15 * time.Minute)
	return ahead, ahead.Abs() <= 26*time.Hour && !slices.ContainsFunc(leads, func(lead time.Duration) bool { return (lead - ahead).Abs() > time.Minute })
}

const lockSettings = "hoodie.write.lock."

// locks reports whether the name of the table's lock provider holds one of these words.
func (t patient) locks(kinds ...string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(t.HoodieProperties[lockSettings+"provider"], kind) })
}

func (t patient) checkLock(p *problems) {
	const remedy = "Copy the writers' " + lockSettings + "* settings into hoodie_properties."
	set := t.HoodieProperties
	switch none := set[lockSettings+"provider"] == "" || t.locks("InProcess"); {
	case none && t.lock != "":
		p.add(Fail, remedy, "Its writers take the lock %s, and a repair would not.", t.lock)
	case none && len(t.report.Identity.MetadataIndexes) > 0:
		p.add(Warn, remedy+" If they take no lock, stop them before a repair.", "It has a metadata table and no shared lock, so a repair is refused while a writer may be running.")
	case t.locks("DynamoDB") && set[lockSettings+"dynamodb.table"] == "":
		p.add(Fail, remedy, "Its DynamoDB lock names no table.")
	case t.locks("FileSystemBased") && t.Location.IsS3() && set["hoodie.fs.atomic_creation.support"] == "":
		p.add(Fail, "Give the writers' hoodie.fs.atomic_creation.support in hoodie_properties.", "Hudi refuses its file-system lock on S3 without that setting.")
	}
}
