package cli

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/alert/alerttest"
	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fixture"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/cloudtest"
	"hudi-sentinel/internal/storage/folder"
)

// reach starts a cloud, and leads the command line to it and to no other.
func reach(t *testing.T, start cloudtest.Start) *cloudtest.Cloud {
	awstest.Isolate(t)
	cloud := start(t)
	t.Setenv(cloud.Variable, cloud.Value)
	return cloud
}

func upload(t *testing.T, cloud *cloudtest.Cloud, table, dir string) string {
	return cloud.Upload(t, folder.New(fixturetest.Table(t, table, time.Now().Add(-100*time.Hour))), dir).String()
}

// verdictOn audits a table a month from now, when it no longer matters that an emulator has given its files new times.
func verdictOn(t *testing.T, location, state string) (verdict []any) {
	result := runHere(t.Context(), "audit", location, "--format", "json", "--state", state, "--as-of", time.Now().AddDate(0, 1, 0).Format(time.RFC3339))
	var r report.Report
	if err := json.Unmarshal([]byte(result.stdout), &r); err != nil || r.Storage == nil {
		t.Fatalf("%v: %s%s", err, result.stdout, result.stderr)
	}
	for _, found := range r.Findings {
		verdict = append(verdict, found.Code, found.Severity, found.Count, found.Instants, found.Paths)
	}
	return append(verdict, result.code, r.Status, r.Readable, r.Writable, r.MetadataTableStatus, r.Storage.Total)
}

func TestCloudsReachAFoldersVerdict(t *testing.T) {
	tables := map[string]string{}
	for _, name := range []string{"sound", "crashed-writer", "cleaner-behind", "pending-plans-v6", "pending-plans-v9"} {
		tables[name] = fixturetest.Table(t, name, time.Now())
	}
	if corpus := os.Getenv("HUDI_CORPUS"); corpus != "" {
		dirs, _ := filepath.Glob(filepath.Join(corpus, "tables", "*", "*"))
		for _, dir := range dirs {
			tables[filepath.Base(filepath.Dir(dir))+"/"+filepath.Base(dir)] = dir
		}
	}
	state, wanted := filepath.Join(t.TempDir(), "state.db"), map[string][]any{}
	servers := map[string]cloudtest.Start{"adls": cloudtest.FakeADLS, "fake-gcs-server": cloudtest.Emulators["fake-gcs-server"], "azurite": cloudtest.Emulators["azurite"]}
	for server, start := range servers {
		t.Run(server, func(t *testing.T) {
			for name, dir := range tables {
				cloud := reach(t, start) // the emulators are slow to list a full bucket
				if wanted[name] == nil {
					wanted[name] = verdictOn(t, dir, state)
				}
				if diff := cmp.Diff(wanted[name], verdictOn(t, cloud.Upload(t, folder.New(dir), name).String(), state)); diff != "" {
					t.Errorf("%s (-folder +cloud):\n%s", name, diff)
				}
			}
			t.Logf("compared %d tables", len(tables))
		})
	}
}

func TestCloudsServeEveryCommand(t *testing.T) {
	for _, servers := range []map[string]cloudtest.Start{cloudtest.Fakes, cloudtest.Emulators} {
		for name, start := range servers {
			t.Run(name, func(t *testing.T) {
				cloud, state := reach(t, start), filepath.Join(t.TempDir(), "state.db")
				sound, crashed := upload(t, cloud, "sound", "warehouse/orders"), upload(t, cloud, "crashed-writer", "warehouse/orders-eu")
				later := "--as-of=" + time.Now().Add(100*time.Hour).Format(time.RFC3339)
				run := func(args ...string) ended { return runHere(t.Context(), append(args, "--state", state)...) }

				run("discover", cloud.Root.String()).expect(t, 0, sound, crashed)
				run("audit", cloud.Root.Join("warehouse").String()).expect(t, 3, "This folder holds tables")
				run("verify", sound).expect(t, 0)
				run("run", sound, "--table-name", "orders").expect(t, 0, "HEALTHY")
				// An S3 server among the settings does not make it another table.
				run("run", "orders", "--endpoint-url", "http://127.0.0.1:9").expect(t, 0, "HEALTHY")
				run("gate", "orders").expect(t, 0)
				run("gate", strings.NewReplacer("abfss:", "wasbs:", ".dfs.", ".blob.", "gs:", "gcs:").Replace(sound)).expect(t, 0)
				run("status").expect(t, 0, "1 table: 1 healthy")
				run("audit", crashed, later).expect(t, 1, "abandoned-write")
				run("repair", crashed, later, "--writer-timezone", "UTC").expect(t, 0, "--apply")
				for _, command := range []string{"sweep", "undelete"} {
					refused := run(command, sound)
					if refused.expect(t, 3, "sweep and undelete do not work on "+sound); strings.Count(refused.stdout+refused.stderr, "\n") != 1 {
						t.Errorf("%s said more than a line: %+v", command, refused)
					}
				}
				container, _, _ := strings.Cut(cloud.Root.Bucket, "@")
				run("run", upload(t, cloud, "sound", "top")).expect(t, 0)
				run("gate", container+".sound").expect(t, 0)
			})
		}
	}
}

func TestARepairByHandGivesSparkTheCloudsTable(t *testing.T) {
	if _, err := exec.LookPath("echo"); err != nil {
		t.Skip("no echo to stand in for spark-submit")
	}
	for name, start := range cloudtest.Fakes {
		t.Run(name, func(t *testing.T) {
			table := upload(t, reach(t, start), "crashed-writer", "orders")
			const token = "spark.hadoop.fs.azure.sas.fixed.token=?sp=rwdl&sig=a"
			// The job did nothing, which the verification must notice.
			result := runHere(t.Context(), "repair", table, "--apply", "--spark-submit", "echo", "--writer-timezone", "UTC", "--spark-conf", token)
			if result.expect(t, 3, "hudi_repair.py", token, " "+table+" "); strings.Contains(result.stderr, "s3a") {
				t.Errorf("Spark was told of S3:\n%s", result.stderr)
			}
		})
	}
}

func TestARepairByHandKeepsAzuresDriverAndWithholdsTheLocksKey(t *testing.T) {
	if _, err := exec.LookPath("echo"); err != nil {
		t.Skip("no echo to stand in for spark-submit")
	}
	upload(t, reach(t, cloudtest.FakeBlob), "crashed-writer", "orders")
	const table = "wasbs://lake@testing.blob.core.windows.net/orders"
	const lock = `{"hoodie.write.lock.azure.connection.string": "AccountKey=SECRET", "hoodie.own.address": "https://a/b?sig=SECRET", "hoodie.write.lock.azure.client.id": "public"}`
	plan := runHere(t.Context(), "repair", table, "--writer-timezone", "UTC", "--hoodie-properties", lock)
	if plan.expect(t, 0, "hudi-sentinel repair "+table+" --apply", "public"); strings.Contains(plan.stdout+plan.stderr, "SECRET") {
		t.Errorf("%+v", plan)
	}
	job := runHere(t.Context(), "repair", table, "--apply", "--spark-submit", "echo", "--writer-timezone", "UTC")
	if job.expect(t, 3, "--table-path "+table+" "); strings.Contains(job.stdout+job.stderr, cloudtest.Signature) {
		t.Errorf("%+v", job)
	}
}

func TestASASInALocationIsNeverPrinted(t *testing.T) {
	awstest.Isolate(t)
	const signed = "https://testing.blob.core.windows.net/lake/t?sp=rl&sig=" + cloudtest.Signature
	dir := t.TempDir()
	commands := [][]string{{"audit", signed}, {"gate", signed}, {"discover", signed}, {"run", "--config=" + signed}, {"run", "--location", signed}, {signed}}
	for name, text := range map[string]string{
		"table": "tables: ['URL']", "prefix": "discover: [{prefix: 'URL'}]", "split": "{storage_bucket: lake, table_prefix: 'URL'}", "bare": "URL",
	} {
		file := filepath.Join(dir, name+".yaml")
		if err := os.WriteFile(file, []byte(strings.Replace(text, "URL", signed, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		commands = append(commands, []string{"run", "--config", file})
	}
	for _, args := range commands {
		result := runHere(t.Context(), append(args, "--state", filepath.Join(dir, "state.db"))...)
		if result.code != 2 || strings.Contains(result.stdout+result.stderr, cloudtest.Signature) {
			t.Errorf("%q: %+v", args, result)
		}
	}
}

func TestAFileThatADLSHasNotFlushedIsNoDamage(t *testing.T) {
	dir := t.TempDir()
	if err := fixture.Extract("long-cow-v9", dir, time.Now()); err != nil {
		t.Fatal(err)
	}
	newest := func(pattern string) string {
		files, _ := filepath.Glob(filepath.Join(dir, pattern))
		return filepath.ToSlash(files[len(files)-1][len(dir)+1:])
	}
	commit := newest(".hoodie/timeline/*_*.*commit")
	for name, c := range map[string]struct {
		key     string
		flushed bool
		want    string
	}{
		"a commit":                                    {commit, true, "HEALTHY"},
		"the metadata table's commit":                 {newest(".hoodie/metadata/.hoodie/timeline/*_*.deltacommit"), true, "HEALTHY"},
		"the properties":                              {".hoodie/hoodie.properties", true, "HEALTHY"},
		"the archive's version":                       {".hoodie/timeline/history/_version_", true, "HEALTHY"},
		"the version of the metadata table's archive": {".hoodie/metadata/.hoodie/timeline/history/_version_", true, "HEALTHY"},
		"a commit whose writer died":                  {commit, false, "corrupt-instant"},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := reach(t, cloudtest.FakeADLS)
			table := cloud.Upload(t, folder.New(dir), "t")
			data, err := os.ReadFile(filepath.Join(dir, c.key))
			if err != nil {
				t.Fatal(err)
			}
			file := storage.Object{Key: table.KeyOf(c.key), ModTime: time.Now()}
			cloud.Put(file, nil)
			flushLater := sync.OnceFunc(func() { time.AfterFunc(time.Second, func() { cloud.Put(file, data) }) })
			cloud.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
				if c.flushed {
					flushLater()
				}
				fake.ServeHTTP(w, r)
			})
			if result := runHere(t.Context(), "audit", table.String(), "--fail-on", "warning"); !strings.Contains(result.stdout, c.want) || (result.code == 0) != c.flushed {
				t.Errorf("%+v", result)
			}
		})
	}
}

func TestAnArchivedBlobGetsAzuresRemedy(t *testing.T) {
	cloud := reach(t, cloudtest.FakeADLS)
	table := upload(t, cloud, "sound", "t")
	cloud.Put(storage.Object{Key: "t/.hoodie/hoodie.properties", ModTime: time.Now(), Tier: storage.TierArchived}, []byte("x"))
	runHere(t.Context(), "audit", table).expect(t, 1, "archived-file", "Archive tier", "tier to Hot")
}

func TestTheExampleCrontabAlertsOnce(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("cron's commands need sh")
	}
	cloud, slack := cloudtest.FakeGCS(t), alerttest.NewSlack(t)
	upload(t, cloud, "sound", "warehouse/orders")
	upload(t, cloud, "crashed-writer", "warehouse/clicks")
	crontab, err := os.ReadFile("../../examples/crontab")
	if err != nil {
		t.Fatal(err)
	}
	variables := append(regexp.MustCompile(`(?m)^[A-Z_]+=.*`).FindAllString(string(crontab), -1), awstest.Environment("http://127.0.0.1:9")...)
	home := t.TempDir()
	installed := filepath.Join(home, "go", "bin", "hudi-sentinel")
	program, err := exec.LookPath("hudi-sentinel")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(installed), 0o700), os.Symlink(program, installed)); err != nil {
		t.Fatal(err)
	}
	const cronsPath = "PATH=/usr/bin:/bin"
	variables = append(variables, "HOME="+home, cronsPath, cloud.Variable+"="+cloud.Value, "HUDI_SENTINEL_SLACK_WEBHOOK_URL="+slack.URL)
	sh := func(line string) (string, error) {
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Env = variables
		output, err := command.CombinedOutput()
		return string(output), err
	}
	jobs := regexp.MustCompile(`(?m)^(?:[-*/,0-9]+ ){5}([^%\n]+)$`).FindAllStringSubmatch(string(crontab), -1)
	if len(jobs) != 2 {
		t.Fatalf("the jobs are %q", jobs)
	}
	for i, job := range append(jobs, jobs...) {
		mail, _ := sh(job[1]) // it exits with 1 for the dead write
		if posts := slack.Posts(); mail != "" || len(posts) != 1 || !strings.Contains(posts[0], "gs://lake/warehouse/clicks") {
			t.Errorf("after run %d, cron mailed %q and Slack has %q", i+1, mail, posts)
		}
	}
	if said, err := sh("PATH=~/go/bin; hudi-sentinel gate gs://lake/warehouse/orders --depth full && ! hudi-sentinel gate gs://lake/warehouse/clicks"); err != nil {
		t.Errorf("%v: %s", err, said)
	}
}
