// Package cli is the hudi-sentinel command line. Each command is the file of its
// name, listed in newRootCommand; a long one goes on in NAME_part.go. app.go runs
// them. What they share is in the packages session, screen and usage.
package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/usage"
)

// Main runs the process's command line and returns its exit code.
func Main(version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C ends the process at once
	return Run(ctx, Process{Args: os.Args[1:], Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Environ: os.Environ(), Version: version})
}

// Process is what a command takes from its surroundings. The clouds' clients read the
// real environment, whatever Getenv is.
type Process struct {
	Args           []string
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	Environ        []string // only searched for misspelt names
	Version        string
}

// Run executes one command line and returns its exit code.
func Run(ctx context.Context, process Process) int { return execute(ctx, newApp(process)) }

func execute(ctx context.Context, a *app) int {
	root := newRootCommand(a)
	usage.AddBuiltInCommands(root)
	root.SetArgs(append([]string{}, a.args...)) // with nil, cobra reads os.Args
	cmd, err := root.ExecuteContextC(ctx)
	return a.finish(ctx, cmd, err)
}

// Sections of the help.
const (
	groupCheck = "check"
	groupWatch = "watch"
	groupMend  = "mend"
)

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "hudi-sentinel",
		Short: "Audit Apache Hudi tables from their storage",
		Long: `Tells whether each Apache Hudi table is sound, why not, and what to do, from
storage alone. TABLE is a folder, s3://bucket/prefix, gs://bucket/prefix,
abfss://container@account.dfs.core.windows.net/path, or a name from the config.

Exit codes:
  0  done
  1  the verdict reached --fail-on, or the gate is shut
  2  wrong usage or settings
  3  could not audit or act`,
		Example: `  hudi-sentinel audit s3://lake/warehouse/orders
  hudi-sentinel run --config sentinel.yaml
  hudi-sentinel status --stack hudi-sentinel`,
		Version:       cmp.Or(a.version, moduleVersion()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(usage.SuggestFlag)
	root.SetVersionTemplate("hudi-sentinel {{.Version}}\n")
	root.AddGroup(
		&cobra.Group{ID: groupCheck, Title: "Check tables:"},
		&cobra.Group{ID: groupWatch, Title: "Read and manage stored health:"},
		&cobra.Group{ID: groupMend, Title: "Mend tables:"},
	)
	root.AddCommand(
		newAuditCommand(a),
		newVerifyCommand(a),
		newRunCommand(a),
		newExplainCommand(a),
		newDiscoverCommand(a),
		newDoctorCommand(a),
		newStatusCommand(a),
		newGateCommand(a),
		newHistoryCommand(a),
		newReportCommand(a),
		newSnoozeCommand(a),
		newAcceptCommand(a),
		newRetireCommand(a),
		newSweepCommand(a),
		newUndeleteCommand(a),
		newRepairCommand(a),
		newApproveCommand(a),
		newRejectCommand(a),
	)
	a.AddCommonFlags(root)
	a.prepare(root)
	root.SetUsageTemplate(usage.Template)
	return root
}

// moduleVersion is what the Go toolchain stamped on a build without -ldflags.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
