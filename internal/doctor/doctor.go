// Package doctor checks what surrounds the tables: the deployed stack, the
// buckets' configuration and who may read them. It only reads.
package doctor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aws/smithy-go"
)

// Result is the outcome of a check.
type Result string

// Results. What could not be checked is never a pass.
const (
	Pass      Result = "pass"
	Warn      Result = "warn"
	Fail      Result = "fail"
	Unchecked Result = "unchecked"
)

// Check is one question about one resource, answered.
type Check struct {
	Name    string `json:"check"`
	Subject string `json:"subject"`
	Result  Result `json:"result"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy"`

	awaitsAudits bool
}

// untilAudited marks an answer that is to be expected before a stack's first audits.
func (c Check) untilAudited() Check {
	c.awaitsAudits = true
	return c
}

func (c Check) pass(format string, args ...any) Check { return c.is(Pass, "", format, args...) }

func (c Check) is(result Result, remedy, format string, args ...any) Check {
	c.Result, c.Remedy, c.Detail = result, remedy, fmt.Sprintf(format, args...)
	return c
}

// unchecked records a call that failed, and the IAM action that it needs.
func (c Check) unchecked(action string, err error) Check {
	cause := err.Error()
	var refused smithy.APIError
	if errors.As(err, &refused) {
		cause = refused.ErrorCode() + ": " + refused.ErrorMessage()
	}
	return c.is(Unchecked, "Run doctor where it can reach AWS, with credentials that allow "+action+".", "%s", cause)
}

func hasCode(err error, code string) bool {
	var refused smithy.APIError
	return errors.As(err, &refused) && refused.ErrorCode() == code
}

// some names the first few of a list that may be hundreds long.
func some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
