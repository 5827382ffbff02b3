package usage

import (
	"errors"
	"fmt"
)

// ExitCode as an error ends a command that has already said why. Any other
// error is printed, and exits with exitFailed unless it is about usage or settings.
type ExitCode int

const (
	ExitDone    ExitCode = 0
	ExitVerdict ExitCode = 1 // the verdict reached --fail-on, or the gate is shut
	ExitUsage   ExitCode = 2
	ExitFailed  ExitCode = 3 // could not audit or act
)

func (c ExitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Error is a mistake in what was typed.
type Error struct{ Err error }

func (e Error) Error() string { return e.Err.Error() }
func (e Error) Unwrap() error { return e.Err }

func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// FailedUnless raises a batch's exit code to 3 if tables may have been missed.
func FailedUnless(complete bool, err error) error {
	var code ExitCode
	if !complete && (err == nil || errors.As(err, &code)) {
		return ExitFailed
	}
	return err
}
