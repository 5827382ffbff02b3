package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// refusedExit finds the job's exit code 4 in an engine's message.
var refusedExit = regexp.MustCompile(`\b(ExitCode|SystemExit): 4\b`)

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

// neverStarted are the errors with which an engine turns down a job.
var neverStarted = []string{"Glue.ConcurrentRunsExceededException", "Glue.ResourceNumberLimitExceededException", "EMRServerless.ValidationException"}

// jobEnded is true only if the engine says that the job is over, or never began.
func (e *taskError) jobEnded() bool {
	if slices.Contains(neverStarted, e.Error) {
		return true
	}
	c := e.decode()
	return slices.Contains([]string{"FAILED", "CANCELLED", "STOPPED", "TIMEOUT", "ERROR"}, cmp.Or(c.JobRunState, c.State))
}

func (e *taskError) describe() string {
	c := e.decode()
	text := strings.TrimRight(fmt.Sprintf("%.1000s", cmp.Or(c.ErrorMessage, c.StateDetails, e.Cause, e.Error)), ". \n")
	if run := cmp.Or(c.JobRunID, c.ID); run != "" {
		text += fmt.Sprintf(" (job run %.100s)", run)
	}
	return text + "."
}
