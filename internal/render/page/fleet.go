package page

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

type fleetView struct {
	Source   string
	Now      time.Time
	Title    string
	Severity report.Severity
	Tallies  []render.Tally
	Causes   []render.Tally
	Storage  fleetStorage
	Span     string // of every table's history
	Tables   []tableView
}

type tableView struct {
	render.Standing
	ID        string
	Open      bool
	Label     string // the name, or the location if tables share that
	Search    string
	Audited   string
	Answers   []render.Fact
	Incidents []verdict.Incident
	Facts     []render.Fact
	Timeline  *timelineView
	Storage   *storageView
	History   historyView
}

func newFleetView(fleet Fleet) fleetView {
	tables := slices.SortedFunc(slices.Values(fleet.Tables), func(a, b Table) int {
		return render.WorstFirst(a.Standing, b.Standing)
	})
	view := fleetView{Source: fleet.Source, Now: fleet.Now, Storage: newFleetStorage(fleet)}
	since := historyStart(fleet)
	view.Span = render.Duration(fleet.Now.Sub(since))
	standings := make([]render.Standing, len(tables))
	named := map[string]int{}
	for i, table := range tables {
		standings[i] = table.Standing
		row := newTableView(table, fleet, since)
		row.ID = anchor(table.Report.TableName)
		if named[row.ID]++; named[row.ID] > 1 {
			row.ID += fmt.Sprintf(":%d", named[row.ID])
		}
		view.Tables = append(view.Tables, row)
	}
	for i, row := range view.Tables {
		if named[anchor(row.Report.TableName)] > 1 {
			view.Tables[i].Label = row.Report.Location
		}
	}
	view.Tallies = render.Tallies(standings)
	view.Causes = render.Causes(standings)
	view.Title, view.Severity = title(view.Tallies, len(tables))
	// With one table to look at, spare the click. With more, show the list.
	if len(tables) == 1 || len(tables) > 1 && tables[0].Severity().Rank() > tables[1].Severity().Rank() {
		view.Tables[0].Open = true
	}
	return view
}

func anchor(name string) string { return "table-" + url.QueryEscape(name) }

func newTableView(table Table, fleet Fleet, since time.Time) tableView {
	r := table.Current()
	r.Findings = slices.Clone(r.Findings)
	for i := range r.Findings {
		r.Findings[i].Remedy = table.Remedy(r.Findings[i].Remedy)
	}
	view := tableView{
		Standing:  table.Standing,
		Label:     r.TableName,
		Audited:   render.Ago(r.AuditTimestamp, fleet.Now),
		Incidents: verdict.Incidents(r.Findings),
		Facts:     table.Facts(),
		Timeline:  newTimelineView(r),
		Storage:   newStorageView(r.Storage, fleet.PricePerGBMonth),
		History:   newHistoryView(table, since, fleet),
	}
	for i, answer := range []report.Answer{r.Readable, r.Writable, r.Fresh} {
		view.Answers = append(view.Answers, render.Fact{Label: []string{"Readable", "Writable", "Fresh"}[i], Value: string(answer)})
	}
	terms := []string{r.TableName, r.Location, table.Status(), table.Cause(), table.Owner}
	for _, key := range slices.Sorted(maps.Keys(table.Labels)) {
		label := key + "=" + table.Labels[key]
		terms = append(terms, label)
		view.Facts = append(view.Facts, render.Fact{Label: "Label", Value: label})
	}
	for _, finding := range r.Findings {
		terms = append(terms, finding.Code)
	}
	view.Search = strings.Join(terms, " ")
	return view
}

func title(tallies []render.Tally, tables int) (string, report.Severity) {
	for _, tally := range tallies {
		if tally.Tables == 0 {
			continue
		}
		verb := map[report.Severity][2]string{
			report.SeverityCritical: {"is critical", "are critical"},
			report.SeverityUnknown:  {"is in an unknown state", "are in an unknown state"},
			report.SeverityWarning:  {"has a warning", "have warnings"},
			report.SeverityOK:       {"is healthy", "are healthy"},
		}[tally.Severity][min(tally.Tables, 2)-1]
		return fmt.Sprintf("%s of %s %s", render.Number(tally.Tables), render.Count(tables, "table"), verb), tally.Severity
	}
	return "No tables to show", report.SeverityUnknown
}
