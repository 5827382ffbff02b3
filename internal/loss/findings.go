package loss

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// DoNotDelete is what a person who meets a loss must leave alone.
const DoNotDelete = "Older versions of those file groups. They may be the only copy, so pause the cleaner."

// OfferUndelete adds the command to a remedy that sends people to the versions of a table's bucket.
func OfferUndelete(remedy, location string) string {
	if !strings.Contains(remedy, "the bucket's versions") || !strings.HasPrefix(location, "s3://") {
		return remedy
	}
	return remedy + " `hudi-sentinel undelete " + render.QuoteLocation(location) + "` finds those versions, and with `--apply` brings back the ones that are safe."
}

// Restate replaces what a report says of losses by the account's open ones, and concludes it again.
func Restate(r *report.Report, account []Loss) {
	others := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return f.Loss })
	var findings []report.Finding
	for _, kind := range kinds {
		open := slices.DeleteFunc(Open(account), func(l Loss) bool { return l.Kind != kind })
		if len(open) > 0 {
			f := finding(open, r.Location)
			if stated := slices.IndexFunc(r.Findings, func(old report.Finding) bool { return old.Loss && old.Code == f.Code }); stated >= 0 {
				f.CausedBy = r.Findings[stated].CausedBy
			}
			findings = append(findings, f)
		}
	}
	if len(findings) > 0 || len(others) < len(r.Findings) {
		r.Findings = append(findings, others...)
		verdict.Conclude(r)
	}
}

// finding words the open losses of one kind, which are oldest first.
func finding(open []Loss, location string) report.Finding {
	var total Loss
	var commits []string
	for _, l := range open {
		l.Prints = nil
		total, commits = total.plus(l), distinct(commits, nonEmpty(l.First), report.MaxSample)
	}
	f := report.Finding{
		Code: total.Kind.Code(), Severity: report.SeverityCritical, Loss: true, Depth: report.DepthFull,
		Hurts: []report.Party{report.Readers}, Threshold: "any loss", DoNotDelete: DoNotDelete,
		Count: int(max(total.Rows, 1)), Rows: total.Rows, Instants: append([]string{}, commits...),
		Paths: append([]string{}, total.Paths...), Evidence: slices.Clone(total.Evidence),
		Partitions: total.Partitions[:min(len(total.Partitions), report.MaxPartitions)],
	}
	f.Summary, f.Remedy = total.words()
	f.Remedy = OfferUndelete(f.Remedy, location)
	switch total.Kind {
	case Files:
		f.Count = total.Files
		if !total.Buried { // the next write would build on what is left
			f.Hurts = append(f.Hurts, report.Writers)
		}
	case Commit:
		f.Count = total.Commits
	case WriteErrors:
		f.Severity, f.Hurts = report.SeverityWarning, []report.Party{}
	default:
	}
	if total.Buried || len(f.Evidence) == 0 {
		f.Evidence = append(f.Evidence, "an audit first saw this at "+render.Time(total.Since))
	}
	if total.Kind == Files && slices.ContainsFunc(open, func(l Loss) bool { return !l.knowsEveryFile() }) {
		f.Evidence = append(f.Evidence, "too many files are lost to remember each, so this stays open until it is accepted, even once they are back")
	}
	if total.Unreadable == 0 {
		f.Remedy += " If you can do without that data, or have loaded it again, run `hudi-sentinel accept " + render.QuoteLocation(location) + " --reason 'why'`."
	}
	return f
}

func (l Loss) words() (summary, remedy string) {
	rows, commit := render.Count(l.Rows, "row"), l.First
	if l.Commits > 1 {
		commit += " and " + render.Count(l.Commits-1, "later one")
	}
	switch l.Kind {
	case Files:
		return l.wordsForFiles()
	case Commit:
		return "Commit " + commit + " had completed, and is gone from the timeline, so readers skip its files.",
			"Stop the writers and put its timeline files back from the bucket's versions or a copy."
	case Rows:
		return fmt.Sprintf("Commit %s lost %s%s that earlier commits had added or changed.", commit, rows, l.where()),
			cmp.Or(l.WayBack, "The versions that held those rows may have been cleaned. Look for them in the bucket's versions, or load the rows again from their source.")
	case ServiceErrors:
		return fmt.Sprintf("Compaction or clustering %s completed, although it failed to write %s%s.", commit, rows, l.where()),
			cmp.Or(l.WayBack, "Pause the cleaner, and find the cause in that job's log. Then write those rows again, from the version before it or from their source.")
	default:
		return fmt.Sprintf("Commit %s completed, although it rejected %s%s.", commit, rows, l.where()),
			"Find the rejected rows in the writer's log or its error table, and write them again."
	}
}

func (l Loss) wordsForFiles() (summary, remedy string) {
	files := render.Count(l.Files, "file") + " (" + render.Bytes(l.Bytes) + ")"
	holding := ""
	if l.Rows > 0 {
		holding = " This affects at least " + render.Count(l.Rows, "row") + "."
	}
	if l.Buried {
		return "The table lost " + files + l.where() + ", and has since moved on without that data." + holding,
			"Putting the files back may no longer be enough. Get them from the bucket's versions, and write their rows to the table again."
	}
	if l.Unreadable > 0 {
		files = "all or part of " + files
	}
	return "The table is missing " + files + " of live data" + l.where() + "." + holding,
		"Pause the writers and the cleaner, and put the files back from the bucket's versions or restore a savepoint."
}

func (l Loss) where() string {
	const shown = 3
	names := slices.DeleteFunc(slices.Clone(l.Partitions), func(name string) bool { return name == "" })
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1:
		return " in partition " + names[0]
	case len(names) > shown:
		return " in partitions " + strings.Join(names[:shown], ", ") + " and others"
	default:
		return " in partitions " + strings.Join(names, ", ")
	}
}
