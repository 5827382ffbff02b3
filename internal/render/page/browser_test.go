//go:build e2e && unix

package page_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/cli"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv/embedded"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
)

// fleet fills a store by real audits of the bundled tables, under a clock that
// the test sets, and has the command line make the page.
type fleet struct {
	t      *testing.T
	state  string
	now    time.Time
	copies map[string]storage.Store
}

// denied stands for a table whose bucket refuses the sentinel.
const denied = "denied"

func newFleet(t *testing.T) *fleet {
	return &fleet{t: t, state: filepath.Join(t.TempDir(), "state.db"), now: time.Now().UTC(), copies: map[string]storage.Store{}}
}

// audit stores an audit, made so long ago, of a table that looks like a fixture.
func (f *fleet) audit(name, owner, fixture string, lastWrite, ago time.Duration) {
	f.t.Helper()
	key := fmt.Sprint(fixture, lastWrite)
	if fixture == denied {
		f.copies[key] = storagetest.Failing(storagetest.NewMemory(), "", storage.ErrAccessDenied)
	} else if f.copies[key] == nil {
		f.copies[key] = folder.New(fixturetest.Table(f.t, fixture, f.now.Add(-lastWrite)))
	}
	settings := config.Defaults()
	settings.TableName, settings.Owner = name, owner
	settings.Location = storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "warehouse/" + name}
	pipeline := sentinel.Pipeline{
		Store:     health.NewStore(embedded.New(f.state)),
		Publisher: alert.NewPrinter(io.Discard),
		Open:      func(context.Context, config.Settings) (storage.Store, error) { return f.copies[key], nil },
		Now:       func() time.Time { return f.now.Add(-ago) },
		Sleep:     func(context.Context, time.Duration) error { return nil },
	}
	_, err := pipeline.Run(f.t.Context(), sentinel.Job{Settings: settings})
	check(f.t, err)
}

func (f *fleet) page() string {
	f.t.Helper()
	file := filepath.Join(f.t.TempDir(), "fleet.html")
	var output bytes.Buffer
	getenv := func(name string) string { return map[string]string{"HUDI_SENTINEL_STATE": f.state}[name] }
	process := cli.Process{Args: []string{"report", "--out", file}, Stdout: &output, Stderr: &output, Getenv: getenv}
	if code := cli.Run(f.t.Context(), process); code != 0 {
		f.t.Fatalf("report exited with %d: %s", code, &output)
	}
	return file
}

const (
	day          = 24 * time.Hour
	shownNames   = `[...document.querySelectorAll(".table")].map(t => t.dataset.name).join()`
	openName     = `[...document.querySelectorAll(".table[open]")].map(t => t.dataset.name).join()`
	fitsTheWidth = `document.documentElement.scrollWidth <= innerWidth`
	cutOffCells  = `[...document.querySelectorAll(".who, .headline, .figure, button")].filter(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight).map(e => innerWidth + ": " + e.textContent)`
)

func row(name string) string { return `[data-name="` + name + `"]` }

// TestAWeekOfAudits also takes docs/report.png: see `make screenshot`.
func TestAWeekOfAudits(t *testing.T) {
	f := newFleet(t)
	for ago := 7 * day; ago >= 0; ago -= 8 * time.Hour {
		either := func(now bool, fixture string) (string, time.Duration) {
			if now {
				return fixture, 30 * time.Hour
			}
			return "sound", 8 * day
		}
		fixture, lastWrite := either(ago <= day, "crashed-writer")
		f.audit("orders", "payments", fixture, lastWrite, ago+3*time.Minute)
		fixture, _ = either(ago <= 3*day, "cleaner-behind")
		f.audit("clicks", "growth", fixture, 8*day, ago+7*time.Minute)
		fixture, _ = either(ago == 4*day, denied)
		f.audit("customers", "payments", fixture, 8*day, ago+2*time.Minute)
		f.audit("inventory", "supply", "long-mor-v8", 90*day, ago+11*time.Minute)
		if ago >= 2*day {
			f.audit("returns", "supply", "long-cow-v6", 8*day, ago)
		}
	}
	b := startBrowser(t)
	b.screen(1360, 1330, "light")
	b.open(f.page())
	b.screenshot("report")

	b.expectText("h1", "1 of 5 tables is critical")
	b.expect(`[...document.querySelectorAll(".table > summary .badge")].map(e => e.textContent).join()`, `"critical,expired,warning,healthy,healthy"`)
	b.expect(`getComputedStyle(document.querySelector("h1")).color`, `"rgb(191, 34, 49)"`) // the policy let the style in
	for _, part := range []string{".next code", ".finding.critical", "circle.pending.critical", ".split .live", ".partitions rect", ".body .strip .critical", ".verified rect"} {
		b.expect(`document.querySelector('`+row("orders")+" "+part+`').getBoundingClientRect().width > 0`, "true")
	}
	b.expectText(row("inventory")+" .tag", "dormant")
	b.expectText("#week p", "in 4 of 5 tables")
	b.click(row("clicks") + " > summary")
	b.expect(openName, `"clicks"`)
	b.expect(`document.querySelector(".split .cleanable").getBoundingClientRect().width > 100`, "true")
	b.screen(1360, 1000, "dark")
	b.screenshot("dark")
	b.screen(390, 2400, "light")
	b.expect(fitsTheWidth, "true")
	b.expect(cutOffCells, "[]")
	// The full stop after a long command gets no line of its own.
	b.expect(`{
		const command = [...document.querySelectorAll(".next code")].find(c => c.textContent.startsWith("hudi-sentinel"));
		const stop = new Range();
		stop.setStart(command.nextSibling, 0);
		stop.setEnd(command.nextSibling, 1);
		stop.toString() === "." && stop.getBoundingClientRect().top < command.getBoundingClientRect().bottom
	}`, "true")
	b.screenshot("phone")
}

func TestMoreTablesThanAreShownAtOnceSomeWithHostileNames(t *testing.T) {
	hostile := []string{`<img src=x onerror=alert(1)>`, `"><script>alert(2)</script>`, `' onfocus=alert(3) autofocus '`, "{{.}} &lt; `x` \u202egnp.exe", fmt.Sprintf("%0200d", 0), "__proto__"}
	f := newFleet(t)
	for _, name := range hostile {
		f.audit(name, name, "crashed-writer", day, 0)
	}
	for i := len(hostile); i < 225; i++ {
		fixture := map[int]string{7: denied, 8: "cleaner-behind", 9: "cleaner-behind"}[i%25]
		if fixture == "" {
			fixture = "sound"
		}
		f.audit(fmt.Sprintf("table_%03d", i), fmt.Sprintf("team-%d", i%2), fixture, day, 0)
	}
	b := startBrowser(t)
	b.screen(1360, 900, "light")
	b.open(f.page())
	b.screenshot("many")
	b.click("#owners summary")
	b.expectText("#more", "Show 25 more of the other 25")
	b.click("#more")
	b.expect(`document.querySelectorAll(".table").length + " " + document.getElementById("more").hidden`, `"225 true"`)
	b.expect(`[...document.querySelectorAll(".name")].some(e => e.textContent === "<img src=x onerror=alert(1)>")`, "true")
	for i := range hostile {
		b.click(fmt.Sprintf(".table:nth-child(%d) > summary", i+1))
		opened := b.eval(openName)
		b.reload()
		b.expect(openName, opened)
		b.expect(`document.querySelectorAll("img, [onfocus], [onerror], [autofocus]").length + document.scripts.length`, "1")
		b.expect(`document.body.textContent.includes("\u202e")`, "false")
		for _, width := range []int{390, 1360} {
			b.screen(width, 900, "light")
			b.expect(fitsTheWidth, "true")
		}
	}
	b.screenshot("hostile")

	b.click(`button[value="access-denied"]`)
	b.expectText("#shown", "9 of 225 tables")
	b.expectText(".headline", "The audit could not finish: ListDir .hoodie/: access denied")
	b.expectText("#size-trend", "SIZE OVER TIME – needs two days of history")
	b.click("#clear")
	b.click(`button[value="warning"]`)
	b.click(`button[value="critical"]`)
	b.expectText("#shown", "24 of 225 tables")
	b.press("/")
	b.write("TEAM-1 clean-overdue")
	b.expectText("#shown", "9 of 225 tables")
	b.expect(`document.querySelectorAll(".table").length`, "9")

	b.follow("#table-table_221")
	b.expect(openName+` + (document.querySelector(".table[open]").getBoundingClientRect().top < 200)`, `"table_221true"`)
}
