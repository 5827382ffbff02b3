// Package page renders a fleet as one self-contained HTML file. It is apart from
// render so that the Lambda functions do not link html/template.
//
// The file holds the tables as compressed data, from which its script draws the
// rows that are in view and the one table that is open.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Fleet is what a page shows.
type Fleet struct {
	Source string // where the records came from, and any filter
	// Unread says which of its stacks are missing, and why.
	Unread []string
	Now    time.Time
	// Since is where the drawings of history begin. If zero, they show all of it.
	Since time.Time
	// PricePerGBMonth is in US dollars per 2^30 bytes, as S3 bills.
	PricePerGBMonth float64
	Tables          []Table
}

// Table is one table's standing and its past.
type Table struct {
	render.Reviewed
	// Coverage is how long one moment of history vouches for the table. A longer
	// silence is drawn as a gap; 0 draws none.
	Coverage time.Duration
}

//go:embed page.html page.css script/*.js
var files embed.FS

// listedWithoutScript is how many tables a reader sees who runs no script, as in a mail's preview.
const listedWithoutScript = 100

// Write renders the page, which loads nothing.
func Write(w io.Writer, fleet Fleet) error {
	fleet.Tables = worstFirst(fleet.Tables)
	data, err := pack(fleet, maxDataBytes)
	if err != nil {
		return err
	}
	css, js := source("page.css"), source("script/parts.js", "script/table.js", "script/totals.js", "script/list.js")
	page, err := template.New("page").Funcs(template.FuncMap{"plain": render.Plain, "number": render.Number[int]}).Parse(source("page.html"))
	if err != nil {
		return err
	}
	heading, severity := title(fleet)
	return page.Execute(w, map[string]any{
		"Fleet": fleet, "Title": heading, "Severity": severity, "Listed": fleet.Tables[:min(len(fleet.Tables), listedWithoutScript)],
		"Policy": policy(css, js),
		"CSS":    template.CSS(css), "JS": template.JS(js), //nolint:gosec // our own embedded files
		"Data": template.HTML(data), //nolint:gosec // base64, whose every + would otherwise take five bytes
	})
}

// source joins embedded files. A browser hashes them with LF line ends, whatever the checkout has.
func source(names ...string) string {
	var joined []byte
	for _, name := range names {
		content, _ := files.ReadFile(name) // the browser's tests would miss it
		joined = append(joined, content...)
	}
	return strings.ReplaceAll(string(joined), "\r", "")
}

// policy lets only our own style and script run, should escaping ever fail.
func policy(css, js string) string {
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + hash(css) + "; script-src " + hash(js)
}

func title(fleet Fleet) (string, report.Severity) {
	standings := make([]render.Standing, len(fleet.Tables))
	for i, table := range fleet.Tables {
		standings[i] = table.Standing
	}
	for _, tally := range render.Tallies(standings) {
		switch {
		case tally.Tables == 0:
			continue
		case len(fleet.Unread) > 0 && tally.Severity != report.SeverityCritical:
			return render.Count(len(fleet.Unread), "stack") + " could not be read", report.SeverityUnknown
		}
		verb := map[report.Severity][2]string{
			report.SeverityCritical: {"is critical", "are critical"},
			report.SeverityUnknown:  {"is in an unknown state", "are in an unknown state"},
			report.SeverityWarning:  {"has a warning", "have warnings"},
			report.SeverityOK:       {"is healthy", "are healthy"},
		}[tally.Severity][min(tally.Tables, 2)-1]
		return fmt.Sprintf("%s of %s %s", render.Number(tally.Tables), render.Count(len(standings), "table"), verb), tally.Severity
	}
	return "No tables to show", report.SeverityUnknown
}
