package cli

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/report"
)

// follower is a person who does what the findings on a table say.
type follower struct {
	t     *testing.T
	dir   string
	flags []string // the audit's settings, which a printed command carries too
}

func (p follower) run(args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = Run(p.t.Context(), Process{Args: args, Stdout: &out, Stderr: &errs, Getenv: func(string) string { return "" }})
	return code, out.String(), errs.String()
}

// decode runs a command that must succeed, or find something wrong, and decodes what it prints.
func (p follower) decode(into any, args ...string) (stderr string) {
	p.t.Helper()
	code, stdout, stderr := p.run(append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(stdout), into); err != nil || code != 0 && args[0] != "audit" {
		p.t.Fatalf("%q: exit code %d, %v\n%s%s", args, code, err, stdout, stderr)
	}
	return stderr
}

func (p follower) audit(flags ...string) (r report.Report) {
	p.t.Helper()
	p.decode(&r, slices.Concat([]string{"audit", p.dir}, p.flags, flags)...)
	return r
}

var (
	printedCommand  = regexp.MustCompile("`hudi-sentinel ([^`]*)`")
	flagToAdd       = regexp.MustCompile("Add `(--[a-z-]+)`")
	sweepFlagsToAdd = regexp.MustCompile("`(--apply [^`]*)PLACE`")
)

// accept runs the command on a store of its own that holds the loss.
func (p follower) accept(finding report.Finding, args []string) {
	p.t.Helper()
	state := "--state=" + filepath.Join(p.t.TempDir(), "state.db")
	p.run("run", p.dir, state)
	var after report.Report
	p.decode(&after, slices.Concat(args, p.flags, []string{state, "--endpoint-url=http://127.0.0.1:1"})...)
	if after.TableName == "" || slices.ContainsFunc(after.Findings, func(f report.Finding) bool { return f.Loss && f.Code == finding.Code }) {
		p.t.Errorf("after %q the record says %+v", args, after.Findings)
	}
}

// follow runs every command that a report prints, and returns what they were.
func (p follower) follow(r report.Report) (followed []string) {
	p.t.Helper()
	for _, finding := range r.Findings {
		for _, match := range printedCommand.FindAllStringSubmatch(finding.Remedy, -1) {
			args := strings.Fields(strings.ReplaceAll(match[1], "'", ""))
			what := args[0]
			switch what {
			case "repair":
				what = p.repair(finding, args)
			case "sweep":
				p.sweep(finding, args)
			case "audit":
				var full report.Report
				p.decode(&full, args...)
				followed = append(followed, p.follow(full)...)
			case "accept":
				p.accept(finding, args)
				continue // it is the way out, and no advice on mending the table
			default:
				if code, _, stderr := p.run(append(args, p.dir)...); code == int(usage.ExitUsage) {
					p.t.Errorf("%q is not accepted: %s", args, stderr)
				}
			}
			followed = append(followed, what)
		}
	}
	slices.Sort(followed)
	return slices.Compact(followed)
}

// repair checks that the guard clears the operation, for the writes that the finding names.
func (p follower) repair(finding report.Finding, args []string) string {
	p.t.Helper()
	for _, match := range flagToAdd.FindAllStringSubmatch(finding.Remedy, -1) {
		args = append(args, match[1], map[string]string{"--writer-timezone": "UTC", "--retain-commits": "2"}[match[1]])
	}
	var plan repair.Plan
	if refusal := p.decode(&plan, append(args, p.flags...)...); refusal != "" {
		p.t.Errorf("%s advises %q, but: %s", finding.Code, args, refusal)
	}
	stranger := slices.ContainsFunc(plan.TargetInstants, func(instant string) bool { return !slices.Contains(finding.Instants, instant) })
	if stranger || plan.Operation == repair.Rollback && len(plan.TargetInstants) == 0 {
		p.t.Errorf("%s is about %v, and %q rolls back %v", finding.Code, finding.Instants, args, plan.TargetInstants)
	}
	return string(plan.Operation)
}

// sweep checks that the finding's files go.
func (p follower) sweep(finding report.Finding, args []string) {
	p.t.Helper()
	p.decode(new(any), slices.Concat(args, strings.Fields(sweepFlagsToAdd.FindStringSubmatch(finding.Remedy)[1]), []string{p.t.TempDir()})...)
	for _, key := range finding.Paths {
		if _, err := os.Stat(filepath.Join(p.dir, key)); err == nil {
			p.t.Errorf("%q left %s", args, key)
		}
	}
}

// files returns the table's files whose paths match, sorted.
func (p follower) files(pattern string) (found []string) {
	p.t.Helper()
	p.check(fs.WalkDir(os.DirFS(p.dir), ".", func(key string, _ fs.DirEntry, err error) error {
		if regexp.MustCompile(pattern).MatchString(key) {
			found = append(found, key)
		}
		return err
	}))
	if len(found) == 0 {
		p.t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func (p follower) remove(key string) { p.check(os.Remove(filepath.Join(p.dir, key))) }

func (p follower) removeLast(pattern string) { p.remove(slices.Max(p.files(pattern))) }

func (p follower) put(key string, size int, age time.Duration) {
	name := filepath.Join(p.dir, key)
	p.check(os.MkdirAll(filepath.Dir(name), 0o755))
	p.check(os.WriteFile(name, make([]byte, size), 0o644))
	p.check(os.Chtimes(name, time.Time{}, time.Now().Add(-age)))
}

func (p follower) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

const longAgo = 30 * 24 * time.Hour

func TestEveryCommandThatAFindingPrintsWorks(t *testing.T) {
	awstest.IsolateAt(t, "http://127.0.0.1:9")
	const orphan, baseFiles = "lima/orphan-0_0-1-1_20990101000000000.parquet", `^lima/[^.].*parquet$`
	drift := func(p follower) { p.remove(slices.MinFunc(p.files(baseFiles), byInstant)) }
	lose := func(p follower) { p.remove(slices.MaxFunc(p.files(baseFiles), byInstant)) }
	breakMetadata := func(p follower) { p.put(slices.Max(p.files(`^\.hoodie/metadata/files/[^.].*hfile$`)), 100, longAgo) }
	for name, c := range map[string]struct {
		fixture string
		stage   func(follower)
		flags   string
		want    string
	}{
		"a dead writer":               {"crashed-writer", func(follower) {}, "", "rollback"},
		"a dead Flink job":            {"crashed-writer", func(follower) {}, "--writer flink", "rollback"},
		"a dead writer and damage":    {"crashed-writer", breakMetadata, "", "rollback"},
		"a deleted completed file":    {"long-mor-v6", func(p follower) { p.removeLast(`^\.hoodie/\d+\.deltacommit$`) }, "", "rollback"},
		"a copy's stalled rollback":   {"rolled-back-v9", func(p follower) { p.removeLast(`^\.hoodie/timeline/.*\.rollback$`) }, "", ""},
		"a cleaner that is behind":    {"cleaner-behind", func(follower) {}, "", "clean"},
		"a retention that is set":     {"long-cow-v6", func(follower) {}, "--retain-commits 1", "clean"},
		"a clean and a lost file":     {"long-cow-v6", lose, "--retain-commits 1", ""},
		"drift":                       {"long-cow-v9", drift, "", "rebuild-metadata"},
		"a broken metadata table":     {"long-cow-v6", breakMetadata, "", "rebuild-metadata"},
		"drift beside a waiting plan": {"pending-plans-v6", breakMetadata, "", ""},
		"drift beside an orphan":      {"long-cow-v9", func(p follower) { drift(p); p.put(orphan, 100, longAgo) }, "", "sweep"},
		"a stalled compaction":        {"pending-plans-v9", func(follower) {}, "", "compact"},
		"a stalled plan and a loss":   {"pending-plans-v6", lose, "", ""},
		"a young orphan":              {"long-cow-v6", func(p follower) { p.put(orphan, 100, 25*time.Hour) }, "", "sweep"},
		"a large orphan":              {"long-cow-v9", func(p follower) { p.put(orphan, 10<<20, longAgo) }, "", "sweep"},
		"lost properties":             {"sound", func(p follower) { p.remove(".hoodie/hoodie.properties") }, "", "doctor"},
	} {
		t.Run(name, func(t *testing.T) {
			p := follower{t, fixturetest.Table(t, c.fixture, time.Now().Add(-longAgo)), strings.Fields(c.flags)}
			c.stage(p)
			r := p.audit()
			if got := strings.Join(p.follow(r), " "); got != c.want || r.Status == report.StatusHealthy {
				t.Errorf("%s: followed %q, want %q\n%+v", r.Status, got, c.want, r.Findings)
			}
		})
	}
	t.Run("a lag, seen on the timeline", func(t *testing.T) {
		p := follower{t: t, dir: fixturetest.Table(t, "sound", time.Now().Add(-longAgo))}
		newest := slices.Max(p.files(`^\.hoodie/metadata/.*/\d+(_\d+)?\.deltacommit$`))
		for _, key := range p.files(`^\.hoodie/metadata/.*/` + filepath.Base(newest)[:17] + `[._]`) {
			p.remove(key)
		}
		if got := strings.Join(p.follow(p.audit("--depth", "timeline")), " "); got != "audit rebuild-metadata" {
			t.Errorf("followed %q", got)
		}
	})
}

func byInstant(a, b string) int {
	return strings.Compare(a[strings.LastIndexByte(a, '_'):], b[strings.LastIndexByte(b, '_'):])
}

func TestEveryCommandThatIsPrintedForTheCorpusWorks(t *testing.T) {
	corpus := os.Getenv("HUDI_CORPUS")
	if corpus == "" {
		t.Skip("HUDI_CORPUS is not set, so the advice for its tables is not followed")
	}
	awstest.IsolateAt(t, "http://127.0.0.1:9")
	var followed []string
	for _, folder := range []string{"cases", "writers"} {
		archives, _ := filepath.Glob(filepath.Join(corpus, folder, "*.tar.gz"))
		for _, archive := range archives {
			name := folder + "/" + strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
			t.Run(name, func(t *testing.T) {
				p := follower{t: t, dir: fixturetest.Packed(t, name, time.Now().Add(-longAgo))}
				followed = append(followed, p.follow(p.audit())...)
			})
		}
	}
	if !slices.Contains(followed, "rollback") || !slices.Contains(followed, "rebuild-metadata") {
		t.Errorf("followed only %v", followed)
	}
}

func TestATableThatIsBeingCreatedIsNoFolderOfTables(t *testing.T) {
	p := follower{t: t, dir: t.TempDir()}
	p.put(".hoodie/.aux/view_storage_conf", 1, 0)
	if remedy := p.audit().Failure.Remedy; !strings.Contains(remedy, "creating the table") {
		t.Errorf("a new table is told: %s", remedy)
	}
	p.dir = filepath.Dir(fixturetest.Table(t, "sound", time.Now()))
	if remedy := p.audit().Failure.Remedy; !strings.Contains(remedy, "holds tables") {
		t.Errorf("a folder of tables is told: %s", remedy)
	}
}
