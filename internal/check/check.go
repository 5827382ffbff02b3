// Package check judges what an audit has read. Each check is one file with its
// code, explanation and function; none of them touches storage.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
)

// Check raises the findings of one code.
type Check struct {
	Code  string
	Title string
	// Explanation is Markdown, for the manual and for `explain`.
	Explanation string
	// DoNotDelete is what a person who meets the finding must leave alone.
	DoNotDelete string

	needs input
	run   func(*Facts) []report.Finding
	// losses finds what must stay open when its evidence has gone. It runs at either depth.
	losses func(*Facts) []loss.Loss
}

// input is what a check needs to have been read. Each includes those before it.
type input int

const (
	needsNothing input = iota
	needsTimeline
	needsFiles
	needsContents
)

// depth is the least depth of audit that reads the input.
func (i input) depth() report.Depth {
	if i >= needsFiles {
		return report.DepthFull
	}
	return report.DepthTimeline
}

func (f *Facts) has(needed input) bool {
	return needed < needsTimeline || f.Ledger != nil && (needed < needsFiles || f.Files != nil && (needed < needsContents || f.Contents != nil))
}

// All returns every check, causes before their usual effects.
func All() []Check {
	return []Check{
		propertiesDamaged, archivedFile, corruptInstant,
		abandonedWrite, undecidedWrite, serviceStalled, rollbackStalled, rollbackLoop, staleLock,
		missingFile, corruptFile, rowsLost, writeErrors, orphanFiles, duplicateKeys, duplicateBucket, layoutMismatch,
		metadataLag, metadataDrift, metadataCompactionStalled,
		savepointOld, cleanOverdue, storageBloat, archivalStalled, compactionBacklog,
		staleTable, volumeAnomaly, checkpointRegressed, clockSkew, tableChanged, schemaChanged, catalogDrift,
		smallFiles, writeAmplification, partitionSkew, slowWrites, leftoverMarkers,
	}
}

// Run returns the findings of every check for which the facts suffice, but for losses.
//
// What is safe to advise depends on what else is wrong, so the checks run twice:
// the second time they know the first time's findings.
func Run(facts *Facts) []report.Finding {
	facts.standing = facts.draft(nil, nil)
	findings := runOnce(facts)
	if len(findings) == 0 || facts.Ledger == nil {
		return findings
	}
	facts.standing = facts.draft(findings, loss.Reconcile(facts.Losses, ReviewLosses(facts)))
	findings = runOnce(facts)
	facts.warnOfForeignPlan(findings)
	return findings
}

func runOnce(facts *Facts) []report.Finding {
	findings := []report.Finding{}
	for _, check := range All() {
		if check.run == nil || !facts.has(check.needs) {
			continue
		}
		for _, finding := range check.run(facts) {
			finding.Remedy = loss.OfferUndelete(finding.Remedy, facts.Settings.Location.String())
			findings = append(findings, check.complete(finding))
		}
	}
	return findings
}

// complete fills in what the check knows, and bounds every list.
func (c Check) complete(finding report.Finding) report.Finding {
	finding.Code, finding.DoNotDelete = c.Code, cmp.Or(finding.DoNotDelete, c.DoNotDelete)
	if finding.Depth == "" {
		finding.Depth = c.needs.depth()
	}
	finding.Count = max(finding.Count, 1)
	finding.Instants = bounded(finding.Instants)
	finding.Paths = bounded(finding.Paths)
	finding.Evidence = bounded(finding.Evidence)
	finding.Hurts = bounded(finding.Hurts)
	return finding
}

func bounded[T any](list []T) []T {
	return append([]T{}, list[:min(len(list), report.MaxSample)]...)
}

// Text is the check's section of the manual, without its heading.
func (c Check) Text() string {
	return c.Explanation + "\n\n**Do not delete:** " + c.DoNotDelete
}

// Markdown is the manual's reference of findings.
func Markdown() string {
	checks := All()
	slices.SortFunc(checks, func(a, b Check) int { return strings.Compare(a.Code, b.Code) })
	var page strings.Builder
	page.WriteString("| Code | Says | Audit |\n|---|---|---|\n")
	for _, c := range checks {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s | %s |\n", c.Code, c.Code, c.Title, c.needs.depth())
	}
	for _, c := range checks {
		fmt.Fprintf(&page, "\n### %s\n\n%s\n", c.Code, c.Text())
	}
	return page.String()
}
