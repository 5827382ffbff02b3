package repair

import (
	"cmp"
	"fmt"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var endings = map[Result]string{
	Repaired:    "is done and verified",
	NothingToDo: "is not needed",
	Refused:     "was refused",
	Rejected:    "was rejected",
	Expired:     "was not approved in time",
	Manual:      "must be run by hand",
	HandedOff:   "was handed to the table's own workflow",
	Failed:      "failed",
	Unverified:  "could not be verified",
}

// Headline is the outcome in one line.
func (o Outcome) Headline() string {
	line := fmt.Sprintf("%s: the %s %s", cmp.Or(o.TableName, o.Location, "An unknown table"), o.Operation.Noun(), endings[o.Result])
	if o.LeftToPerson && o.Result != Manual && o.Result != Rejected {
		line += ", and is left to a person"
	}
	return line
}

// NextStep says what a person should do about the outcome, if anything.
func (o Outcome) NextStep() string {
	audit := "`hudi-sentinel audit " + render.QuoteLocation(o.Location) + "`"
	switch {
	case o.Harm:
		return "Stop the writers and run " + audit + ". Delete nothing by hand."
	case o.Result == Repaired, o.Result == NothingToDo, o.Location == "":
		return ""
	case o.Result == Manual:
		return "Make sure that no writer is still at work on this, then run, where Spark has the writer's Hudi release: `" + o.Command + "`"
	case o.LeftToPerson && o.Command != "":
		return "No further attempt starts by itself. Mend the cause, then run: `" + o.Command + "`"
	case o.LeftToPerson:
		return "No further attempt starts by itself. " + audit + " shows where the table stands."
	case !o.RetryAfter.IsZero():
		return "If the table still needs it and has opted in, another attempt starts after " + o.RetryAfter.Format(time.RFC3339) + "."
	}
	return audit + " shows where the table stands."
}

// Severity is that of the outcome's announcement.
func (o Outcome) Severity() report.Severity {
	switch {
	case o.Result == Repaired, o.Result == NothingToDo, o.Result == Rejected:
		return report.SeverityInfo
	case o.Harm, o.LeftToPerson && o.Operation.Sequel().Pages:
		return report.SeverityCritical
	}
	return report.SeverityWarning
}
