package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/config"
)

// app is the state that commands share: the process, the common flags, and the
// clients, which are made on first use.
type app struct {
	Process

	format     string
	configFile string
	asOf       moment
	target     target

	drivers drivers
	cloud   cloudState
	// started tells a command's own errors from cobra's complaints about usage.
	started bool
	// carried are the flags to repeat in a suggested command that takes a TABLE.
	carried string
}

func newApp(process Process) *app {
	return &app{Process: process, drivers: newDrivers()}
}

func (a *app) addCommonFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.format, "format", formatText, "`FORMAT` of standard output: text or json")
	flags.StringVar(&a.configFile, "config", "", "settings `FILE`, YAML or JSON; s3:// works too")
	a.target.addFlags(flags)
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml", "json") // fails only for an unknown flag
	completeFlag(root, "format", func(cmd *cobra.Command) []string { return formatsOf(cmd) })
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
		if err := cmp.Or(checkSwitches(cmd, a.Args), a.checkFormat(cmd), a.target.resolve(a.variable)); err != nil {
			return err
		}
		a.started, a.carried = true, carriedFlags(cmd)+a.storeFlags()
		if cmd.GroupID == groupMend || cmd.Name() == "run" {
			outliveClosedPipe()
		}
		return run(cmd, args)
	}
}

// variable reads HUDI_SENTINEL_<name> from the process's environment.
func (a *app) variable(name string) string { return trim(a.Getenv(config.EnvPrefix + name)) }

// addAsOfFlag lets a read-only command be given its clock.
func (a *app) addAsOfFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&a.asOf, "as-of", "act as if it were this `TIME`, such as 2030-01-31T08:00:00Z")
}

// now is the time, or --as-of.
func (a *app) now() time.Time {
	if a.asOf.IsZero() {
		return time.Now().UTC()
	}
	return a.asOf.Time
}
