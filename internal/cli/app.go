package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// app is one command line, from its start to its exit code.
type app struct {
	*session.Session
	args    []string
	version string
	// started tells a command's own errors from cobra's complaints about usage.
	started bool
}

func newApp(p Process) *app {
	out := screen.Screen{Stdout: p.Stdout, Stderr: p.Stderr, Getenv: p.Getenv}
	return &app{Session: session.New(out, p.Environ), args: p.Args, version: p.Version}
}

// prepare makes every command check the common flags before it runs.
func (a *app) prepare(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		a.prepare(child)
	}
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(usage.CheckSwitches(cmd, a.args), a.Begin(cmd)); err != nil {
			return err
		}
		a.started = true
		// Not among the flags, where a signed address may be meant for Spark.
		if slices.ContainsFunc(args, storage.IsSigned) {
			return usage.Error{Err: storage.ErrSigned}
		}
		if cmd.GroupID == groupMend || cmd.Name() == "run" {
			outliveClosedPipe()
		}
		return run(cmd, args)
	}
}

// outliveClosedPipe turns the signal that would end the process into a failed
// write, so that "run | head" still audits, stores and alerts for every table.
// Ignoring the signal would pass that on to spark-submit.
func outliveClosedPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// finish prints a command's error and returns the exit code.
func (a *app) finish(ctx context.Context, cmd *cobra.Command, err error) int {
	var code usage.ExitCode
	var settings *config.Error
	switch {
	case err == nil:
		return int(usage.ExitDone)
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		a.Notef("hudi-sentinel: interrupted")
		return int(usage.ExitFailed)
	}
	for line := range strings.Lines("hudi-sentinel: " + err.Error()) {
		line = storage.WithoutSignature(line)
		// A tab is how cobra indents its suggestions.
		fmt.Fprintln(a.Stderr, render.Plain(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	switch {
	case !a.started:
		a.Notef("See '%s --help'.", cmd.CommandPath())
		return int(usage.ExitUsage)
	case errors.As(err, &usage.Error{}), errors.As(err, &settings), errors.Is(err, health.ErrInvalid):
		return int(usage.ExitUsage)
	default:
		return int(usage.ExitFailed)
	}
}
