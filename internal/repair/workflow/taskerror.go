package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/repair"
)

// taskError is an error that the state machine caught.
type taskError struct {
	Error string
	Cause string
}

// cause holds the fields of a Lambda error, a Glue job run and an EMR
// Serverless job run that explain a failure.
type cause struct {
	ErrorMessage, StateDetails string
	State, JobRunState         string
	ID, JobRunID               string
}

func (e *taskError) decode() cause {
	var c cause
	_ = json.Unmarshal([]byte(e.Cause), &c) // plain text leaves it empty
	return c
}

// neverStarted are the exceptions with which an engine turns down a job. The prefix before
// their names is spelt in more than one way.
var neverStarted = []string{
	"ConcurrentRunsExceededException", "ResourceNumberLimitExceededException", "InvalidInputException", "EntityNotFoundException",
	"ValidationException", "ResourceNotFoundException", "ConflictException",
}

// deniedStart leaves out a denial of the calls that watch a job, which may then be running.
var deniedStart = regexp.MustCompile(`not authorized to perform: [\w-]+:(StartJobRun|PassRole)\b`)

// jobEnded is true only if the engine says that the job is over, or never began.
func (e *taskError) jobEnded() bool {
	if slices.Contains(neverStarted, e.Error[strings.LastIndex(e.Error, ".")+1:]) || deniedStart.MatchString(e.Cause) {
		return true
	}
	c := e.decode()
	return slices.Contains([]string{"FAILED", "CANCELLED", "STOPPED", "TIMEOUT", "ERROR", "EXPIRED"}, cmp.Or(c.JobRunState, c.State))
}

var (
	// jobsWords finds the exception with which the job ends on an engine.
	jobsWords = regexp.MustCompile(`RepairError: job (refused|failed): (.+)`)
	// refusedExit finds the exit code 4, which is all that an older copy of the job leaves.
	refusedExit = regexp.MustCompile(`\b(ExitCode|SystemExit): 4\b`)
)

// jobEnd gives the job's own reason where the engine repeats it, and says where the rest is.
func (e *taskError) jobEnd() repair.JobEnd {
	c := e.decode()
	var logs string
	switch {
	case c.JobRunState != "":
		logs = " Its output is in the log groups under /aws-glue/jobs/."
	case c.State != "":
		logs = " Its output is in that run's driver log, in the EMR Serverless console."
	}
	words := jobsWords.FindStringSubmatch(cmp.Or(c.ErrorMessage, c.StateDetails, e.Cause))
	switch {
	case words != nil && words[1] == "refused":
		return repair.JobEnd{Refused: true, Problem: "The job's own checks refused: " + c.sentence(words[2])}
	case words != nil:
		return repair.JobEnd{Problem: "The job failed: " + c.sentence(words[2]) + logs}
	case refusedExit.MatchString(e.Cause):
		return repair.JobEnd{Refused: true, Problem: "The job's own checks refused; the last line of its output says why. " + e.describe() + logs}
	default:
		return repair.JobEnd{Problem: "The job failed: " + e.describe() + logs}
	}
}

func (e *taskError) describe() string {
	c := e.decode()
	return c.sentence(cmp.Or(c.ErrorMessage, c.StateDetails, e.Cause, e.Error))
}

// sentence ends a text with the job run that it is about.
func (c cause) sentence(text string) string {
	text = strings.TrimRight(fmt.Sprintf("%.1000s", text), ". \n")
	if run := cmp.Or(c.JobRunID, c.ID); run != "" {
		text += fmt.Sprintf(" (job run %.100s)", run)
	}
	return text + "."
}
