//go:build e2e && unix

package page_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/render/page"
	"hudi-sentinel/internal/report"
)

const tebibyte = 1 << 40

func (b *browser) show(fleet page.Fleet) {
	b.t.Helper()
	b.showPage(written(b.t, fleet))
}

func (b *browser) showPage(html []byte) {
	b.t.Helper()
	file := filepath.Join(b.t.TempDir(), "fleet.html")
	check(b.t, os.WriteFile(file, html, 0o644))
	b.open(file)
}

// reviewedFleet was written three days ago, and has round figures.
func reviewedFleet() page.Fleet {
	fleet := page.Fleet{Source: "a test", Now: time.Now().Add(-3*day - time.Hour), PricePerGBMonth: 0.025}
	add := func(name, owner string, severity report.Severity, weekAgo, live, cleanable int64) *page.Table {
		r := report.New(name, "s3://lake/"+owner+"/"+name, report.DepthFull, fleet.Now)
		r.Status, r.Severity = report.StatusHealthy, severity
		if severity != report.SeverityOK {
			r.Status = map[report.Severity]report.Status{report.SeverityCritical: report.StatusDamaged, report.SeverityWarning: report.StatusDegraded}[severity]
			r.Findings = []report.Finding{{Code: "a-" + string(severity), Severity: severity, Summary: "The table has a fault.", Remedy: "Mend it."}}
		}
		usage := func(size int64) report.Usage { return report.Usage{Files: int(size) * 8000, Bytes: size * tebibyte} }
		r.Storage = &report.Storage{Total: usage(live + cleanable), Live: usage(live), Cleanable: usage(cleanable)}
		fleet.Tables = append(fleet.Tables, page.Table{Reviewed: render.Reviewed{
			Standing: render.Standing{Report: r, Owner: owner, FullAuditedAt: &fleet.Now},
			History:  []render.Moment{{At: fleet.Now.Add(-render.Week), Status: "HEALTHY", Severity: report.SeverityOK, Bytes: new(weekAgo * tebibyte)}},
		}})
		return &fleet.Tables[len(fleet.Tables)-1]
	}
	add("orders", "payments", report.SeverityCritical, 8, 9, 1).Report.Storage.Foreign = report.Usage{Files: 12, Bytes: tebibyte / 2}
	add("refunds", "payments", report.SeverityWarning, 5, 2, 2).Snoozes = []string{"every alert until Friday: moving it"}
	add("ledger_entries_by_merchant_and_region_2024_01_20240131", "payments", report.SeverityOK, 100, 100, 0).Dormant = true
	add("orders", "finance_payments", report.SeverityCritical, 20, 30, 0)
	expired := add("visits", "growth", report.SeverityOK, 1, 1, 0)
	expired.Expired, expired.ValidUntil, expired.Report.Storage = true, fleet.Now, nil
	return fleet
}

func (b *browser) pick(menu, label string) {
	b.t.Helper()
	b.eval(`{ const menu = document.getElementById("` + menu + `");
		menu.selectedIndex = [...menu.options].findIndex(o => o.text === "` + label + `"); menu.dispatchEvent(new Event("change")) }`)
}

func TestTotalsAndCountsFollowTheFilters(t *testing.T) {
	b := startBrowser(t)
	b.screen(1360, 900, "light")
	b.show(reviewedFleet())
	b.click("#owners summary")
	b.screenshot("review")
	b.expect(cutOffCells, "[]")
	b.expectText("#size", "SIZE 144.0 TiB $3,686 a month at $0.025 per GiB in 4 of 5 tables without 512.0 GiB outside partitions or not Hudi's")
	b.expectText("#week", "THIS WEEK +11.0 TiB in 4 of 5 tables 4 got worse, 0 better")
	b.expectText("#reclaimable", "RECLAIMABLE 3.0 TiB $76.80 a month")
	b.expectText("#dormant", "DORMANT 1 table 100.0 TiB, $2,560 a month")
	b.expectText("#owners tr:nth-child(2)", "payments 3 2 114.0 TiB +1.0 TiB $2,918 3.0 TiB 1 $2,560")
	b.expectText("#owners tr:nth-child(4)", "growth 1 1 – – – – 0 $0")
	b.expect(`/: 133.0 TiB to .*: 144.0 TiB$/.test(document.querySelector("#size-trend svg").ariaLabel)`, "true")
	b.expect(`/: 0 to .*: 4$/.test(document.querySelector("#health-trend svg").ariaLabel)`, "true")
	b.expectText(row("refunds"), "WARNING refunds payments snoozed The table has a fault. 4.0 TiB −1.0 TiB $102 2.0 TiB 3 days ago")
	b.expectText("#stale", "This snapshot is 3 days old.")

	b.pick("owner", "payments (3)")
	b.expectText("#severities", "1 critical 0 unknown 1 warning 1 healthy 2 not healthy 1 dormant 1 snoozed")
	b.click(`[value="critical,unknown,warning"]`)
	b.expect(shownNames, `"orders,refunds"`)
	b.expectText("#size b", "14.0 TiB")
	b.expectText("#owner", "All owners finance_payments (1) growth (1) payments (2)")
	b.expectText("#causes", "Causes 1 a-critical 0 expired 1 a-warning")
	b.click(row("orders") + " > summary")
	b.expectText(".left-out", "not in the total: outside any partition, or not written by Hudi 12 512.0 GiB $12.80")

	b.click("#clear")
	b.click(".by-reclaimable")
	b.expect(shownNames+`.startsWith("refunds,orders,")`, "true")
	b.click(".by-growth")
	b.click(".by-growth")
	b.expect(shownNames+`.replace(/_\w+/, "")`, `"refunds,ledger,orders,orders,visits"`) // the unmeasured stays last
	b.click(`[name="dormant"]`)
	b.expectText("#size b", "100.0 TiB")
}

func TestTheAddressHoldsTheView(t *testing.T) {
	b := startBrowser(t)
	b.screen(1360, 900, "light")
	fleet := reviewedFleet()
	b.show(fleet)
	b.click(`[value="critical"]`)
	b.click(".by-size")
	b.press("/")
	b.write("ord")
	b.write("ers")
	b.click(".table:nth-child(2) > summary")
	const link, theOpenOne = "#severity=critical&sort=size&q=orders&table=s3://lake/payments/orders", ".table[open] .name"
	b.expect("location.hash", strconv.Quote(link))
	b.call("Browser.grantPermissions", param("permissions", []string{"clipboardReadWrite", "clipboardSanitizedWrite"}), nil)
	b.click("#copy")
	b.expect(`navigator.clipboard.readText().then(copied => copied === location.href)`, "true")

	b.reload()
	b.expect(shownNames+` + " " + document.getElementById("search").value`, `"orders,orders orders"`)
	b.expectText(theOpenOne, "s3://lake/payments/orders")
	b.follow("back")
	b.expect(openName, `""`)
	b.follow("back")
	b.expect(`location.hash + document.getElementById("search").value`, `"#severity=critical&sort=size"`)

	// Next week the two have changed places, and the link still means its own.
	fleet.Tables[3].Report.Severity = report.SeverityOK
	b.show(fleet)
	b.follow(link)
	b.expectText(theOpenOne, "s3://lake/payments/orders")
	for _, doubtful := range []string{"#table-orders", "#table-orders:2", "#table=s3://lake/gone"} {
		b.follow(doubtful)
		b.expect(openName+` + document.getElementById("notice").innerText.startsWith("The link is to")`, `"true"`)
	}
	b.follow("#table-refunds")
	b.click(row("visits") + " > summary")
	b.reload()
	b.expect(openName, `"visits"`)
	b.expectText(".expired", "This record has expired. What follows is from the last audit, which found HEALTHY.")
}

func TestAnOpenTableDrawsItsRowsRhythmSchemaAndFileSizes(t *testing.T) {
	fleet := reviewedFleet()
	r := &fleet.Tables[2].Report
	r.Timeline = []report.Instant{
		{Instant: "1", Action: "commit", State: "completed", Modified: fleet.Now, Rows: &report.Rows{Inserted: 3000, Deleted: 1000}},
		{Instant: "2", Action: "clean", State: "completed", Modified: fleet.Now},
		{Instant: "3", Action: "commit", State: "completed", Modified: fleet.Now, Rows: &report.Rows{Updated: 2000}},
	}
	r.Writes = &report.Writes{
		NextDue: new(fleet.Now.Add(time.Hour)), UsualRows: &report.Range{Least: 400, Most: new(int64(15000))},
		Rhythm: &report.Rhythm{EverySeconds: 3600, GraceSeconds: 5400, QuietHours: strings.Repeat("fc0003", 5) + strings.Repeat("ff", 6)},
	}
	r.Schema = &report.Schema{Changes: []report.SchemaChange{
		{At: fleet.Now.Add(-day), Kind: report.ColumnAdded, Column: "<b>tip</b>", To: "int", Severity: report.SeverityInfo},
		{At: fleet.Now, Kind: report.ColumnDropped, Column: "fare", From: "long", Severity: report.SeverityWarning},
	}}
	r.Performance = &report.Performance{FileSizes: &report.FileSizes{Histogram: []int{0, 0, 0, 14600, 900, 0, 0, 0, 0, 0, 0, 2}}}
	r.Findings = []report.Finding{
		{Code: "slow-writes", Severity: report.SeverityInfo, Summary: "Writes are slow.", Remedy: "Tune them.", Worth: 5},
		{Code: "small-files", Severity: report.SeverityInfo, Summary: "The files are small.", Remedy: "Cluster them.", Worth: 900},
	}
	b := startBrowser(t)
	b.screen(1360, 1100, "light")
	b.show(fleet)
	b.click(`[name="advice"]`)
	b.expectText("#shown", "1 of 5 tables")
	b.expectText(".headline", "The files are small.")
	b.click(".table > summary")
	b.screenshot("panel")
	all := func(selector, field string) string {
		return `[...document.querySelectorAll("` + selector + `")].map(e => ` + field + `).join("; ")`
	}
	b.expect(all(".rows rect", `e.classList + " " + e.getAttribute("height")`), `"inserted 75%; deleted 25%; updated 50%"`)
	b.expect(all(".schema th", "e.textContent"), `"dropped fare (long); added <b>tip</b> (int)"`)
	b.expect(all(".file-sizes rect", "e.textContent"), `"14,600 from 256 KiB to 512 KiB; 900 from 512 KiB to 1 MiB; 2 from 64 MiB to 128 MiB"`)
	b.expect(all(".week rect:is(:first-child, :last-child)", "e.textContent"), `"written from Mon 06:00 to Mon 22:00 UTC; written from Fri 06:00 to Fri 22:00 UTC"`)
	b.expectText("p.rhythm", "Writes come about 1 h apart. The next is due on "+r.Writes.NextDue.UTC().Format("2 Jan 2006 15:04 UTC")+
		", and may be 1.5 h late. A commit that inserts and updates under 400 or over 15,000 rows is unusual.")
	b.expect(all(".finding h3", "e.textContent"), `"info small-files; info slow-writes"`)
	b.expectText(".file-sizes + .bounds", "0 B 512 KiB 8 MiB 128 MiB")
	b.screen(390, 1900, "dark")
	b.expect(fitsTheWidth, "true")
	b.screenshot("panel-phone")
}

func TestTwoStacksMayHoldOneLocation(t *testing.T) {
	fleet := reviewedFleet()
	fleet.Tables, fleet.Unread = []page.Table{fleet.Tables[0], fleet.Tables[0]}, []string{"The stack asia could not be read."}
	fleet.Tables[0].Stack, fleet.Tables[1].Stack = "eu", "us"
	b := startBrowser(t)
	b.screen(1360, 900, "light")
	b.show(fleet)
	b.expectText(".unread", fleet.Unread[0])
	b.click(".table:nth-child(2) > summary")
	b.reload()
	b.expectText(".table[open] .who", "orders payments us")
	b.pick("stack", "eu (1)")
	b.expectText("#rows .who", "orders payments eu")
	b.expect(openName, `""`)
}

func TestTheKeyboardNeverLosesItsPlace(t *testing.T) {
	const (
		focusIsInSight = `document.activeElement.getBoundingClientRect().top >= document.querySelector("nav").getBoundingClientRect().bottom`
		focusedRow     = `[...document.querySelectorAll(".table > summary")].indexOf(document.activeElement)`
	)
	b := startBrowser(t)
	b.screen(1360, 700, "light")
	b.show(variedFleet(t, 111))
	b.click(`[value="ok"]`)
	b.click(".table:nth-child(40) > summary")
	b.eval(`document.querySelector(".body button").focus()`)
	b.press("Escape")
	b.expect(openName+" + location.hash + "+focusedRow, `"#severity=ok39"`)
	for range 25 {
		b.press("Shift+Tab")
		b.expect(focusIsInSight, "true")
	}
	b.expect(focusedRow, "14")
	b.press("Enter")
	b.expect(`document.activeElement.parentNode.open`, "true")

	b.eval(`scrollTo(0, 2500)`)
	b.click(`[value="warning"]`)
	b.expect(`{ const gap = document.querySelector(".table").getBoundingClientRect().top - document.querySelector("nav").offsetHeight; gap > 0 && gap < 100 }`, "true")
}

func TestAPhoneKeepsNumbersWholeAndButtonsLarge(t *testing.T) {
	b := startBrowser(t)
	b.show(reviewedFleet())
	b.follow("#owners=shown&table=s3://lake/payments/orders")
	for _, width := range []int{320, 360, 1024, 390} {
		b.screen(width, 2400, "light")
		b.expect(fitsTheWidth, "true")
		b.expect(cutOffCells, "[]")
		b.expect(`[...document.querySelectorAll("button, input, select, summary")].filter(e => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 44).map(e => e.textContent)`, "[]")
		b.expect(`{
			const texts = document.createTreeWalker(document.querySelector('[data-name^="ledger"] .name'), NodeFilter.SHOW_TEXT), digits = new Range(), lines = [];
			while (texts.nextNode()) for (const found of texts.currentNode.data.matchAll(/\d[\d_]*/g)) {
				digits.setStart(texts.currentNode, found.index);
				digits.setEnd(texts.currentNode, found.index + found[0].length);
				lines.push(digits.getClientRects().length);
			}
			lines
		}`, "[1]")
	}
	b.screenshot("review-phone")
	b.follow("#all")
	b.screen(390, 800, "dark")
	b.expect(`scrollTo(0, 0), document.querySelector(".headline").getBoundingClientRect().bottom < innerHeight`, "true")
	b.screenshot("review-phone-dark")
	b.click(`[value="critical,unknown,warning"]`)
	b.pick("sort", "Largest first")
	b.expect(shownNames, `"orders,orders,refunds,visits"`)
	b.click("#clear")
	b.expectText("#shown", "5 tables")
}

func TestTenThousandTablesInTheBrowser(t *testing.T) {
	fleet, html := tenThousandTables(t)
	b := startBrowser(t)
	b.screen(1360, 1300, "light")
	b.showPage(html)
	b.screenshot("ten-thousand")
	b.expectText("#shown", "10,000 tables")
	b.click(".table > summary")
	b.expect(`document.querySelector(".finding").innerText.includes("Evidence")`, "true")
	b.screenshot("ten-thousand-open")

	last := fleet.Tables[0]
	for _, table := range fleet.Tables {
		if render.WorstFirst(table.Standing, last.Standing) > 0 {
			last = table
		}
	}
	b.follow("#table=" + last.Key)
	b.expect(openName, strconv.Quote(last.Report.TableName))
	b.expect(`document.querySelector(".body").innerText.includes("To keep this page small")`, "true")
	b.screenshot("ten-thousand-abridged")
}

// cpuMilliseconds is what the page's thread has used since it was loaded, which a busy machine does not inflate.
func (b *browser) cpuMilliseconds() float64 {
	var reply struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	b.call("Performance.getMetrics", nil, &reply)
	for _, metric := range reply.Metrics {
		if metric.Name == "TaskDuration" {
			return 1000 * metric.Value
		}
	}
	b.t.Fatal("Chromium does not say how long its tasks took")
	return 0
}

// BenchmarkTenThousandTables times the page in Chromium, layout included.
func BenchmarkTenThousandTables(bench *testing.B) {
	b := startBrowser(bench)
	b.screen(1360, 900, "light")
	b.call("Performance.enable", param("timeDomain", "threadTicks"), nil)
	fleet := variedFleet(bench, 10_000)
	b.show(fleet)
	bench.Run("write", func(bench *testing.B) {
		var out bytes.Buffer
		for bench.Loop() {
			out.Reset()
			check(bench, page.Write(&out, fleet))
		}
		bench.ReportMetric(float64(out.Len()), "bytes")
		whole, _ := strconv.ParseFloat(b.eval(`new Response(new Blob([Uint8Array.fromBase64(document.getElementById("data").content.textContent)]).stream()
			.pipeThrough(new DecompressionStream("gzip"))).json().then(data => data.columns.abridged.indexOf(true))`), 64)
		bench.ReportMetric(whole, "whole-tables")
	})
	bench.Run("load", func(bench *testing.B) {
		spent := 0.0
		for bench.Loop() {
			b.reload()
			b.settle()
			spent += b.cpuMilliseconds()
		}
		bench.ReportMetric(spent/float64(bench.N), "cpu-ms/op")
	})
	bench.Run("filter", func(bench *testing.B) {
		before := b.cpuMilliseconds()
		defer func() { bench.ReportMetric((b.cpuMilliseconds()-before)/float64(bench.N), "cpu-ms/op") }()
		for i := 0; bench.Loop(); i++ {
			word := vocabulary[i/4%len(vocabulary)]
			b.eval(fmt.Sprintf(`{ const search = document.getElementById("search"); search.value = %q;
				search.dispatchEvent(new Event("input")); document.body.offsetHeight }`, word[:1+i%4]))
		}
	})
}
