// Package session is what commands share: their settings, storage, store and
// stack, the service, the tables that arguments mean, and a batch of audits.
package session

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
)

// Session is the state that commands share: the screen, the common flags, and the
// clients, which are made on first use.
type Session struct {
	screen.Screen
	Target  Target
	Drivers Drivers
	AsOf    usage.Moment
	// Carried are the flags to repeat in a suggested command that takes a TABLE.
	Carried string

	environ    []string // only searched for misspelt names
	configFile string
	cloud      cloudState
}

// New returns a session that has read no flag and touched nothing yet.
func New(out screen.Screen, environ []string) *Session {
	return &Session{Screen: out, environ: environ, Drivers: newDrivers()}
}

// Begin checks the common flags, once a command's own have been parsed.
func (s *Session) Begin(cmd *cobra.Command) error {
	if given := s.Target.stackFlags; len(given) > 1 && cmd.Annotations[SeveralStacks] == "" {
		s.Target.stackFlags = given[len(given)-1:] // as with any other flag
	}
	if err := cmp.Or(s.CheckFormat(cmd), s.resolveTarget()); err != nil {
		return err
	}
	if storage.IsSigned(s.configName()) { // alerts quote the config's name
		return usage.Error{Err: storage.ErrSigned}
	}
	s.Carried = carriedFlags(cmd)
	switch {
	case !s.HasSeveralStacks():
		s.Carried += s.StoreFlags()
	case cmd.Annotations[SeveralStacks] == "":
		return usage.Errorf("%s works on one stack, and %d are named; only status and report take several", cmd.Name(), len(s.Target.stacks))
	}
	return nil
}

func (s *Session) AddCommonFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&s.Format, "format", screen.FormatText, "`FORMAT` of standard output: text or json; also prometheus for audit, run, status and verify, and csv for status")
	flags.StringVar(&s.configFile, "config", "", "settings `FILE`, YAML or JSON; s3:// works too")
	flags.StringVar(&s.Drivers.S3.Profile, "profile", "", "the AWS profile `NAME`, for the lake and the stack alike")
	s.Target.addFlags(flags)
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml", "json") // fails only for an unknown flag
	usage.CompleteFlag(root, "format", func(cmd *cobra.Command) []string { return screen.FormatsOf(cmd) })
}

// variable reads HUDI_SENTINEL_<name> from the process's environment.
func (s *Session) variable(name string) string { return usage.Trim(s.Getenv(config.EnvPrefix + name)) }

// AddAsOfFlag lets a read-only command be given its clock.
func (s *Session) AddAsOfFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&s.AsOf, "as-of", "act as if it were this `TIME`, such as 2030-01-31T08:00:00Z")
}

// Now is the time, or --as-of.
func (s *Session) Now() time.Time {
	if s.AsOf.IsZero() {
		return time.Now().UTC()
	}
	return s.AsOf.Time
}
